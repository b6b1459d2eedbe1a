"""Document numbers, and the groups of shards that the tasks of a shuffle take.

A document's number has its shard's index in the high 32 bits and its row in the low ones, so a lower number is earlier
in the input. Documents of earlier data sets have negative numbers: they can be twins, and are never dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

Numbers = NDArray[Any]

DOCUMENTS_PER_GROUP = 200_000
_MOST_GROUPS = 2048


@dataclass(frozen=True)
class ShardGroups:
    """Runs of consecutive shards. A shuffle has a task and a partition for each."""

    count: int
    shards_in_each: int
    earlier: int = 0
    """So many more groups, with negative numbers, each hold one table of documents from earlier data sets."""

    @classmethod
    def of(cls, documents: Sequence[int], per_group: int | None = None) -> "ShardGroups":
        """From the number of documents in each shard, or from any other size."""
        wanted = min(ceil(sum(documents) / (per_group or DOCUMENTS_PER_GROUP)), _MOST_GROUPS)
        shards_in_each = ceil(len(documents) / wanted) if documents else 1
        return cls(ceil(len(documents) / shards_in_each), shards_in_each)

    def shards(self, group: int) -> slice:
        return slice(group * self.shards_in_each, (group + 1) * self.shards_in_each)

    def holding(self, documents: Numbers) -> Numbers:
        return shard_of(documents) // self.shards_in_each

    def read(
        self, work: WorkFolder, group: int, files: Sequence[File], columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """Each of a group's shards or side files, with a column of `document` numbers."""
        for index, file in enumerate(files, self.shards(group).start):
            table = work.load_table(file, columns)
            yield table.append_column("document", pa.array(numbers_in(index, len(table))))


def numbers_in(shard: int, count: int) -> Numbers:
    """Of the shard's first documents."""
    return np.arange(count) + (shard << 32)


def shard_of(documents: Numbers) -> Numbers:
    return documents >> 32


def row_of(documents: Numbers) -> Numbers:
    return documents & 0xFFFFFFFF


def numbers(table: pa.Table, column: str) -> Numbers:
    return np.asarray(table[column].to_numpy())
