"""What comes before any signature or signal, as the last part of `ingest`: block lists, repair and users' edits."""

import re
from collections import Counter
from dataclasses import asdict

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.stages.applying import apply
from corpusmill.stages.blocking import reasons_for, urls_of
from corpusmill.stages.columns import as_documents
from corpusmill.stages.dropped import write_dropped
from corpusmill.stages.ingested_shards import Shard, read_shard, write_shard
from corpusmill.stages.interface import Use
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, read_marker, step
from corpusmill.text.arrays import is_blank

_DROPPED = ["id", "reason", "source_file", "source_position"]


def _parted(table: pa.Table, reasons: pa.Array) -> tuple[pa.Table, pa.Table]:
    """Those without a reason, and the others."""
    gone = table.append_column("reason", reasons).select(_DROPPED).filter(reasons.is_valid())
    return table.filter(reasons.is_null()), gone


def _emptied(use: Use, before: pa.ChunkedArray, after: pa.ChunkedArray) -> pa.Array:
    """They go at once, so that the reason can name the stage that emptied them."""
    reason = "emptied_by_" + re.sub(r"\W", "_", use.name.rpartition(":")[2].lower())
    return pc.if_else(is_blank(after) & ~is_blank(before), reason, None)


@step(version=3)
def prepared(work: Folder, key: str, ingested: str, block: tuple[str, str | None] | None, edits: list[Use]) -> Result:
    """Has the shape of the `ingested` piece's result, and stands in for it. `block` is a list's key and the field."""
    result = read_marker(work, ingested)
    assert result is not None
    shards, gone, without_url, changed = [], [], 0, Counter[int]()
    for index, shard in enumerate(Shard(**shard) for shard in result["shards"]):
        table = read_shard(work, shard)
        if block:
            urls = urls_of(table, block[1])
            table, blocked = _parted(table, reasons_for(work, block[0], urls))
            gone.append(blocked)
            without_url += urls.count(None)
        for number, use in enumerate(edits):
            if len(table):
                before, after = table["text"], apply(work, key, use, shard.file, as_documents(table, None))["text"]
                changed[number] += pc.sum(pc.not_equal(before, after)).as_py()
                table, emptied = _parted(table.set_column(1, "text", after), _emptied(use, before, after))
                gone.append(emptied)
        if len(table) == shard.documents and not edits:
            shards.append(asdict(shard))
        elif len(table):
            shards.append(write_shard(work, f"{key}.{index}", table))
    if removed := sum(map(len, gone)):
        earlier = [work.read_table(file, _DROPPED)] if (file := result["drops"].get("dropped_file")) else []
        dropped = pa.concat_tables([*earlier, *gone], promote_options="permissive")
        result["drops"] = write_dropped(work, key, dropped, stage="ingest", language=None)
    counts = {"read": result["read"] - removed, "removed": removed, "without_url": without_url}
    return result | counts | {"shards": shards, "changed": [changed[number] for number in range(len(edits))]}
