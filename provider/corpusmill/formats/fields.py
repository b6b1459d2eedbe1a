"""One type for each of the input's other fields, when records and files disagree. What fits no type becomes JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

_DEEPEST_TYPE = 16
MAX_FIELDS = 256
"""Each key becomes a column, so objects that are keyed by word or URL would take memory as rows x keys."""


def _spelt(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _as_text(value: Any) -> str | None:
    if isinstance(value, dict | list | tuple | int | float):
        return json.dumps(value, ensure_ascii=False, default=_spelt)
    return None if value is None else _spelt(value)


def as_text(values: Iterable[Any]) -> pa.Array:
    return pa.array(map(_as_text, values), pa.string())


def _has_too_many_keys(values: Sequence[Any]) -> bool:
    keys: set[str] = set()
    while values and len(keys) <= MAX_FIELDS:
        objects = [value for value in values if isinstance(value, dict)]
        keys.update(*objects)
        inner = [*(value.values() for value in objects), *(value for value in values if isinstance(value, list))]
        values = [value for held in inner for value in held if isinstance(value, dict | list)]
    return len(keys) > MAX_FIELDS


def _width(kind: pa.DataType) -> int:
    return sum(_width(kind.field(index).type) for index in range(kind.num_fields)) or 1


def _common_type(kinds: Sequence[pa.DataType]) -> pa.DataType:
    known = [kind for kind in kinds if kind != pa.null()] or [pa.null()]
    if len(known) == 1:
        return known[0]
    # Arrow would widen these to a type that overflows.
    if pa.uint64() in known or any(getattr(kind, "unit", None) == "ns" for kind in known):
        return pa.string()
    try:
        common = pa.unify_schemas([pa.schema({"": kind}) for kind in known], promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.string()
    return common if _width(common) <= MAX_FIELDS else pa.string()


def _fits_parquet(kind: pa.DataType, depth: int = 0) -> bool:
    if depth > _DEEPEST_TYPE or kind == pa.struct([]):
        return False
    return all(_fits_parquet(kind.field(index).type, depth + 1) for index in range(kind.num_fields))


def column_of(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict} and not any(values):
        return pa.nulls(len(values))
    if (len(kinds) > 1 and kinds != {int, float}) or (kinds & {dict, list} and _has_too_many_keys(values)):
        return as_text(values)
    try:
        column = pa.array(values)
    except (pa.ArrowException, OverflowError):
        return as_text(values)
    return column if _fits_parquet(column.type) else as_text(values)


def unify(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Fields in the order of their first appearance."""
    kinds: dict[str, dict[pa.DataType, None]] = {}
    for schema in schemas:
        for field in schema:
            kinds.setdefault(field.name, {})[field.type] = None
    return pa.schema({name: _common_type(list(seen)) for name, seen in kinds.items()})


def convert(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    if kind != pa.string():
        return column.cast(kind, safe=False)
    try:
        # A cast would spell a UUID's bytes.
        return as_text(column.to_pylist()) if column.type == pa.uuid() else column.cast(kind)
    except pa.ArrowException:
        return as_text(column.to_pylist())


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = [
        convert(table[field.name], field.type) if field.name in table.column_names else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    schema = unify(table.schema for table in tables)
    return pa.concat_tables(conform(table, schema) for table in tables)
