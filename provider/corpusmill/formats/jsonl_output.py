"""Documents as JSON Lines."""

from collections.abc import Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats.json_text import LINE, json_values
from corpusmill.formats.leaves import chunks, leaves
from corpusmill.formats.mixed import as_published, mixed_from_arrow

CODECS = {"gz": "gzip", "zst": "zstd"}
# As Python's objects, numbers take ten times the room.
_BATCH_BYTES = 1 << 20


def with_language(table: pa.Table, language: str) -> pa.Table:
    """Few readers of JSON take a column from a folder's name."""
    return table.add_column(2, "language", pa.repeat(language, len(table)))


def has_infinity(column: pa.ChunkedArray | pa.Array) -> bool:
    return any(
        has_infinity(leaf.storage)
        if isinstance(leaf, pa.ExtensionArray)
        else pa.types.is_floating(leaf.type) and pc.any(pc.is_inf(leaf.cast(pa.float64()))).as_py()
        for chunk in chunks(column)
        for _, leaf in leaves(chunk)
    )


def with_text_for(table: pa.Table, names: Collection[str]) -> pa.Table:
    """For the fields that hold an infinity in any file. JSON has no such number."""
    for name in names:
        table = table.set_column(table.column_names.index(name), name, as_published(mixed_from_arrow(table[name])))
    return table


def schema_of_lines(stored: pa.Schema, infinite_fields: Collection[str]) -> pa.Schema:
    no_rows = pa.table([pa.nulls(0, field.type) for field in stored], stored.names)
    return with_language(with_text_for(no_rows, infinite_fields), "").schema


def _lines(table: pa.Table) -> Iterator[bytes]:
    for batch in table.to_batches(max(len(table) * _BATCH_BYTES // max(table.nbytes, 1), 1)):
        yield b"\n".join([*json_values(batch.to_struct_array(), LINE), b""])


def encode(table: pa.Table, name: str) -> list[bytes]:
    """The file's chunks. JSON has no NaN, so that becomes null."""
    codec, lines = CODECS.get(name.rpartition(".")[2]), list(_lines(table))
    return [pa.compress(b"".join(lines), codec, asbytes=True)] if codec else lines
