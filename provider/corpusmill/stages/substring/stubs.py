"""A stub is a document that the cuts leave too short. It gets a `duplicate_of`, for which `filter` drops it.

A text that joins two passages is the first to hold the join, and may be a stub itself. Then its own twin is named.
"""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, Shuffle, read_segments
from corpusmill.stages.shared.duplicates import write_to_both_ends
from corpusmill.stages.shared.groups import ShardGroups, numbers, numbers_in
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Followed:
    stubs: PartitionedFile
    moved: int


def write_stubs(work: WorkFolder, key: str, stubs: pa.Table, groups: ShardGroups) -> PartitionedFile:
    own, twins = (groups.holding(numbers(stubs, column)) for column in ("place", "twin"))
    return write_to_both_ends(work, key, stubs, own, twins, groups.count)


@step(version=1)
def stub_twins(work: WorkFolder, key: str, groups: ShardGroups, group: int, stubs: Partition) -> Followed:
    """Each stub is handled by its twin's group, which knows whether that twin is a stub."""
    table = read_segments(work, stubs)
    own = table.filter(groups.holding(numbers(table, "twin")) == group)
    further = pc.index_in(own["twin"], table["place"].combine_chunks())
    twins = {name: pc.coalesce(table[name].take(further), own[name]) for name in ("twin", "twin_id")}
    return Followed(
        write_stubs(work, key, pa.table({"place": own["place"], **twins}), groups), pc.count(further).as_py()
    )


@step(version=1)
def stub_columns(work: WorkFolder, key: str, first: int, documents: list[int], stubs: Partition) -> list[File]:
    """A side file for each shard from the index `first` on, given the number of its documents."""
    table, files = read_segments(work, stubs), []
    for index, count in enumerate(documents, first):
        rows = pc.index_in(pa.array(numbers_in(index, count)), table["place"].combine_chunks())
        twins = pa.table({"duplicate_of": table["twin_id"].take(rows).cast(pa.string())})
        files.append(work.store_table(f"{key}.{index}.parquet", twins))
    return files


def name_survivors(job: Job, groups: ShardGroups, documents: list[int], stubs: Shuffle) -> list[File]:
    every, moved = range(groups.count), stubs.rows
    while moved:
        results = job.compute("groups", [stub_twins(groups, group, stubs.partition(group)) for group in every])
        stubs, moved = Shuffle([result.stubs for result in results]), sum(result.moved for result in results)
    pieces = [stub_columns(groups.shards(g).start, documents[groups.shards(g)], stubs.partition(g)) for g in every]
    return [file for files in job.compute("groups", pieces) for file in files]
