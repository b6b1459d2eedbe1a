"""Tables of duplicates, which the dedup stages write and `split` applies."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, Segment, Shuffle, read_segments, write_partitioned
from corpusmill.stages.shared.entries import Duplicates
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers, shard_of
from corpusmill.store.work import WorkFolder

EXACT_DUPLICATE = "exact_duplicate"
TWIN_COLUMNS = ("twin", "duplicate_of", "duplicate_in")


def duplicates_table(documents: Numbers, twins: pa.Table, stage: str, reason: str) -> pa.Table:
    """`twins` has each twin's `document` number, its `id`, and the earlier `dataset` that holds it, or null."""
    about_twins = dict(zip(TWIN_COLUMNS, twins.select(["document", "id", "dataset"]).columns, strict=True))
    why = {"stage": pa.repeat(stage, len(documents)), "reason": pa.repeat(reason, len(documents))}
    return pa.table({"document": documents, **about_twins, **why})


def with_dataset(table: pa.Table) -> pa.Table:
    """The run's own documents are in no earlier data set."""
    if "dataset" in table.column_names:
        return table
    return table.append_column("dataset", pa.nulls(len(table), pa.string()))


def write_to_both_ends(
    work: WorkFolder, key: str, pairs: pa.Table, first: Numbers, second: Numbers, count: int
) -> PartitionedFile:
    """Puts each row into the partitions `first` and `second`, where those are in `range(count)`."""
    rows = np.concatenate([np.arange(len(pairs)), np.flatnonzero(first != second)])
    written = write_partitioned(work, key, pairs.take(rows), np.concatenate([first, second[first != second]]), count)
    return PartitionedFile(written.file, len(pairs), written.offsets)


def write_pairs(work: WorkFolder, key: str, pairs: pa.Table, groups: ShardGroups) -> PartitionedFile:
    """For both the group that holds a row's `document` and the one that holds its `twin`."""
    first, second = (groups.holding(numbers(pairs, column)) + groups.earlier for column in ("document", "twin"))
    return write_to_both_ends(work, key, pairs, first, second, groups.earlier + groups.count)


def duplicates_so_far(job: Job) -> Shuffle:
    return Shuffle([entry.table for entry in job.read(Duplicates)])


@step(version=4)
def duplicates(
    work: WorkFolder, key: str, groups: ShardGroups, group: int, known: Partition, new: Partition
) -> PartitionedFile:
    """The duplicates of a document that is now dropped name its twin, since they must name a survivor.

    An exact copy keeps its reason. Any other takes the new one, which says in what way it is close to that twin.
    """
    near = read_segments(work, new)
    near = near.filter(groups.holding(numbers(near, "document")) == group)
    copies = read_segments(work, known)
    twins = numbers(copies, "twin")
    copies = copies.filter(groups.holding(np.where(twins < 0, numbers(copies, "document"), twins)) == group)
    moved = pc.index_in(copies["twin"], near["document"].combine_chunks())
    renamed = pc.if_else(pc.equal(copies["reason"], EXACT_DUPLICATE), None, moved)
    for column, rows in (dict.fromkeys(TWIN_COLUMNS, moved) | dict.fromkeys(["stage", "reason"], renamed)).items():
        values = pc.coalesce(near[column].take(rows), copies[column])
        copies = copies.set_column(copies.column_names.index(column), column, values)
    return write_pairs(work, key, pa.concat_tables([copies, near]), groups)


def joined_duplicates(job: Job, groups: ShardGroups, known: Shuffle, new: Shuffle) -> Shuffle:
    if not known:
        return new
    pieces = [duplicates(groups, group, known.partition(group), new.partition(group)) for group in range(groups.count)]
    return Shuffle(job.compute("groups", pieces))


@step(version=8)
def duplicates_by_shard(
    work: WorkFolder, key: str, groups: ShardGroups, group: int, duplicates: Partition
) -> PartitionedFile:
    pairs, first = read_segments(work, duplicates), groups.shards(group).start
    ends = [shard_of(numbers(pairs, column)) - first for column in ("document", "twin")]
    return write_to_both_ends(work, key, pairs, ends[0], ends[1], groups.shards_in_each)


def duplicates_of_shards(job: Job, groups: ShardGroups, shards: int) -> list[Segment | None]:
    """For each ingested shard, the rows of the duplicates so far whose `document` or `twin` it holds."""
    if not (known := duplicates_so_far(job)):
        return [None] * shards
    by_group = job.compute("groups", [duplicates_by_shard(groups, g, known.partition(g)) for g in range(groups.count)])
    return [by_group[index // groups.shards_in_each].segment(index % groups.shards_in_each) for index in range(shards)]
