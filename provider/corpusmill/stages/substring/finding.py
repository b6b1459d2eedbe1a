"""The shuffles that find repeated windows. `text.repeats` explains anchors and runs.

Each shard first settles its own repeats, so a licence is sent on once for each shard, and not once for each document.
Then the anchors alone travel, which shows those that two shards have. Only their runs travel with their bytes.

A `place` is a shard's index and a row, packed as a document's number is. The `document` gives the input's order.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, hash_ranges, read_segments, write_partitioned
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers, row_of
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import as_texts, batches, buffers

_AS_THEY_ARE = {"use_dictionary": False, "write_statistics": False, "compression": "none", "compression_level": None}


@dataclass(frozen=True)
class Anchored:
    anchors: PartitionedFile
    open_runs: list[File]
    """For each shard, the runs with a window that is new to it, sorted by anchor."""
    within_shards: File
    """The repeats whose earlier occurrence is in the same shard."""


def _texts(shard: pa.Table) -> tuple[pa.Array, Numbers, Numbers]:
    texts = shard["text"].cast(pa.large_string()).combine_chunks()
    return texts, *buffers(texts)


def _has_an_equal(values: Numbers) -> Numbers:
    """They are sorted."""
    equal = np.zeros(len(values) + 1, np.bool_)
    equal[1:-1] = values[1:] == values[:-1]
    return equal[1:] | equal[:-1]


def _is_among(values: Numbers, listed: Numbers) -> Numbers:
    """`listed` is sorted, and the values mostly are. `np.isin` would sort both again."""
    if not len(listed):
        return np.zeros(len(values), np.bool_)
    return np.asarray(listed.take(listed.searchsorted(values), mode="clip") == values)


def _placed(runs: pa.Table, shard: pa.Table, index: int, offsets: Numbers) -> pa.Table:
    """With the `place`, `document` and `offset` of each `start`."""
    rows = offsets.searchsorted(starts := numbers(runs, "start"), "right") - 1
    where = {"place": rows + (index << 32), "document": numbers(shard, "document")[rows]}
    return pa.table({"anchor": runs["anchor"], "windows": runs["windows"], **where, "offset": starts - offsets[rows]})


def _repeats(runs: pa.Table, data: Numbers, starts: Numbers, length: int) -> tuple[pa.Table, Numbers, Numbers]:
    """The ranges of windows that have stood before, each with its row of `runs` and that of its first occurrence."""
    from corpusmill.text.repeats import repeated_windows

    anchors, documents, offsets = (numbers(runs, name) for name in ("anchor", "document", "offset"))
    order = np.lexsort((offsets, documents, anchors))
    places = np.column_stack([documents, offsets])[order]
    found = repeated_windows(data, anchors[order], starts[order], numbers(runs, "windows")[order], places, length)
    later, earlier, place = order[found[:, 0]], order[found[:, 3]], numbers(runs, "place")
    ranges = {"place": place[later], "offset": offsets[later] + found[:, 1], "windows": found[:, 2]}
    twins = {"twin": place[earlier], "twin_offset": offsets[earlier] + found[:, 4]}
    return pa.table(ranges | twins), later, earlier


def _settled(shard: pa.Table, index: int, length: int) -> tuple[pa.Table, pa.Table]:
    """A shard's open runs, and its repeats of itself."""
    from corpusmill.text.repeats import anchor_runs

    texts, data, offsets = _texts(shard)
    found = (anchor_runs(*buffers(batch), length) for batch in batches(texts))
    anchors, starts, counts = map(np.concatenate, zip(*found, strict=True))
    runs = pa.table({"anchor": anchors, "start": starts, "windows": counts}).take(np.argsort(anchors))
    counts = numbers(runs, "windows")
    # A run with more windows than their length may repeat itself.
    doubtful = np.flatnonzero(_has_an_equal(numbers(runs, "anchor")) | (counts > length))
    some = runs.take(doubtful)
    repeats, later, _ = _repeats(_placed(some, shard, index, offsets), data, numbers(some, "start"), length)
    return runs.filter(np.bincount(doubtful[later], numbers(repeats, "windows"), len(runs)) < counts), repeats


@step(version=1)
def passage_anchors(
    work: WorkFolder, key: str, groups: ShardGroups, group: int, shards: list[File], length: int
) -> Anchored:
    found, files, repeats = [], [], []
    for index, file in enumerate(shards, groups.shards(group).start):
        runs, own = _settled(work.load_table(file, ["text", "document"]), index, length)
        files.append(work.store_table(f"{key}.{index}.parquet", runs, **_AS_THEY_ARE))
        anchors = numbers(runs, "anchor")
        found.append(anchors[np.diff(anchors, append=~anchors[-1:]) != 0])
        repeats.append(own)
    anchors = np.concatenate(found)
    table = pa.table({"anchor": anchors, "group": np.full(len(anchors), group, np.int16)})
    return Anchored(
        write_partitioned(work, key, table, hash_ranges(anchors, groups.count), groups.count),
        files,
        work.store_table(f"{key}.parquet", pa.concat_tables(repeats), **_AS_THEY_ARE),
    )


@step(version=1)
def shared_anchors(work: WorkFolder, key: str, groups: ShardGroups, anchors: Partition) -> PartitionedFile:
    table = read_segments(work, anchors)
    in_order = np.sort(numbers(table, "anchor"))
    table = table.filter(_is_among(numbers(table, "anchor"), in_order[_has_an_equal(in_order)]))
    return write_partitioned(work, key, table.select(["anchor"]), numbers(table, "group"), groups.count)


def _with_bytes(runs: pa.Table, shard: pa.Table, index: int, length: int) -> pa.Table:
    from corpusmill.text.repeats import gather

    _, data, offsets = _texts(shard)
    content = gather(data, numbers(runs, "start"), numbers(runs, "windows") + (length - 1))
    runs = _placed(runs, shard, index, offsets)
    runs = runs.append_column("id", shard["id"].cast(pa.large_string()).take(row_of(numbers(runs, "place"))))
    return runs.append_column("bytes", as_texts(*content).view(pa.large_binary()))


@step(version=1)
def passage_candidates(
    work: WorkFolder,
    key: str,
    groups: ShardGroups,
    group: int,
    shards: list[File],
    open_runs: list[File],
    shared: Partition,
    length: int,
) -> PartitionedFile:
    wanted, found = np.sort(numbers(read_segments(work, shared), "anchor")), []
    for index, (shard, file) in enumerate(zip(shards, open_runs, strict=True), groups.shards(group).start):
        runs = work.load_table(file)
        runs = runs.filter(_is_among(numbers(runs, "anchor"), wanted))
        # Neighbours overlap, so in this order their bytes compress well.
        runs = runs.take(np.argsort(numbers(runs, "start")))
        found.append(_with_bytes(runs, work.load_table(shard, ["id", "text", "document"]), index, length))
    runs = pa.concat_tables(found).combine_chunks()
    del found
    return write_partitioned(work, key, runs, hash_ranges(numbers(runs, "anchor"), groups.count), groups.count)


@step(version=1)
def passage_matches(work: WorkFolder, key: str, groups: ShardGroups, runs: Partition, length: int) -> PartitionedFile:
    table = read_segments(work, runs)
    data, offsets = buffers(table["bytes"].combine_chunks().view(pa.large_string()))
    table = table.drop_columns("bytes")
    repeats, _, earlier = _repeats(table, data, offsets, length)
    repeats = repeats.append_column("twin_id", table["id"].take(earlier))
    return write_partitioned(work, key, repeats, groups.holding(numbers(repeats, "place")), groups.count)
