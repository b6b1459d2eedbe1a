"""Partitioned files. A writer makes one file however many partitions there are; a reader fetches only its own range."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.store.folder import FORMAT_VERSION, Folder, concurrently


def write_partitioned(work: Folder, name: str, table: pa.Table, partitions: NDArray[Any], count: int) -> None:
    """An Arrow IPC file with one record batch for each partition. Rows keep their order."""
    # In a type so small that NumPy sorts it in linear time. Whatever is out of range goes after the last partition.
    small = np.min_scalar_type(count)
    partitions = np.where((partitions >= 0) & (partitions < count), partitions, count).astype(small)
    order = np.argsort(partitions, kind="stable")
    bounds = np.searchsorted(partitions[order], np.arange(count + 1, dtype=small))
    metadata = {**(table.schema.metadata or {}), b"corpusmill.format_version": str(FORMAT_VERSION)}
    schema = table.schema.with_metadata(metadata)
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    whole = pa.record_batch(columns, schema=schema)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, schema, options=pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)) as writer:
        for partition in range(count):
            writer.write_batch(whole.take(order[bounds[partition] : bounds[partition + 1]]))
    work.write(name, sink.getvalue())


def read_segments(work: Folder, segments: Sequence[tuple[str, int]], without: str | None = None) -> pa.Table:
    """The given partitions of the given files, in that order. The column `without` is not fetched."""

    def read(segment: tuple[str, int]) -> pa.RecordBatch:
        with work.open(segment[0]) as file:
            names = pa.ipc.open_file(file).schema.names if without else []
            wanted = [index for index, name in enumerate(names) if name != without]
            options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=wanted)
            return pa.ipc.open_file(file, options=options).get_batch(segment[1])

    return pa.Table.from_batches(concurrently(read, segments))


def read_partition(work: Folder, names: Sequence[str], partition: int) -> pa.Table:
    return read_segments(work, [(name, partition) for name in names])


def read_metadata(work: Folder, name: str, key: bytes) -> bytes:
    """What the written table had in its schema."""
    with work.open(name) as file:
        return bytes(pa.ipc.open_file(file).schema.metadata[key])
