"""Finds the documents that were taken down, and their copies. It does nothing for an output without takedowns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.stages.shared.entries import Ingested, IngestedShard, shards_of
from corpusmill.stages.shared.field_values import urls_of
from corpusmill.stages.shared.forgotten import Takedowns, pinned_takedowns, threshold_of
from corpusmill.stages.shared.groups import numbers
from corpusmill.stages.shared.signatures import signatures
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Found:
    file: File | None


def _texts(work: WorkFolder, shard: IngestedShard, signed: File) -> pa.Table:
    keys = work.load_table(shard.keys, ["id", "digest"])
    return keys.append_column("signature", work.load_table(signed)["signature"])


@step(version=1)
def named_rows(work: WorkFolder, key: str, shard: IngestedShard, signed: File, listed: str, field: str | None) -> Found:
    """The `row`, `digest` and `signature` of those whose id or URL is listed."""
    takedowns, table = pinned_takedowns(work, listed), work.load_table(shard.keys, ["id"])
    if takedowns.has_urls and shard.fields:
        table = work.load_table(shard.fields).append_column("id", table["id"])
    if not len(rows := np.flatnonzero(takedowns.names(table["id"].to_pylist(), urls_of(table, field)))):
        return Found(None)
    texts = _texts(work, shard, signed).take(rows).drop_columns("id")
    return Found(work.store_table(f"{key}.parquet", texts.append_column("row", pa.array(rows))))


@step(version=1)
def named_texts(work: WorkFolder, key: str, listed: str, named: list[File]) -> File:
    """A page may have changed since it was taken down, and the copies of its new text have to go too."""
    parts = [pinned_takedowns(work, listed), *(Takedowns.of_texts(work.load_table(file)) for file in named)]
    return work.store_table(f"{key}.parquet", Takedowns.joined(parts).table)


@step(version=1)
def forgotten_rows(
    work: WorkFolder,
    key: str,
    shard: IngestedShard,
    signed: list[tuple[bool, File]],
    listed: File,
    named: File | None,
    threshold: float,
) -> Found:
    takedowns = Takedowns(work.load_table(listed))
    found = np.any([takedowns.copies(_texts(work, shard, file), threshold, folds) for folds, file in signed], axis=0)
    if named:
        found[numbers(work.load_table(named), "row")] = True
    return Found(work.store_table(f"{key}.parquet", pa.table({"row": np.flatnonzero(found)})) if found.any() else None)


def find_forgotten(job: Job) -> dict[int, File]:
    """The rows to drop, by the index of their ingested shard."""
    if not (listed := job.pinned.get("forgotten")):
        return {}
    fields = {name: own.pinned.get("block", {}).get("field") for name, own in job.by_source().items()}
    groups = job.read(Ingested)
    shards, url_fields = shards_of(groups), [fields[group.source_name] for group in groups for _ in group.shards]
    signed = {
        folds: [side.file for side in job.compute("signatures", [signatures(shard, folds) for shard in shards])]
        for folds in sorted({True, *pinned_takedowns(job.work, listed).shingles()})
    }
    naming = [named_rows(shard, signed[True][index], listed, url_fields[index]) for index, shard in enumerate(shards)]
    named = [found.file for found in job.compute("named takedowns", naming)]
    [texts] = job.compute("takedown lists", [named_texts(listed, list(filter(None, named)))])
    threshold = threshold_of(job.recipe)
    pieces = [
        forgotten_rows(
            shard, [(folds, files[index]) for folds, files in signed.items()], texts, named[index], threshold
        )
        for index, shard in enumerate(shards)
    ]
    return {index: found.file for index, found in enumerate(job.compute("takedowns", pieces)) if found.file}
