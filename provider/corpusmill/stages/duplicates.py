"""What both dedup stages and `split` share: document numbers, groups of shards, and tables of duplicates.

A document's number is its shard's index in the high 32 bits and its row in the low, so a lower number is earlier
in the input. A table of duplicates has `document`, `twin`, `twin_id` and `stage`.

The index files of earlier data sets stand in as the first shards. Their documents can be twins, and are never dropped.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusmill.stages.ingested_shards import Shard
from corpusmill.stages.language_shards import LanguageShard
from corpusmill.stages.plan import Plan
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result
from corpusmill.store.shuffle import write_partitioned

Numbers = NDArray[Any]

REASONS = {"exact_dedup": "exact_duplicate", "fuzzy_dedup": "near_duplicate"}
DOCUMENTS_PER_GROUP = 200_000
_MOST_GROUPS = 2048
_LISTED_CLUSTERS = 10


@dataclass(frozen=True)
class Groups:
    """Consecutive shards that one task of a shuffle takes. A shuffle has as many partitions as there are groups."""

    count: int
    shards_in_each: int

    @classmethod
    def of(cls, shards: Sequence[Shard | LanguageShard]) -> "Groups":
        wanted = min(ceil(sum(shard.documents for shard in shards) / DOCUMENTS_PER_GROUP), _MOST_GROUPS)
        shards_in_each = ceil(len(shards) / wanted) if shards else 1
        return cls(ceil(len(shards) / shards_in_each), shards_in_each)

    def shards(self, group: int) -> slice:
        return slice(group * self.shards_in_each, (group + 1) * self.shards_in_each)

    def holding(self, documents: Numbers) -> Numbers:
        return shard_of(documents) // self.shards_in_each

    def read(self, work: Folder, group: int, files: Sequence[str | None], columns: Sequence[str]) -> Iterator[pa.Table]:
        """Columns of each of a group's shards or side files, with each row's `document` number. None is passed over."""
        for index, file in enumerate(files, self.shards(group).start):
            if file:
                table = work.read_table(file, columns)
                yield table.append_column("document", pa.array(np.arange(len(table)) + (index << 32)))


def with_earlier(plan: Plan, shards: Sequence[Shard]) -> list[Shard]:
    return [*(Shard(file, documents, None, "") for file, documents in plan.earlier_files.items()), *shards]


def first_own_document(plan: Plan) -> int:
    return len(plan.earlier_files) << 32


def shard_of(documents: Numbers) -> Numbers:
    return documents >> 32


def row_of(documents: Numbers) -> Numbers:
    return documents & 0xFFFFFFFF


def numbers(table: pa.Table, column: str) -> Numbers:
    return np.asarray(table[column].to_numpy())


def duplicates_table(documents: Numbers, twins: Numbers, twin_ids: pa.ChunkedArray, stage: str) -> pa.Table:
    stages = pa.repeat(stage, len(documents))
    return pa.table({"document": documents, "twin": twins, "twin_id": twin_ids, "stage": stages})


def write_to_both_ends(work: Folder, key: str, pairs: pa.Table, first: Numbers, second: Numbers, count: int) -> Result:
    """Put each row into the partitions `first` and `second`. One outside `range(count)` is somebody else's."""
    rows = np.concatenate([np.arange(len(pairs)), np.flatnonzero(first != second)])
    partitions = np.concatenate([first, second[first != second]])
    write_partitioned(work, f"{key}.arrow", pairs.take(rows), partitions, count)
    return {"file": f"{key}.arrow", "rows": len(pairs)}


def write_pairs(work: Folder, key: str, pairs: pa.Table, groups: Groups) -> Result:
    """For both the group that holds a row's `document` and the one that holds its `twin`."""
    ends = (groups.holding(numbers(pairs, column)) for column in ("document", "twin"))
    return write_to_both_ends(work, key, pairs, next(ends), next(ends), groups.count)


def files_of(results: Sequence[Result]) -> list[str]:
    return [result["file"] for result in results]


def largest_clusters(survivors: pa.Table) -> list[Result]:
    named = survivors.select(["id", "source_file", "source_position", "language", "duplicate_count"])
    with_copies = named.filter(pc.field("duplicate_count") > 0)
    return list(with_copies.sort_by([("duplicate_count", "descending")]).slice(0, _LISTED_CLUSTERS).to_pylist())


def largest_of(lists: Iterable[list[Result]]) -> list[Result]:
    clusters = (cluster for listed in lists for cluster in listed)
    return heapq.nlargest(_LISTED_CLUSTERS, clusters, key=lambda cluster: cluster["duplicate_count"])
