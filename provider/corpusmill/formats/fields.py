"""One type for each of the input's other fields, when records and files disagree. What fits no type becomes JSON."""

import json
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from corpusmill.formats.exact_casts import can_cast, fits, may_change_values
from corpusmill.formats.json_text import CELL, json_values
from corpusmill.formats.leaves import chunks, nullable
from corpusmill.formats.mixed import EMPTY_OBJECTS, MIXED, is_mixed, mixed_from_arrow, mixed_from_json
from corpusmill.formats.padding import without_padding

_DEEPEST_TYPE = 16
MAX_FIELDS = 256
"""Each key becomes a column, so objects that are keyed by word or URL would take memory as rows x keys."""
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.json_())
_BYTES_TESTS = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)


def _as_text(value: Any) -> str | None:
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        return text if text.isprintable() and text.encode() == value else value.hex()
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_text(values: Iterable[Any]) -> pa.Array:
    """For ids, where 7 and "7" are the same, as are a word and its bytes."""
    return pa.array(map(_as_text, values), pa.string())


def _spelt(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Like `as_text`, for a column of any type."""
    kind = column.type
    if any(is_bytes(kind) for is_bytes in _BYTES_TESTS):
        return as_text(column.to_pylist())
    if kind in _TEXT_TYPES or pa.types.is_integer(kind) or pa.types.is_floating(kind) or is_mixed(kind):
        return column.cast(pa.string())
    values = (value.decode() for chunk in chunks(column) for value in json_values(chunk, CELL))
    return as_text(json.loads(value) if value[0] in '"n' else value for value in values)


def _has_too_many_keys(values: Sequence[Any]) -> bool:
    keys: set[str] = set()
    while values and len(keys) <= MAX_FIELDS:
        objects = [value for value in values if isinstance(value, dict)]
        keys.update(*objects)
        inner = [*(value.values() for value in objects), *(value for value in values if isinstance(value, list))]
        values = list(chain.from_iterable(held for held in inner if not {dict, list}.isdisjoint(map(type, held))))
    return len(keys) > MAX_FIELDS


def _have_one_type(values: Sequence[Any], depth: int = 0) -> bool:
    """Arrow would take `true` for 1 beside a fraction. It does refuse a whole number that a double cannot hold."""
    kinds = set(map(type, values)) - {type(None)}
    if depth > _DEEPEST_TYPE or (len(kinds) > 1 and kinds != {int, float}):
        return False
    if kinds == {list}:
        return _have_one_type(list(chain.from_iterable(filter(None, values))), depth + 1)
    if kinds != {dict}:
        return True
    objects = list(filter(None, values))
    keys = set().union(*objects)
    return bool(keys) and all(_have_one_type([one.get(key) for one in objects], depth + 1) for key in keys)


def column_of(values: Sequence[Any]) -> pa.Array:
    """Of values as JSON has them."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict} and not any(values):
        return EMPTY_OBJECTS.wrap_array(mixed_from_json(values).storage)
    if (kinds & {dict, list} and _has_too_many_keys(values)) or not _have_one_type(values):
        return mixed_from_json(values)
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return mixed_from_json(values)


def _width(kind: pa.DataType) -> int:
    return sum(_width(kind.field(index).type) for index in range(kind.num_fields)) or 1


def _common_type(kinds: Collection[pa.DataType]) -> pa.DataType:
    known = [kind for kind in kinds if kind != pa.null()] or [pa.null()]
    if any(map(pa.types.is_struct, known)):
        known = [kind for kind in known if kind != EMPTY_OBJECTS]
    if all(kind == known[0] for kind in known):
        return known[0]
    if pa.json_() in known and all(kind in _TEXT_TYPES for kind in known):
        return pa.string()
    # Arrow would widen these to a type that holds only a part of their range.
    if pa.uint64() in known or any(getattr(kind, "unit", None) == "ns" for kind in known):
        return MIXED
    try:
        common = pa.unify_schemas([pa.schema({"": kind}) for kind in known], promote_options="permissive")[0].type
    except pa.ArrowException:
        return MIXED
    common = nullable(common)
    return common if _width(common) <= MAX_FIELDS and all(can_cast(kind, common) for kind in known) else MIXED


def unify(schemas: Iterable[pa.Schema], mixed: Collection[str] = ()) -> pa.Schema:
    """Fields in the order of their first appearance. `mixed` are those that `misfits` has named."""
    kinds: dict[str, dict[pa.DataType, None]] = {}
    for schema in schemas:
        for field in schema:
            kinds.setdefault(field.name, {})[field.type] = None
    return pa.schema({name: MIXED if name in mixed else _common_type(seen) for name, seen in kinds.items()})


def at_risk(own: pa.Schema, common: pa.Schema) -> list[str]:
    """The fields whose common type holds some values of their own type, but perhaps not all."""
    pairs = ((field.name, field.type, common.field(field.name).type) for field in own)
    return [
        name
        for name, old, new in pairs
        if not (is_mixed(old) or is_mixed(new) or new in _TEXT_TYPES) and may_change_values(old, new)
    ]


def misfits(table: pa.Table, common: pa.Schema) -> list[str]:
    """The fields with a value that their common type would change."""
    return [name for name in at_risk(table.schema, common) if not fits(table[name], common.field(name).type)]


def convert(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    if column.type == kind:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    if kind == MIXED:
        return mixed_from_arrow(column)
    if column.type == EMPTY_OBJECTS and pa.types.is_struct(kind):
        parts = [pa.nulls(len(column), field.type) for field in kind]
        return pa.StructArray.from_arrays(parts, fields=list(kind), mask=column.is_null().combine_chunks())
    if isinstance(column.type, pa.FixedShapeTensorType) and pa.types.is_list(kind):
        column = column.cast(column.type.storage_type)
    return _spelt(column) if kind == pa.string() else column.cast(kind)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = [
        convert(table[field.name], field.type) if field.name in table.column_names else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    schemas = [table.schema for table in tables]
    common = unify(schemas)
    if mixed := {name for table in tables for name in misfits(table, common)}:
        common = unify(schemas, mixed)
    common = without_padding(common, [[(table.schema, len(table)) for table in tables]])
    return pa.concat_tables(conform(table, common) for table in tables)
