"""The scalar parts of nested Arrow types and arrays, each with the path that leads to it."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

Path = tuple[str, ...]
_ITEM = "[]"


def is_list_like(kind: pa.DataType) -> bool:
    """Any kind of list, or a map, which is a list of structs."""
    is_other = pa.types.is_struct(kind) or pa.types.is_union(kind) or pa.types.is_run_end_encoded(kind)
    return pa.types.is_nested(kind) and not is_other


def as_list(array: pa.Array) -> pa.Array:
    """Arrow's functions for lists take no maps."""
    if not pa.types.is_map(array.type):
        return array
    kind = pa.list_(array.type.field(0))
    return pa.Array.from_buffers(kind, len(array), array.buffers()[:2], offset=array.offset, children=[array.values])


def items_of(array: pa.Array) -> pa.Array:
    """Of all its lists. Where there are none, `flatten` fails for an extension type."""
    lists = as_list(array)
    return lists.flatten() if pc.sum(pc.list_value_length(lists)).as_py() else lists.values.slice(0, 0)


def _inner_types(kind: pa.DataType) -> list[tuple[str, pa.DataType]] | None:
    if pa.types.is_map(kind):
        return [("[key]", kind.key_type), ("[value]", kind.item_type)]
    if is_list_like(kind):
        return [(_ITEM, kind.value_type)]
    return [(field.name, field.type) for field in kind] if pa.types.is_struct(kind) else None


def leaf_types(kind: pa.DataType, path: Path = ()) -> Iterator[tuple[Path, pa.DataType]]:
    if (inner := _inner_types(kind)) is None:
        yield path, kind
    for step, part in inner or ():
        yield from leaf_types(part, (*path, step))


def leaves(array: pa.Array, path: Path = ()) -> Iterator[tuple[Path, pa.Array]]:
    if (inner := _inner_types(array.type)) is None:
        yield path, array
        return
    if pa.types.is_struct(array.type):
        parts = array.flatten()
    else:
        parts = items_of(array).flatten() if pa.types.is_map(array.type) else [items_of(array)]
    for (step, _), part in zip(inner, parts, strict=True):
        yield from leaves(part, (*path, step))


def nullable(kind: pa.DataType) -> pa.DataType:
    """At every depth. Where one file requires a field, another may lack it."""
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, nullable(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(nullable(kind.key_type), nullable(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(nullable(kind.value_type), getattr(kind, "list_size", -1))
    return kind


def chunks(column: pa.ChunkedArray | pa.Array) -> list[pa.Array]:
    return list(column.chunks) if isinstance(column, pa.ChunkedArray) else [column]
