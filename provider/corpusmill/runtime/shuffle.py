"""Partitioned files. A writer makes one file however many partitions there are, and a reader fetches one range of it.

Each partition is an Arrow IPC stream of its own. Its offset and checksum travel in the writer's result, so a reader
needs no footer, and fetches it from an object store with one request.
"""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from corpusmill.runtime.pieces import fingerprint
from corpusmill.store.folder import FORMAT_VERSION, File, concurrently
from corpusmill.store.work import WorkFolder

_SPAN = np.dtype([("start", "<u8"), ("length", "<u8"), ("checksum", "<u8"), ("rows", "<u4")])


@dataclass(frozen=True)
class Segment:
    """A range of a file. If it holds several streams, they are the columns of the same rows."""

    file: str
    file_size: int
    start: int
    length: int
    checksum: int
    rows: int


@dataclass(frozen=True)
class PartitionedFile:
    file: File
    rows: int
    offsets: str
    """Each partition's start, length, checksum and rows, packed, since there may be thousands."""

    @property
    def spans(self) -> NDArray[Any]:
        return np.frombuffer(base64.b64decode(self.offsets), _SPAN)

    def segment(self, partition: int) -> Segment:
        return Segment(self.file.name, self.file.size, *self.spans[partition].item())


@dataclass(frozen=True, eq=False)
class Partition:
    """One partition of each file of a shuffle. A fingerprint takes only its name, which stands for the rest."""

    name: str
    files: Sequence[File] = field(compare=False)
    spans: NDArray[Any] = field(compare=False)

    def __iter__(self) -> Iterator[Segment]:
        return (
            Segment(file.name, file.size, *span) for file, span in zip(self.files, self.spans.tolist(), strict=True)
        )

    @property
    def rows(self) -> int:
        return int(self.spans["rows"].sum())


class Shuffle:
    """The files that a round of tasks wrote, each with the same partitions."""

    def __init__(self, written: Sequence[PartitionedFile]) -> None:
        self.written = list(written)
        self._files = [one.file for one in written]

    def __bool__(self) -> bool:
        return bool(self.written)

    @cached_property
    def _name(self) -> str:
        return fingerprint(self._files)

    @cached_property
    def _spans(self) -> NDArray[Any]:
        return np.stack([one.spans for one in self.written], axis=1)

    def partition(self, number: int) -> Partition:
        return Partition(f"{self._name}:{number}", self._files, self._spans[number])

    @property
    def rows(self) -> int:
        return sum(one.rows for one in self.written)


def stream_of(batch: pa.RecordBatch) -> pa.Buffer:
    batch = batch.replace_schema_metadata({"corpusmill.format_version": str(FORMAT_VERSION)})
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        if len(batch):
            writer.write_batch(batch)
    return sink.getvalue()


def partitions_of(table: pa.Table, partitions: NDArray[Any], count: int) -> Iterator[pa.RecordBatch]:
    """Rows keep their order. A row whose partition is out of range is left out."""
    # In a type so small that NumPy sorts it in linear time.
    small = np.min_scalar_type(count)
    partitions = np.where((partitions >= 0) & (partitions < count), partitions, count).astype(small)
    order = np.argsort(partitions, kind="stable")
    bounds = np.searchsorted(partitions[order], np.arange(count + 1, dtype=small))
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    whole = pa.record_batch(columns, schema=table.schema)
    return (whole.take(order[bounds[partition] : bounds[partition + 1]]) for partition in range(count))


def write_partitioned(
    work: WorkFolder, key: str, table: pa.Table, partitions: NDArray[Any], count: int
) -> PartitionedFile:
    streams, spans, start = [], np.zeros(count, _SPAN), 0
    for partition, batch in enumerate(partitions_of(table, partitions, count)):
        streams.append(stream := stream_of(batch))
        spans[partition] = start, len(stream), xxhash.xxh3_64_intdigest(stream), len(batch)
        start += len(stream)
    return PartitionedFile(work.store(f"{key}.arrows", *streams), len(table), base64.b64encode(spans.data).decode())


def read_segment(work: WorkFolder, segment: Segment) -> pa.Table:
    content = work.load_range(segment.file, segment.file_size, segment.start, segment.length, segment.checksum)
    source, tables = pa.BufferReader(content), []
    while source.tell() < len(content):
        tables.append(pa.ipc.open_stream(source, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all())
    schema = pa.schema([field for table in tables for field in table.schema])
    return pa.table([column for table in tables for column in table.columns], schema=schema)


def read_segments(work: WorkFolder, segments: Partition | Sequence[Segment]) -> pa.Table:
    """In their order. Empty ones are not fetched, except one for the schema if all are empty."""
    wanted = [segment for segment in segments if segment.rows] or [next(iter(segments))]
    return pa.concat_tables(concurrently(lambda segment: read_segment(work, segment), wanted))


def hash_ranges(hashes: NDArray[Any], count: int) -> NDArray[Any]:
    """The partition of each 64-bit hash, such that a partition is a range of hashes."""
    return np.asarray(((hashes >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32), np.int64)
