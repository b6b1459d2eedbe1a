"""Side files: narrow tables that match a shard row for row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from corpusmill.stages.shared.entries import Shard
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import batches


@dataclass(frozen=True)
class SideFile:
    file: File
    documents: int
    """Those that were worked on. The results of the others were taken over from an earlier run."""


def text_batches(table: pa.Table) -> Iterator[pa.Array]:
    for chunk in table["text"].chunks:
        yield from batches(chunk)


def write_side_file(work: WorkFolder, key: str, shard: Shard, measure: Callable[[pa.Array], pa.Table]) -> SideFile:
    table = pa.concat_tables(map(measure, text_batches(work.load_table(shard.file, ["text"]))))
    return SideFile(work.store_table(f"{key}.parquet", table), len(table))


def ends_of(table: pa.Table) -> tuple[str, str]:
    """For `Shard.first` and `Shard.last`."""
    first, last = (f"{table['source_file'][row]}:{table['source_position'][row]}" for row in (0, len(table) - 1))
    return first, last
