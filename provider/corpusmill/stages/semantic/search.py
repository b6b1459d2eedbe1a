"""The shuffle that brings the vectors of each cell together, and finds the close pairs in it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil

import numpy as np
import pyarrow as pa

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.row_keys import ROW_KEY
from corpusmill.runtime.sharding import even_ranges
from corpusmill.runtime.shuffle import Partition, PartitionedFile, Shuffle, read_segments, write_partitioned
from corpusmill.stages.semantic.vectors import Embedded, read_vectors
from corpusmill.stages.shared.close_pairs import write_close_pairs
from corpusmill.stages.shared.groups import ShardGroups, numbers
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

Files = list[tuple[File, File]]

SEARCHED_WHOLE = 20_000
"""Up to this many vectors, comparing all takes no longer than cells do."""
VECTORS_PER_CENTRE = 1500
ROWS_PER_TASK = 60_000
_MOST_CENTRES = 16_384
_SAMPLED_PER_CENTRE = 40
_MOST_SAMPLED = 200_000
_MOST_TASKS = 2048
_NO_PAIRS = pa.schema({**dict.fromkeys(["document", "compared", "twin"], pa.int64()), "id": pa.string()}).empty_table()


def _cells_per_vector(threshold: float) -> int:
    """The farther apart a pair may be, the more borders can lie between them."""
    return 4 if threshold >= 0.9 else 6 if threshold >= 0.8 else 10


@step(version=1)
def vector_sample(work: WorkFolder, key: str, parts: Files, share: float) -> File:
    """By a hash of the text, so that it does not depend on how the documents fall into parts."""
    tables = []
    for table in map(partial(read_vectors, work), parts):
        lots = np.array([int.from_bytes(one[:4]) for one in table[ROW_KEY].to_pylist()], np.int64)
        tables.append(table.select(["vector"]).append_column("lot", pa.array(lots)).filter(lots < share * 2**32))
    # If all texts are the same, the lot may fall on none.
    sample = pa.concat_tables(tables) or table.select(["vector"])[:1].append_column("lot", pa.array([2**32]))
    return work.store_table(f"{key}.parquet", sample)


@step(version=1)
def cell_centres(work: WorkFolder, key: str, samples: list[File], count: int) -> File:
    from corpusmill.text.embedding import packed
    from corpusmill.text.neighbours import find_centres, unit_vectors

    sample = pa.concat_tables(map(work.load_table, samples)).sort_by("lot")
    centres = [packed(centre, "<i2") for centre in find_centres(unit_vectors(sample), count)]
    return work.store_table(f"{key}.parquet", pa.table({"vector": pa.array(centres, pa.large_binary())}))


@step(version=1)
def vectors_by_cell(
    work: WorkFolder, key: str, parts: Files, centres: File | None, copies: int, partitions: int
) -> PartitionedFile:
    from corpusmill.text.neighbours import nearest_cells, unit_vectors

    table = pa.concat_tables(read_vectors(work, part) for part in parts).drop_columns(ROW_KEY)
    cells = np.zeros((len(table), 1), np.int32)
    if centres:
        matrix = unit_vectors(work.load_table(centres))
        cells = nearest_cells(unit_vectors(table), matrix, min(copies, len(matrix)))
    table = table.take(np.arange(len(table)).repeat(cells.shape[1])).append_column("cell", pa.array(cells.ravel()))
    return write_partitioned(work, key, table, cells.ravel() % partitions, partitions)


def _in_portions(work: WorkFolder, partition: Partition) -> Iterator[pa.Table]:
    segments = list(partition)
    for some in even_ranges([segment.rows for segment in segments], 2 * ROWS_PER_TASK):
        yield read_segments(work, segments[some.start : some.stop]).combine_chunks()


@step(version=1)
def cell_pairs(
    work: WorkFolder, key: str, groups: ShardGroups, vectors: Partition, threshold: float
) -> PartitionedFile:
    from corpusmill.text.neighbours import Cell

    cells: dict[int, Cell] = defaultdict(lambda: Cell(threshold))
    pairs = [_NO_PAIRS]
    for table in _in_portions(work, vectors):
        own = numbers(table, "cell")
        for cell in np.unique(own):
            found = cells[cell].pairs_with(table.take(np.flatnonzero(own == cell)))
            pairs += [some.cast(_NO_PAIRS.schema) for some in found]
    return write_close_pairs(work, key, pa.concat_tables(pairs), groups)


def close_pairs(job: Job, groups: ShardGroups, embedded: Sequence[Embedded], threshold: float) -> Shuffle:
    filled = [(one.files, one.documents) for one in embedded if one.files and one.documents]
    if not (total := sum(count for _, count in filled)):
        return Shuffle([])
    copies = _cells_per_vector(threshold) if total > SEARCHED_WHOLE else 1
    ranges = even_ranges([count for _, count in filled], max(ROWS_PER_TASK / copies, total / _MOST_TASKS))
    tasks = [[files for files, _ in filled[own.start : own.stop]] for own in ranges]
    centres, cells = None, 1
    if total > SEARCHED_WHOLE:
        cells = min(total // VECTORS_PER_CENTRE, _MOST_CENTRES)
        share = min(_SAMPLED_PER_CENTRE * cells, _MOST_SAMPLED) / total
        samples = job.compute("samples", [vector_sample(own, share) for own in tasks])
        [centres] = job.compute("sets of centres", [cell_centres(samples, cells)])
    count = min(ceil(total * copies / ROWS_PER_TASK), cells, _MOST_TASKS)
    vectors = Shuffle(job.compute("vector groups", [vectors_by_cell(own, centres, copies, count) for own in tasks]))
    return Shuffle(
        job.compute("partitions", [cell_pairs(groups, vectors.partition(p), threshold) for p in range(count)])
    )
