"""Fetches those documents of earlier data sets that share a digest or a band with one of the run's own.

No other can be a twin, so the rest of those sets is neither read nor shuffled.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import fingerprint, step
from corpusmill.runtime.sharding import even_ranges
from corpusmill.runtime.shuffle import Partition, PartitionedFile, Shuffle, read_segments, write_partitioned
from corpusmill.stages.shared import groups as grouping
from corpusmill.stages.shared.entries import Overview
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers, row_of, shard_of
from corpusmill.stages.shared.index_files import IndexFile, PublishedFile, opened_parquet
from corpusmill.stages.shared.indexes import Index, index_of
from corpusmill.stages.shared.lookup import build_lookups, files_covering, keys_of, look_up, table_name
from corpusmill.store.folder import File, concurrently
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Fetched:
    file: File
    documents: int


def earlier_indexes(job: Job) -> list[Index]:
    against = job.read(Overview)[0].history.against
    indexes = concurrently(index_of, against)
    for index in indexes:
        if fingerprint(index) != against[index.dataset]:
            raise UserError(f"The index of {index.dataset} changed during the run. Start a new run.")
    return indexes


@step(version=1)
def earlier_hits(
    work: WorkFolder, key: str, own: Partition, tables: list[tuple[int, IndexFile]], groups: ShardGroups
) -> PartitionedFile:
    """The parts of all indexes are numbered in one series, and each table comes with the number of its first part."""
    keys = keys_of(numbers(read_segments(work, own), "hash"))
    found = [look_up(work, file, keys) + (first_part << 32) for first_part, file in tables if len(keys)]
    documents = np.concatenate([np.empty(0, np.int64), *found])
    return write_partitioned(work, key, pa.table({"document": documents}), groups.holding(documents), groups.count)


def _read_rows(work: WorkFolder, part: PublishedFile, rows: Numbers, columns: list[str]) -> pa.Table:
    """Only from the row groups that hold them."""
    with opened_parquet(work, part) as file:
        sizes = np.array([file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)])
        holders = np.cumsum(sizes).searchsorted(rows, "right")
        wanted = np.unique(holders)
        skipped = np.cumsum(np.where(np.isin(np.arange(len(sizes)), wanted), 0, sizes))
        return file.read_row_groups(wanted.tolist(), columns, use_threads=False).take(rows - skipped[holders])


@step(version=1)
def earlier_documents(
    work: WorkFolder,
    key: str,
    hits: list[Partition],
    first_part: int,
    parts: list[tuple[str, PublishedFile]],
    column: str,
) -> Fetched:
    """`parts` has each part's data set and file."""
    documents = np.unique(np.concatenate([numbers(read_segments(work, partition), "document") for partition in hits]))
    part_numbers, starts = np.unique(shard_of(documents), return_index=True)

    def read(wanted: tuple[int, Numbers]) -> pa.Table:
        dataset, part = parts[wanted[0] - first_part]
        table = _read_rows(work, part, row_of(wanted[1]), ["id", column])
        return table.append_column("dataset", pa.repeat(dataset, len(table)))

    table = pa.concat_tables(concurrently(read, zip(part_numbers, np.split(documents, starts[1:]), strict=True)))
    return Fetched(work.store_table(f"{key}.parquet", table), len(table))


def _lookup_tables(job: Job, indexes: Sequence[Index], threshold: float | None) -> list[Sequence[IndexFile]]:
    """A table that was not published with its index is made in the work folder, where later runs find it."""
    name = table_name(threshold)
    lacking: list[dict[IndexFile, int]] = [dict(one.parts) for one in indexes if name not in one.lookups]
    built = iter(build_lookups(job, lacking, threshold))
    return [index.lookups[name] if name in index.lookups else next(built) for index in indexes]


def matching_documents(job: Job, indexes: Sequence[Index], own: Shuffle, threshold: float | None) -> list[File]:
    """Tables of `id`, `dataset`, and `digest` or, given a threshold, `signature`, in the order of the indexes.

    `own` has the `hash` of each digest or band of the run's documents, partitioned by `hash_ranges`.
    """
    if not (own and indexes):
        return []
    first_parts = accumulate((len(index.parts) for index in indexes), initial=0)
    tables = list(zip(first_parts, _lookup_tables(job, indexes, threshold), strict=False))
    groups = ShardGroups.of([documents for index in indexes for _, documents in index.parts])
    searches, count = [], len(own.written)
    for partition in range(count if groups.count else 0):
        covering = [(first, file) for first, table in tables for file in files_covering(table, partition, count)]
        searches.append(earlier_hits(own.partition(partition), covering, groups))
    hits = Shuffle(job.compute("key ranges", searches))

    parts = [(index.dataset, part) for index in indexes for part, _ in index.parts]
    found = [group for group in range(groups.count) if hits.partition(group).rows]
    column, pieces = "digest" if threshold is None else "signature", []
    for together in even_ranges([hits.partition(group).rows for group in found], grouping.DOCUMENTS_PER_GROUP):
        own_groups = found[together.start : together.stop]
        start, stop = groups.shards(own_groups[0]).start, groups.shards(own_groups[-1]).stop
        pieces.append(earlier_documents(list(map(hits.partition, own_groups)), start, parts[start:stop], column))
    return [fetched.file for fetched in job.compute("earlier documents", pieces)]
