"""One type for each of the input's other fields, when records and files disagree. What fits no type becomes JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

_DEEPEST_TYPE = 16


def as_text(values: Iterable[Any]) -> pa.Array:
    return pa.array(
        [v if v is None or isinstance(v, str) else json.dumps(v, ensure_ascii=False, default=str) for v in values],
        pa.string(),
    )


def _fits_parquet(kind: pa.DataType, depth: int = 0) -> bool:
    if depth > _DEEPEST_TYPE or kind == pa.struct([]):
        return False
    return all(_fits_parquet(kind.field(index).type, depth + 1) for index in range(kind.num_fields))


def column_of(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict} and not any(values):
        return pa.nulls(len(values))
    if len(kinds) > 1 and kinds != {int, float}:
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
    fields = []
    for name, seen in kinds.items():
        try:
            fields.append(pa.unify_schemas([pa.schema({name: kind}) for kind in seen], promote_options="permissive")[0])
        except pa.ArrowException:
            fields.append(pa.field(name, pa.string()))
    return pa.schema(fields)


def convert(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    if kind != pa.string():
        return column.cast(kind, safe=False)
    try:
        return column.cast(kind)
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
