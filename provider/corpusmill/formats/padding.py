"""In a column of fixed-size lists, such as embeddings, a missing value takes as much memory as one that is there."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

MAX_PADDING_BYTES = 8 << 20
"""For one field of one shard. Beyond this, its lists lose their fixed size, which changes no value."""


def _list_bytes(kind: pa.DataType) -> int:
    """What the fixed-size lists in a null of this type take."""
    if isinstance(kind, pa.BaseExtensionType):
        return _list_bytes(kind.storage_type)
    if pa.types.is_struct(kind):
        return sum(_list_bytes(field.type) for field in kind)
    if not pa.types.is_fixed_size_list(kind):
        return 0
    item = kind.value_type
    return int(kind.list_size * (_list_bytes(item) or (item.bit_width // 8 if pa.types.is_primitive(item) else 8)))


def _of_any_size(kind: pa.DataType) -> pa.DataType:
    if not _list_bytes(kind):
        return kind
    if isinstance(kind, pa.BaseExtensionType):
        return _of_any_size(kind.storage_type)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_of_any_size(field.type)) for field in kind])
    return pa.list_(kind.value_type)


def _padding(field: pa.Field, own: pa.Schema, rows: int) -> int:
    held = _list_bytes(own.field(field.name).type) if field.name in own.names else 0
    return rows * max(_list_bytes(field.type) - held, 0)


def without_padding(common: pa.Schema, shards: Iterable[Sequence[tuple[pa.Schema, int]]]) -> pa.Schema:
    """Each shard is given as the schemas and row counts of the tables that make it up."""
    fixed = [field for field in common if _list_bytes(field.type)]
    padded = {
        field.name
        for tables in (shards if fixed else ())
        for field in fixed
        if sum(_padding(field, *table) for table in tables) > MAX_PADDING_BYTES
    }
    return pa.schema(field.with_type(_of_any_size(field.type)) if field.name in padded else field for field in common)
