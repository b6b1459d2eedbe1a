"""A text or id inside an object, named as in `meta.body`. It is taken out, or an unredacted copy would be published."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa


def lift_from_record(record: dict[str, Any], path: str | None) -> None:
    if path is None or path in record:
        return
    *steps, last = path.split(".")
    holder: Any = record
    for step in steps:
        holder = holder.get(step) if isinstance(holder, dict) else None
    if isinstance(holder, dict) and last in holder:
        record[path] = holder.pop(last)


def _taken_out(parent: pa.Array, steps: Sequence[str]) -> tuple[pa.Array, pa.Array] | None:
    """What is left of the parent, and the field."""
    if not pa.types.is_struct(parent.type) or (index := parent.type.get_field_index(steps[0])) < 0:
        return None
    names, children = list(parent.type.names), list(parent.flatten())
    if len(steps) == 1:
        del names[index]
        found = children.pop(index)
    elif inner := _taken_out(children[index], steps[1:]):
        children[index], found = inner
    else:
        return None
    return pa.StructArray.from_arrays(children, names, mask=parent.is_null()) if names else pa.nulls(len(parent)), found


def lift_from_batch(batch: pa.RecordBatch, *paths: str | None) -> pa.RecordBatch:
    for path in paths:
        if path and path not in batch.schema.names and (taken := _taken_out(batch.to_struct_array(), path.split("."))):
            rest = pa.RecordBatch.from_struct_array(taken[0])
            batch = rest.append_column(path, taken[1])
    return batch


def lift_from_schema(schema: pa.Schema, *paths: str | None) -> pa.Schema:
    if not any(path and "." in path for path in paths):
        return schema
    return lift_from_batch(pa.record_batch([pa.nulls(0, field.type) for field in schema], schema.names), *paths).schema
