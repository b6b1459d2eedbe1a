"""Lookup tables over a data set's index, by which a later run finds the few documents that it has to compare with.

A lookup table has a `key` for each digest, or for each band of each signature, and the number of the `document` in the
index. It is sorted by key, in small row groups, and is divided into files by equal ranges of keys. So a reader skips
the files and row groups that hold none of its own keys.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import (
    Partition,
    PartitionedFile,
    Shuffle,
    hash_ranges,
    read_segments,
    write_partitioned,
)
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers
from corpusmill.stages.shared.index_files import BuiltFile, IndexFile, opened_parquet, store_index_file
from corpusmill.stages.shared.signatures import digest_halves, signature_matrix
from corpusmill.store.work import WorkFolder

# A key is the top 48 bits of a hash. A chance match costs only the reading of one document's row.
_DROPPED_BITS = np.uint64(16)
KEYS_PER_ROW_GROUP = 4096


def table_name(threshold: float | None) -> str:
    """Of the table of digests, or else of the bands that a threshold uses."""
    if threshold is None:
        return "digests"
    from corpusmill.text.lsh import rows_per_band

    return f"bands_of_{rows_per_band(threshold)}"


@step(version=1)
def lookup_keys(
    work: WorkFolder, key: str, groups: ShardGroups, group: int, parts: list[IndexFile], threshold: float | None
) -> PartitionedFile:
    tables = []
    for number, part in enumerate(parts, groups.shards(group).start):
        with opened_parquet(work, part) as file:
            table = file.read(["digest" if threshold is None else "signature"], use_threads=False)
        if threshold is None:
            hashes, rows = digest_halves(table)[:, :1], np.arange(len(table))
        else:
            from corpusmill.text.lsh import band_keys
            from corpusmill.text.minhash import UNSIGNED

            matrix = signature_matrix(table)
            rows = np.flatnonzero((matrix != UNSIGNED).any(axis=1))
            hashes = band_keys(matrix[rows], threshold)
        tables.append(pa.table({"hash": hashes.ravel(), "document": (rows + (number << 32)).repeat(hashes.shape[1])}))
    table = pa.concat_tables(tables)
    return write_partitioned(work, key, table, hash_ranges(numbers(table, "hash"), groups.count), groups.count)


@step(version=2)
def lookup_table(work: WorkFolder, key: str, hashes: Partition) -> BuiltFile:
    table = read_segments(work, hashes)
    table = pa.table({"key": numbers(table, "hash") >> _DROPPED_BITS, "document": table["document"]}).sort_by("key")
    return store_index_file(
        work,
        f"{key}.parquet",
        table,
        row_group_size=KEYS_PER_ROW_GROUP,
        use_dictionary=False,
        write_statistics=["key"],
        column_encoding={"key": "DELTA_BINARY_PACKED", "document": "BYTE_STREAM_SPLIT"},
    )


def build_lookups(job: Job, indexes: Sequence[dict[IndexFile, int]], threshold: float | None) -> list[list[BuiltFile]]:
    """A table for each index, which is given as its parts and their numbers of documents."""
    grouped = [(ShardGroups.of(list(parts.values())), list(parts)) for parts in indexes]
    keyed = [lookup_keys(one, g, parts[one.shards(g)], threshold) for one, parts in grouped for g in range(one.count)]
    written = iter(job.compute("index groups", keyed))
    shuffles = [Shuffle([next(written) for _ in range(groups.count)]) for groups, _ in grouped]
    pieces = [lookup_table(shuffle.partition(p)) for shuffle in shuffles for p in range(len(shuffle.written))]
    files = iter(job.compute("lookup tables", pieces))
    return [[next(files) for _ in shuffle.written] for shuffle in shuffles]


def files_covering(table: Sequence[IndexFile], partition: int, partitions: int) -> Sequence[IndexFile]:
    """Those of a table's files that hold the keys of one of `hash_ranges`."""
    return table[partition * len(table) // partitions : ((partition + 1) * len(table) - 1) // partitions + 1]


def keys_of(hashes: Numbers) -> Numbers:
    """Sorted, for `look_up`."""
    return np.unique(hashes >> _DROPPED_BITS)


def look_up(work: WorkFolder, file: IndexFile, keys: Numbers) -> Numbers:
    """The numbers of the documents that have any of the keys."""
    with opened_parquet(work, file) as table:
        groups = (table.metadata.row_group(group) for group in range(table.num_row_groups))
        ranges = [(one.column(0).statistics.min, one.column(0).statistics.max) for one in groups if one.num_rows]
        lowest, highest = np.array(ranges, np.uint64).reshape(-1, 2).T
        wanted = np.flatnonzero(keys.searchsorted(lowest) < keys.searchsorted(highest, "right")).tolist()
        if not wanted:
            return np.empty(0, np.int64)
        found = table.read_row_groups(wanted, use_threads=False)
        stored = numbers(found, "key")
        return np.unique(numbers(found, "document")[keys.take(keys.searchsorted(stored), mode="clip") == stored])
