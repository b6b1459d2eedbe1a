"""Parquet input. A position is a row number, from 1."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpusmill.errors import UserError
from corpusmill.formats.fields import convert
from corpusmill.formats.records import (
    BATCH_BYTES,
    FIELD,
    MAX_TEXT_BYTES,
    Extent,
    Layout,
    Reader,
    Records,
    Survey,
    find_layout,
)

_CORRUPT = (pa.ArrowInvalid, OSError)
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), pa.null())
_VIEWS = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}


def _open(file: BinaryIO) -> pq.ParquetFile | None:
    try:
        return pq.ParquetFile(file, buffer_size=BATCH_BYTES, pre_buffer=False)
    except _CORRUPT:
        return None


def _plain(kind: pa.DataType) -> pa.DataType:
    """How a writer chose to hold its values is no part of the data."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(kind.value_field.with_type(_plain(kind.value_type)))
    if pa.types.is_map(kind):
        return pa.map_(_plain(kind.key_type), _plain(kind.item_type))
    return kind.value_type if pa.types.is_dictionary(kind) else _VIEWS.get(kind, kind)


def _groups(parquet: pq.ParquetFile) -> list[pq.RowGroupMetaData]:
    return [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    parquet = _open(file)
    if parquet is None:
        return Survey(Layout(text or "text", id), size)
    columns = parquet.schema_arrow.names
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        raise UserError(f"{name} has more than one column named {repeated[0]!r}")
    layout = find_layout(name, columns, text, id)
    kind = parquet.schema_arrow.field(layout.text).type
    if _plain(kind) not in _TEXT_TYPES:
        raise UserError(f"The column {layout.text!r} of {name} holds {kind}, not text")
    return Survey(layout, sum(group.total_byte_size for group in _groups(parquet)))


def _divide(file: BinaryIO, name: str, size: int, parts: int) -> list[Extent]:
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


def _invalid_utf8(raw: pa.ChunkedArray) -> list[int]:
    try:
        raw.cast(pa.large_string())
    except pa.ArrowInvalid:
        return [
            row for row, text in enumerate(raw.to_pylist()) if text and text.decode(errors="ignore").encode() != text
        ]
    return []


def _records(batch: pa.RecordBatch, layout: Layout, position: int) -> Records:
    table = pa.table(batch).cast(pa.schema([(field.name, _plain(field.type)) for field in batch.schema]))
    raw = table[layout.text].cast(pa.large_binary())
    sizes = pc.binary_length(raw).fill_null(-1).to_numpy()
    faults = {
        **dict.fromkeys(_invalid_utf8(raw), "invalid_utf8"),
        **dict.fromkeys(np.flatnonzero(sizes < 0).tolist(), "missing_text"),
        **dict.fromkeys(np.flatnonzero(sizes > MAX_TEXT_BYTES).tolist(), "too_large"),
    }
    found = pa.table(
        {
            "id": convert(table[layout.id], pa.string()) if layout.id else pa.nulls(len(table), pa.string()),
            "text": raw,
            "position": np.arange(position, position + len(table)),
            **{FIELD + name: table[name] for name in table.column_names if name not in (layout.text, layout.id)},
        }
    )
    if faults:
        found = found.take(np.delete(np.arange(len(table)), list(faults)))
    found = found.set_column(1, "text", found["text"].cast(pa.large_string()))
    return Records(len(table), found, [(position + row, reason) for row, reason in sorted(faults.items())])


def _batches(parquet: pq.ParquetFile, index: int) -> Iterator[pa.RecordBatch]:
    """Ends early where the row group is corrupt."""
    group = parquet.metadata.row_group(index)
    # The cap is for dictionary encoding, under which a small group can unpack to any size.
    rows = min(max(group.num_rows * BATCH_BYTES // max(group.total_byte_size, 1), 1), 1024)
    try:
        yield from parquet.iter_batches(rows, [index], use_threads=False)
    except _CORRUPT:
        return


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    parquet = _open(file)
    if parquet is None:
        yield Records(1, errors=[(1, "corrupt_file")])
        return
    position = extent.first_position
    for index in range(parquet.num_row_groups)[extent.start : extent.stop]:
        end = position + parquet.metadata.row_group(index).num_rows
        for batch in _batches(parquet, index):
            yield _records(batch, layout, position)
            position += len(batch)
        if position < end:
            yield Records(end - position, errors=[(lost, "corrupt_row_group") for lost in range(position, end)])
        position = end


READER = Reader(_survey, _divide, _read)
