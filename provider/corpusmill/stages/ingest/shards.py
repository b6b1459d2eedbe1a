"""The shards that `ingest` makes. The input's other fields are in a side file."""

import base64

import pyarrow as pa
import xxhash

from corpusmill.formats.records import FIELD
from corpusmill.stages.shared.entries import IngestedShard
from corpusmill.stages.shared.side_files import ends_of
from corpusmill.stages.shared.signatures import NO_DIGEST
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import is_blank
from corpusmill.text.turns import TURNS

_COLUMNS = ("id", "text", "source_file", "source_position")


def write_shard(work: WorkFolder, name: str, table: pa.Table) -> IngestedShard:
    texts = (text for chunk in table["text"].cast(pa.large_binary()).chunks for text in chunk.to_pylist())
    blanks = is_blank(table["text"])
    hashes = (NO_DIGEST if blank else xxhash.xxh3_128_digest(text) for text, blank in zip(texts, blanks, strict=True))
    keys = pa.table({"id": table["id"], "digest": pa.array(hashes, pa.binary(16), size=len(table))})
    fields = table.select([column for column in table.column_names if column.startswith(FIELD) or column == TURNS])
    return IngestedShard(
        work.store_shard(f"{name}.parquet", table.select(_COLUMNS)),
        len(table),
        *ends_of(table),
        keys=work.store_table(f"{name}.keys.parquet", keys),
        fields=work.store_table(f"{name}.fields.parquet", fields) if fields.num_columns else None,
        fields_schema=base64.b64encode(fields.schema.serialize()).decode(),
        has_chats=TURNS in fields.column_names,
    )


def read_shard(work: WorkFolder, shard: IngestedShard) -> pa.Table:
    table = work.load_table(shard.file)
    fields = work.load_table(shard.fields) if shard.fields else pa.table({})
    return pa.table([*table.columns, *fields.columns], [*table.column_names, *fields.column_names])
