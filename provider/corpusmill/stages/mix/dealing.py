"""Moves documents into the files of their positions.

A task writes at most `FAN_OUT` partitions, so a mix of more files than that takes more rounds. Then no task's memory
grows with the mix, and the requests grow in step with it and not with its square.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from corpusmill.recipe.added_signals import SOURCE_NAME
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.selection import read_keys
from corpusmill.runtime.sharding import even_ranges
from corpusmill.runtime.shuffle import Partition, PartitionedFile, Segment, Shuffle, read_segments, write_partitioned
from corpusmill.stages.mix.drawing import Draw
from corpusmill.stages.mix.ordering import MixShard, random_positions, stretched
from corpusmill.stages.shared.groups import numbers
from corpusmill.stages.shared.token_files import read_tokens
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

FAN_OUT = 64
FILE_BYTES = 32 << 20
POSITION = "position"
"""Scaled so that its whole part is the number of the file."""


def borders(first: int, stop: int) -> list[int]:
    """Between the ranges of files that one round deals into."""
    count = min(stop - first, FAN_OUT)
    return [first + (stop - first) * index // count for index in range(count + 1)]


def _write(work: WorkFolder, key: str, table: pa.Table, edges: Sequence[int]) -> PartitionedFile:
    return write_partitioned(
        work, key, table, np.searchsorted(edges[1:-1], numbers(table, POSITION), "right"), len(edges) - 1
    )


@step(version=1)
def mix_deal(
    work: WorkFolder,
    key: str,
    shard: MixShard,
    draw: Draw,
    passes: list[int],
    spacing: File,
    edges: list[int],
    dtype: str,
) -> PartitionedFile:
    copies = draw.copies(read_keys(work, shard.keys)[0])
    rows, positions = map(np.concatenate, zip(*(random_positions(shard, copies, one) for one in passes), strict=True))
    source = pa.repeat(pa.scalar(shard.source_name or None, pa.string()), len(copies))
    named = {"id": work.load_table(shard.documents, ["id"])["id"], SOURCE_NAME: source}
    table = pa.table(named | read_tokens(work, shard.tokens, dtype)).take(rows)
    return _write(
        work, key, table.append_column(POSITION, pa.array(stretched(work, spacing, positions) * edges[-1])), edges
    )


@step(version=1)
def mix_deal_on(work: WorkFolder, key: str, segments: list[Segment], edges: list[int]) -> PartitionedFile:
    return _write(work, key, read_segments(work, segments), edges)


def files_of(job: Job, dealt: Shuffle, edges: list[int]) -> Iterator[Partition]:
    """What belongs into each file, in order."""
    for number, (first, stop) in enumerate(pairwise(edges)):
        if not (partition := dealt.partition(number)).rows:
            continue
        if stop - first == 1:
            yield partition
            continue
        segments, finer = [segment for segment in partition if segment.rows], borders(first, stop)
        groups = even_ranges([segment.length for segment in segments], FILE_BYTES)
        pieces = [mix_deal_on(segments[own.start : own.stop], finer) for own in groups]
        yield from files_of(job, Shuffle(job.compute("ranges", pieces)), finer)
