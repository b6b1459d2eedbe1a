"""What comes before any signature or signal, as the last part of `ingest`: block lists, repair and users' edits."""

from dataclasses import asdict

import pyarrow as pa

from corpusmill.stages.applying import apply
from corpusmill.stages.blocking import reasons_for, urls_of
from corpusmill.stages.columns import as_documents
from corpusmill.stages.dropped import write_dropped
from corpusmill.stages.ingested_shards import Shard, read_shard, write_shard
from corpusmill.stages.interface import Use
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, read_marker, step

_DROPPED = ["id", "reason", "source_file", "source_position"]


@step(version=1)
def prepared(work: Folder, key: str, ingested: str, block: tuple[str, str | None] | None, edits: list[Use]) -> Result:
    """Has the shape of the `ingested` piece's result, and stands in for it. `block` is a list's key and the field."""
    result = read_marker(work, ingested)
    assert result is not None
    earlier = result["drops"].get("dropped_file")
    gone = [work.read_table(earlier, _DROPPED)] if earlier else []
    shards, blocked, without_url = [], 0, 0
    for index, shard in enumerate(Shard(**shard) for shard in result["shards"]):
        table = read_shard(work, shard)
        if block:
            urls = urls_of(table, block[1])
            reasons = reasons_for(work, block[0], urls)
            gone.append(table.append_column("reason", reasons).select(_DROPPED).filter(reasons.is_valid()))
            table = table.filter(reasons.is_null())
            blocked, without_url = blocked + len(gone[-1]), without_url + urls.count(None)
        if len(table) == shard.documents and not edits:
            shards.append(asdict(shard))
        elif len(table):
            for use in edits:
                table = table.set_column(
                    1, "text", apply(work, key, use, shard.file, as_documents(table, None))["text"]
                )
            shards.append(write_shard(work, f"{key}.{index}", table))
    if blocked:
        dropped = pa.concat_tables(gone, promote_options="permissive")
        result["drops"] = write_dropped(work, key, dropped, stage="ingest", language=None)
    return result | {"shards": shards, "read": result["read"] - blocked, "blocked": blocked, "without_url": without_url}
