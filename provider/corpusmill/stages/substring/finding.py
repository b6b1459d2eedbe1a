"""The shuffles that find repeated windows. `text.repeats` explains anchors and runs.

Anchors alone travel first, which shows those that occur twice. Only their runs then travel with their bytes. Before
that, each shard settles its own repeats, so a licence is sent once for each shard, and not once for each document.

A `place` is a shard's index and a row, packed as a document's number is. The `document` gives the input's order.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, hash_ranges, read_segments, write_partitioned
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import batches, buffers


@dataclass(frozen=True)
class Candidates:
    runs: PartitionedFile
    within_shards: File
    """The repeats whose earlier occurrence is in the same shard."""


def _runs(texts: pa.Array, length: int) -> Iterator[tuple[Numbers, Numbers, Numbers]]:
    from corpusmill.text.repeats import anchor_runs

    return (anchor_runs(*buffers(batch), length) for batch in batches(texts))


def _texts(table: pa.Table) -> pa.Array:
    return table["text"].cast(pa.large_string()).combine_chunks()


def _distinct(anchors: Numbers) -> tuple[Numbers, Numbers]:
    """Sorted, each with whether it occurs twice."""
    distinct, counts = np.unique(anchors, return_counts=True)
    return distinct, counts > 1


def _is_among(values: Numbers, listed: Numbers) -> Numbers:
    """`listed` is sorted, and the values mostly are. `np.isin` would sort both again."""
    return np.asarray(listed.searchsorted(values, "right") > listed.searchsorted(values))


@step(version=1)
def passage_anchors(
    work: WorkFolder, key: str, groups: ShardGroups, group: int, shards: list[File], length: int
) -> PartitionedFile:
    found = []
    for file in shards:
        for anchors, _, counts in _runs(_texts(work.load_table(file, ["text"])), length):
            # A run as long as this may repeat itself.
            found += [anchors, anchors[counts > length]]
    anchors, twice = _distinct(np.concatenate(found))
    table = pa.table({"anchor": anchors, "twice": twice, "group": np.full(len(anchors), group, np.int16)})
    return write_partitioned(work, key, table, hash_ranges(anchors, groups.count), groups.count)


@step(version=1)
def repeated_anchors(work: WorkFolder, key: str, groups: ShardGroups, anchors: Partition) -> PartitionedFile:
    table = read_segments(work, anchors)
    distinct, in_two_groups = _distinct(numbers(table, "anchor"))
    table = table.filter(numbers(table, "twice") | _is_among(numbers(table, "anchor"), distinct[in_two_groups]))
    return write_partitioned(work, key, table.select(["anchor"]), numbers(table, "group"), groups.count)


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


def _candidates(shard: pa.Table, index: int, wanted: Numbers, length: int) -> tuple[pa.Table, pa.Table]:
    """The shard's runs that may have stood in another shard, with their bytes, and its repeats of itself."""
    from corpusmill.text.repeats import gather

    texts = _texts(shard)
    data, offsets = buffers(texts)
    anchors, starts, counts = map(np.concatenate, zip(*_runs(texts, length), strict=True))
    order = np.argsort(anchors)
    chosen = np.sort(order[_is_among(anchors[order], wanted)])
    starts, counts = starts[chosen], counts[chosen]
    rows = offsets.searchsorted(starts, "right") - 1
    where = {
        "place": rows + (index << 32),
        "document": numbers(shard, "document")[rows],
        "offset": starts - offsets[rows],
    }
    runs = pa.table({"anchor": anchors[chosen], **where, "windows": counts})
    repeats, later, _ = _repeats(runs, data, starts, length)

    is_open = np.bincount(later, numbers(repeats, "windows"), len(runs)) < counts
    content, ends = gather(data, starts[is_open], counts[is_open] + (length - 1))
    copied = pa.Array.from_buffers(pa.large_binary(), len(ends) - 1, [None, pa.py_buffer(ends), pa.py_buffer(content)])
    ids = shard["id"].cast(pa.large_string()).take(rows[is_open])
    return runs.filter(is_open).append_column("id", ids).append_column("bytes", copied), repeats


@step(version=1)
def passage_candidates(
    work: WorkFolder, key: str, groups: ShardGroups, group: int, shards: list[File], repeated: Partition, length: int
) -> Candidates:
    wanted = np.sort(numbers(read_segments(work, repeated), "anchor"))
    found = [
        _candidates(work.load_table(file, ["id", "text", "document"]), index, wanted, length)
        for index, file in enumerate(shards, groups.shards(group).start)
    ]
    runs, repeats = (pa.concat_tables(tables).combine_chunks() for tables in zip(*found, strict=True))
    del found
    return Candidates(
        write_partitioned(work, key, runs, hash_ranges(numbers(runs, "anchor"), groups.count), groups.count),
        work.store_table(f"{key}.parquet", repeats, use_dictionary=False),
    )


@step(version=1)
def passage_matches(work: WorkFolder, key: str, groups: ShardGroups, runs: Partition, length: int) -> PartitionedFile:
    table = read_segments(work, runs)
    data, offsets = buffers(table["bytes"].combine_chunks().view(pa.large_string()))
    table = table.drop_columns("bytes")
    repeats, _, earlier = _repeats(table, data, offsets, length)
    repeats = repeats.append_column("twin_id", table["id"].take(earlier))
    return write_partitioned(work, key, repeats, groups.holding(numbers(repeats, "place")), groups.count)
