"""Documents as JSON Lines."""

import pyarrow as pa
from pydantic_core import to_json

_CODECS = {"gz": "gzip", "zst": "zstd"}


def _plain(kind: pa.DataType) -> pa.DataType:
    """Python has no nanoseconds and no year 10000, so Arrow spells times. A map's keys need not be text."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_plain(kind.value_type))
    if pa.types.is_map(kind):
        return pa.list_(pa.struct({"key": _plain(kind.key_type), "value": _plain(kind.item_type)}))
    return pa.string() if pa.types.is_temporal(kind) else kind


def with_language(table: pa.Table, language: str) -> pa.Table:
    """Few readers of JSON take a column from a folder's name."""
    return table.add_column(2, "language", pa.repeat(language, len(table)))


def encode(table: pa.Table, name: str) -> list[bytes]:
    """The file's chunks. JSON has no NaN, so that becomes null."""
    table = table.cast(pa.schema([(field.name, _plain(field.type)) for field in table.schema]))
    codec, chunks = _CODECS.get(name.rpartition(".")[2]), []
    for batch in table.to_batches(1024):
        rows = (to_json(row, inf_nan_mode="null", bytes_mode="hex") for row in batch.to_pylist())
        chunks.append(b"\n".join([*rows, b""]))
    return [pa.compress(b"".join(chunks), codec, asbytes=True)] if codec else chunks
