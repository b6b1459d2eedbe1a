"""The shards that `ingest` makes. The input's other fields are in a side file."""

import base64

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from corpusmill.formats.records import FIELD
from corpusmill.stages.shared.entries import IngestedShard
from corpusmill.stages.shared.media_records import HAS_MEDIA, MEDIA_COLUMNS, MEDIA_DIGEST
from corpusmill.stages.shared.side_files import ends_of
from corpusmill.stages.shared.signatures import NO_DIGEST
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import is_blank
from corpusmill.text.turns import TURNS

_COLUMNS = ("id", "text", "source_file", "source_position")
_AS_THEY_ARE = {"compression": "none", "compression_level": None, "use_dictionary": False, "write_statistics": False}
"""For tables that are mostly pictures, which neither repeat nor compress. Dedup sizes its tasks by these files."""


def write_shard(work: WorkFolder, name: str, table: pa.Table) -> IngestedShard:
    texts = (text for chunk in table["text"].cast(pa.large_binary()).chunks for text in chunk.to_pylist())
    blanks = is_blank(table["text"])
    hashes = (NO_DIGEST if blank else xxhash.xxh3_128_digest(text) for text, blank in zip(texts, blanks, strict=True))
    keys = pa.table({"id": table["id"], "digest": pa.array(hashes, pa.binary(16), size=len(table))})
    fields = table.select([name for name in table.column_names if name.startswith(FIELD) or name in (TURNS, HAS_MEDIA)])
    media, options = None, _AS_THEY_ARE if HAS_MEDIA in table.column_names else {}
    if HAS_MEDIA in table.column_names:
        # A record with a picture is known by that picture's bytes, and not by its caption.
        keys = keys.set_column(1, "digest", pc.coalesce(table[MEDIA_DIGEST], keys["digest"]))
        keys = keys.append_column(HAS_MEDIA, table[HAS_MEDIA].fill_null(False))
        media = work.store_table(f"{name}.media.parquet", table.select(MEDIA_COLUMNS), **_AS_THEY_ARE)
    return IngestedShard(
        work.store_shard(f"{name}.parquet", table.select(_COLUMNS)),
        len(table),
        *ends_of(table),
        keys=work.store_table(f"{name}.keys.parquet", keys),
        fields=work.store_table(f"{name}.fields.parquet", fields, **options) if fields.num_columns else None,
        fields_schema=base64.b64encode(fields.schema.serialize()).decode(),
        has_chats=TURNS in fields.column_names,
        media=media,
    )


def read_shard(work: WorkFolder, shard: IngestedShard) -> pa.Table:
    tables = [work.load_table(file) for file in (shard.file, shard.fields, shard.media) if file]
    return pa.table({name: table[name] for table in tables for name in table.column_names})
