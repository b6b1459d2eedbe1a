"""The shards that `ingest` makes. The input's other fields are in a side file."""

import base64
from dataclasses import dataclass

import pyarrow as pa
import xxhash

from corpusmill.formats.records import FIELD
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result
from corpusmill.text.arrays import is_blank

_COLUMNS = ("id", "text", "source_file", "source_position")
NO_DIGEST = bytes(16)
"""Of a blank text, which is dropped as `empty` and is nobody's duplicate."""


@dataclass(frozen=True)
class Shard:
    file: str
    documents: int
    fields_file: str | None
    fields_schema: str


def write_shard(work: Folder, name: str, table: pa.Table) -> Result:
    texts = (text for chunk in table["text"].cast(pa.large_binary()).chunks for text in chunk.to_pylist())
    blanks = is_blank(table["text"])
    hashes = (NO_DIGEST if blank else xxhash.xxh3_128_digest(text) for text, blank in zip(texts, blanks, strict=True))
    digests = pa.array(hashes, pa.binary(16), size=len(table))
    work.write_table(f"{name}.parquet", table.select(_COLUMNS).append_column("digest", digests))
    fields = table.select([column for column in table.column_names if column.startswith(FIELD)])
    if fields.num_columns:
        work.write_table(f"{name}.fields.parquet", fields)
    return {
        "file": f"{name}.parquet",
        "documents": len(table),
        "fields_file": f"{name}.fields.parquet" if fields.num_columns else None,
        "fields_schema": base64.b64encode(fields.schema.serialize()).decode(),
    }


def read_shard(work: Folder, shard: Shard) -> pa.Table:
    table = work.read_table(shard.file, _COLUMNS)
    fields = work.read_table(shard.fields_file) if shard.fields_file else pa.table({})
    return pa.table([*table.columns, *fields.columns], [*table.column_names, *fields.column_names])
