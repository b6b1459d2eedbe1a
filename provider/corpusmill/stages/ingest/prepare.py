"""The last part of `ingest`, before any signature or signal: `where`, block lists, repair and users' edits."""

import re
from collections import Counter
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.extensions.applying import apply, given_to
from corpusmill.extensions.columns import as_documents
from corpusmill.extensions.interface import PinnedStage, pin_function, stage
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.pieces import step
from corpusmill.runtime.row_cache import RowCache
from corpusmill.runtime.row_keys import row_keys
from corpusmill.stages.ingest.blocking import reasons_for
from corpusmill.stages.ingest.shards import read_shard, write_shard
from corpusmill.stages.ingest.where import Conditions, failed_conditions
from corpusmill.stages.shared.dropped import write_dropped
from corpusmill.stages.shared.entries import Ingested, Shard
from corpusmill.stages.shared.field_values import urls_of
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import is_blank
from corpusmill.text.turns import TURNS, Parts, with_parts

_DROPPED = ["id", "reason", "source_file", "source_position"]


@stage(edits_text=True, reads="text", version=1)
def repair(batch: pa.RecordBatch) -> dict[str, Any]:
    from corpusmill.text.repair import repair_texts

    return {"text": repair_texts(batch["text"])}


def pin_repair(recipe: Recipe, work: WorkFolder) -> dict[str, Any] | None:
    return asdict(pin_function(repair, depends_on=f"ftfy=={version('ftfy')}")) if recipe.repair else None


def _parted(table: pa.Table, reasons: pa.Array) -> tuple[pa.Table, pa.Table]:
    """Those without a reason, and the others."""
    gone = table.append_column("reason", reasons).select(_DROPPED).filter(reasons.is_valid())
    return table.filter(reasons.is_null()), gone


def _emptied(edit: PinnedStage, before: pa.ChunkedArray, after: pa.ChunkedArray) -> pa.Array:
    """They go at once, so that the reason can name the stage that emptied them."""
    reason = "emptied_by_" + re.sub(r"\W", "_", edit.name.rpartition(":")[2].lower())
    return pc.if_else(is_blank(after) & ~is_blank(before), reason, None)


def _changes(work: WorkFolder, key: str, shard: Shard, table: pa.Table, edit: PinnedStage, cache: RowCache) -> pa.Table:
    """Each row's new `text`, or null where it stays as it is, so that storing them takes little room."""

    def compute(documents: pa.Table) -> pa.Table:
        after = apply(work, key, edit, shard, documents)["text"]
        return pa.table({"text": pc.if_else(pc.equal(documents["text"], after), None, after)})

    documents = given_to(edit, as_documents(table, None))
    return cache.complete(work, row_keys(documents), documents, compute)[0]


@step(version=5)
def prepared(
    work: WorkFolder,
    key: str,
    ingested: Ingested,
    source_name: str,
    where: Conditions,
    block: tuple[File, str | None] | None,
    edits: list[PinnedStage],
    caches: list[RowCache],
) -> Ingested:
    """`block` is the hashed list, and the field that holds the URL."""
    shards, gone, without_url, with_url, changed = [], [], 0, 0, Counter[int]()
    where_fields: set[str] = set()
    stored: list[list[File]] = [[] for _ in edits]
    for index, shard in enumerate(ingested.shards):
        table = read_shard(work, shard)
        if where:
            reasons, fields = failed_conditions(table, where)
            table, unwanted = _parted(table, reasons)
            gone.append(unwanted)
            where_fields.update(fields)
        if block:
            urls = urls_of(table, block[1])
            table, blocked = _parted(table, reasons_for(work, block[0], urls))
            gone.append(blocked)
            without_url += urls.count(None)
            with_url += len(urls) - urls.count(None)
        for number, edit in enumerate(edits):
            if len(table):
                # A chat is edited turn by turn.
                parts = Parts.of(table["text"], table[TURNS]) if shard.has_chats else None
                given = (
                    table.drop_columns(TURNS).take(parts.documents).set_column(1, "text", parts.contents)
                    if parts
                    else table
                )
                changes = _changes(work, key, shard, given, edit, caches[number])
                stored[number].append(work.store_table(f"{key}.{index}.edit{number}.parquet", changes))
                before, after = table["text"], pc.coalesce(changes["text"], given["text"])
                table = with_parts(table, parts.holding(after)) if parts else table.set_column(1, "text", after)
                changed[number] += pc.sum(pc.not_equal(before, table["text"])).as_py()
                table, emptied = _parted(table, _emptied(edit, before, table["text"]))
                gone.append(emptied)
        if len(table) == shard.documents and not edits:
            shards.append(shard)
        elif len(table):
            shards.append(write_shard(work, f"{key}.{index}", table))
    for cache, files in zip(caches, stored, strict=True):
        cache.remember(work, files)
    drops = ingested.drops
    if removed := sum(map(len, gone)):
        earlier = [work.load_table(drops.file, _DROPPED)] if drops.file else []
        dropped = pa.concat_tables([*earlier, *gone], promote_options="permissive")
        drops = write_dropped(work, key, dropped, source_name, stage="ingest", language=None)
    return replace(
        ingested,
        shards=shards,
        drops=drops,
        read=ingested.read - removed,
        removed=removed,
        without_url=without_url,
        with_url=with_url,
        where_fields=sorted(where_fields),
        changed=[changed[number] for number in range(len(edits))],
    )
