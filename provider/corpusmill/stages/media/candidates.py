"""Which records are worth comparing: those that share their bytes or a band of their sketches. Each gets only a few."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.media.thumbnails import thumbnails_in, views_of
from corpusmill.runtime.pieces import step
from corpusmill.runtime.shuffle import Partition, PartitionedFile, hash_ranges, read_segments, write_partitioned
from corpusmill.stages.shared.groups import Numbers, ShardGroups, numbers, numbers_in
from corpusmill.stages.shared.media_records import HAS_CLIP, MEDIA_DIGEST, THUMBNAILS
from corpusmill.stages.shared.signatures import matrix_of
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

_SKETCH_BYTES = 32
# Of a record's candidates, so many of the nearest are compared with it, and so many of the earliest.
_NEAREST, _EARLIEST = 8, 4


def _bytes_column(rows: Numbers) -> pa.Array:
    return pa.FixedSizeBinaryArray.from_buffers(pa.binary(rows.shape[1]), len(rows), [None, pa.py_buffer(rows)])


def _bands(records: pa.Table, exact_only: bool) -> pa.Table:
    """The digest is one more band, whose sketch is the digest again. It is all that a flat picture has."""
    from corpusmill.media.sketches import band_hashes, sketch_of

    documents, digests = numbers(records, "document"), matrix_of(records[MEDIA_DIGEST], "u1")
    owners, found = [], []
    for document, stored in () if exact_only else zip(documents, records[THUMBNAILS], strict=True):
        for sketch in map(sketch_of, views_of(thumbnails_in(stored.as_buffer()))):
            if sketch is not None:
                owners.append(document)
                found.append(sketch)
    sketches = np.array(found, np.uint8).reshape(-1, _SKETCH_BYTES)
    hashes = band_hashes(sketches)
    return pa.table(
        {
            "hash": np.append(digests.view("<u8")[:, 0], hashes),
            "document": np.append(documents, np.array(owners, np.int64).repeat(hashes.shape[1])),
            "sketch": _bytes_column(np.concatenate([np.tile(digests, 2), sketches.repeat(hashes.shape[1], axis=0)])),
            "is_digest": np.arange(len(digests) + hashes.size) < len(digests),
        }
    )


@step(version=1)
def media_bands(
    work: WorkFolder,
    key: str,
    groups: ShardGroups,
    files: list[tuple[int, File]],
    known: list[Partition],
    of_clips: bool,
    exact_only: bool,
) -> PartitionedFile:
    """`files` has each shard's number and its side file. Records that are `known` to be duplicates are left out."""
    copies = np.concatenate([np.empty(0, np.int64), *(numbers(read_segments(work, one), "document") for one in known)])
    tables = []
    for shard, file in files:
        table = work.load_table(file)
        documents = numbers_in(shard, len(table))
        is_wanted = pc.and_(table[MEDIA_DIGEST].is_valid(), pc.equal(table[HAS_CLIP], of_clips)).fill_null(False)
        table = table.append_column("document", pa.array(documents))
        tables.append(_bands(table.filter(np.asarray(is_wanted) & ~np.isin(documents, copies)), exact_only))
    bands = pa.concat_tables(tables)
    return write_partitioned(work, key, bands, hash_ranges(numbers(bands, "hash"), groups.count), groups.count)


def _ranks(documents: Numbers) -> Numbers:
    """Of sorted documents: each row's place among those of its document."""
    return np.asarray(np.arange(len(documents)) - documents.searchsorted(documents))


def _best(pairs: pa.Table) -> pa.Table:
    pairs = pairs.group_by(["document", "twin"], use_threads=False).aggregate([("bits", "min")])
    documents, twins, bits = (numbers(pairs, column) for column in ("document", "twin", "bits_min"))
    by_bits, by_twin = np.lexsort((twins, bits, documents)), np.lexsort((twins, documents))
    ranks = _ranks(documents[by_twin])
    is_kept = np.zeros(len(pairs), np.bool_)
    is_kept[by_bits[ranks < _NEAREST]] = is_kept[by_twin[ranks < _EARLIEST]] = True
    kept = by_twin[is_kept[by_twin]]
    return pa.table({"document": documents[kept], "twin": twins[kept], "bits": bits[kept]})


@step(version=1)
def media_buckets(work: WorkFolder, key: str, groups: ShardGroups, bands: Partition) -> PartitionedFile:
    from corpusmill.media.sketches import neighbours

    table = read_segments(work, bands).sort_by([("hash", "ascending"), ("document", "ascending")])
    documents = numbers(table, "document").copy()
    rows, twins, bits = neighbours(numbers(table, "hash").copy(), documents, matrix_of(table["sketch"], "<u8").copy()).T
    # The same bytes are nearer than the same sketch.
    bits = np.where(numbers(table, "is_digest")[rows], -1, bits)
    pairs = _best(pa.table({"document": documents[rows], "twin": documents[twins], "bits": bits}))
    return write_partitioned(work, key, pairs, groups.holding(numbers(pairs, "document")), groups.count)


@step(version=1)
def media_candidates(work: WorkFolder, key: str, groups: ShardGroups, pairs: Partition) -> PartitionedFile:
    """For the groups that hold the twins."""
    best = _best(read_segments(work, pairs)).drop_columns("bits")
    return write_partitioned(work, key, best, groups.holding(numbers(best, "twin")), groups.count)
