"""Parquet input. A position is a row number, from 1."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.formats import int96
from corpusmill.formats.columns import CORRUPT, layout_of, records_of
from corpusmill.formats.nested import lift_from_schema
from corpusmill.formats.records import BATCH_BYTES, Extent, Layout, NoSuchColumnError, Reader, Records, Survey


def _open(file: BinaryIO, int96_unit: str = "ns") -> pq.ParquetFile | None:
    try:
        return pq.ParquetFile(
            file,
            buffer_size=BATCH_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit=int96_unit,
        )
    except CORRUPT:
        return None


def _groups(parquet: pq.ParquetFile) -> list[pq.RowGroupMetaData]:
    return [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    parquet = _open(file)
    if parquet is None:
        return Survey(Layout(text or "text", id), size)
    try:
        layout = layout_of(name, lift_from_schema(parquet.schema_arrow, text, id), text, id)
    except NoSuchColumnError as error:
        if b"corpusmill.format_version" not in (parquet.metadata.metadata or {}):
            raise
        cure = "It is a table of another run's output. To curate that again, give its `documents` folder as the input."
        raise NoSuchColumnError(f"{error} {cure}", error.columns) from None
    return Survey(layout, sum(group.total_byte_size for group in _groups(parquet)))


def _divide(file: BinaryIO, name: str, size: int, layout: Layout, parts: int) -> list[Extent]:
    """Ranges of row groups."""
    parquet = _open(file)
    if parquet is None:
        return [Extent()]
    groups = _groups(parquet)
    sizes = np.array([group.total_byte_size for group in groups])
    part_of_group = (np.cumsum(sizes) - sizes / 2) * parts // sizes.sum()
    bounds = [0, *(np.flatnonzero(np.diff(part_of_group)) + 1).tolist(), len(groups)]
    positions = list(accumulate((group.num_rows for group in groups), initial=1))
    return [Extent(start, stop, positions[start]) for start, stop in pairwise(bounds)]


def _batches(parquet: pq.ParquetFile, index: int) -> Iterator[pa.RecordBatch]:
    """Ends early where the row group is corrupt."""
    group = parquet.metadata.row_group(index)
    most = min(max(group.num_rows * BATCH_BYTES // max(group.total_byte_size, 1), 1), 1024)
    try:
        # Under dictionary encoding a small group can unpack to any size, so each batch sizes the next.
        for batch in parquet.iter_batches(min(most, 16), [index], use_threads=False):
            fitting = len(batch) * BATCH_BYTES // max(batch.get_total_buffer_size(), 1)
            parquet.reader.set_batch_size(max(min(fitting, most, 8 * len(batch)), 1))
            yield batch
    except CORRUPT:
        return


def _exact(parquet: pq.ParquetFile, coarse: pq.ParquetFile | None, index: int, name: str) -> pq.ParquetFile:
    """The one that reads a row group's times unchanged. Damage is left for the reading itself to find."""
    with suppress(*CORRUPT):
        if coarse and int96.need_microseconds(parquet, coarse, index, name):
            return coarse
    return parquet


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    parquet = _open(file)
    if parquet is None:
        yield Records(1, errors=[(1, "corrupt_file")])
        return
    position, coarse = extent.first_position, _open(file, "us") if int96.columns_in(parquet) else None
    for index in range(parquet.num_row_groups)[extent.start : extent.stop]:
        end = position + parquet.metadata.row_group(index).num_rows
        # A dictionary's indices and a nested field's name are not looked at until they are used.
        with suppress(pa.ArrowIndexError, UnicodeDecodeError):
            for batch in _batches(_exact(parquet, coarse, index, name), index):
                for records in records_of(batch, layout, position):
                    yield records
                    position += records.read + len(records.dropped)
        if position < end:
            errors = [(lost, "corrupt_row_group") for lost in range(position, end)]
            yield Records(len(errors), errors=errors)
        position = end


READER = Reader(_survey, _divide, _read)
