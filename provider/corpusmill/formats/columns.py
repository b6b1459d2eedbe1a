"""Batches of records, for the formats that Arrow reads by column."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from corpusmill.errors import UserError
from corpusmill.formats.chats import UnfitChatError, fields_of_chat, read_chat
from corpusmill.formats.exact_casts import fits
from corpusmill.formats.fields import convert
from corpusmill.formats.leaves import leaves, nullable
from corpusmill.formats.mixed import mixed_from_arrow
from corpusmill.formats.nested import lift_from_batch
from corpusmill.formats.records import BATCH_BYTES, FIELD, MAX_TEXT_BYTES, Layout, NoDocument, Records, find_layout
from corpusmill.text.turns import TURNS, TURNS_TYPE

CORRUPT = (pa.ArrowInvalid, pa.ArrowKeyError, pa.ArrowNotImplementedError, OSError, UnicodeDecodeError)
"""What Arrow raises for bad data."""

_BYTES_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_VIEWS = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}


def _plain(kind: pa.DataType) -> pa.DataType:
    """How a writer chose to hold its values is no part of the data."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(kind.value_field.with_type(_plain(kind.value_type)))
    if pa.types.is_map(kind):
        return pa.map_(_plain(kind.key_type), _plain(kind.item_type))
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    return next((plain for view, plain in _VIEWS.items() if kind == view), kind)


def layout_of(name: str, schema: pa.Schema, text: str | None, id: str | None) -> Layout:
    if repeated := [column for column, count in Counter(schema.names).items() if count > 1]:
        raise UserError(f"{name} has more than one column named {repeated[0]!r}")
    layout = find_layout(name, schema.names, text, id)
    kind = schema.field(layout.text).type
    if _plain(kind) not in (*_BYTES_TYPES, pa.null()) and not layout.chat:
        raise UserError(f"The column {layout.text!r} of {name} holds {kind}, not text")
    return layout


def _has_lists_of_nothing(kind: pa.DataType) -> bool:
    """Parquet takes them, and fails only when they are read again."""
    inner = (kind.field(index).type for index in range(kind.num_fields))
    return getattr(kind, "list_size", None) == 0 or any(map(_has_lists_of_nothing, inner))


@cache
def _parquet_holds(kind: pa.DataType) -> bool:
    try:
        sink = pa.BufferOutputStream()
        pq.write_table(pa.table({"": pa.nulls(1, kind)}), sink)
        pq.ParquetFile(sink.getvalue()).read()
    except (pa.ArrowException, OSError):
        return False
    return not _has_lists_of_nothing(kind)


def _in_parquet(kind: pa.DataType) -> pa.DataType:
    """Parquet has no seconds, and counts dates in days, so it holds less than these types do."""
    if pa.types.is_timestamp(kind) and kind.unit == "s":
        return pa.timestamp("ms", kind.tz)
    return pa.date32() if kind == pa.date64() else kind


def _plain_column(column: pa.Array) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.RunEndEncodedArray):
        column = pc.run_end_decode(column)
    if isinstance(column, pa.DictionaryArray):
        column = column.dictionary.cast(_plain(column.type)).take(column.indices)
    kind = _plain(column.type)
    if _parquet_holds(kind) and all(fits(leaf, _in_parquet(leaf.type)) for _, leaf in leaves(column)):
        return column if column.type == kind else column.cast(nullable(kind))
    return mixed_from_arrow(column)


def _row_bytes(column: pa.Array) -> NDArray[np.int64]:
    """As they will be once a dictionary is unpacked."""
    if isinstance(column, pa.DictionaryArray):
        return np.asarray(pa.array(_row_bytes(column.dictionary)).take(column.indices).fill_null(0))
    if _plain(column.type) in _BYTES_TYPES:
        return np.asarray(pc.binary_length(column.cast(pa.large_binary())).fill_null(0), np.int64) + 8
    if isinstance(column, pa.ListArray | pa.LargeListArray) and pa.types.is_primitive(column.values.type):
        return np.asarray(np.diff(column.offsets) * np.int64(max(column.values.type.bit_width // 8, 1)) + 4)
    return np.full(len(column), column.get_total_buffer_size() // max(len(column), 1))


def _invalid_utf8(raw: pa.ChunkedArray) -> list[int]:
    try:
        raw.cast(pa.large_string())
    except pa.ArrowInvalid:
        return [
            row for row, text in enumerate(raw.to_pylist()) if text and text.decode(errors="ignore").encode() != text
        ]
    return []


def _with_chats_read(table: pa.Table, column: str) -> tuple[pa.Table, pa.Array, dict[int, str]]:
    """The table with each chat's text in place of its fields, the turns, and the reason for each row to drop."""
    fields, chats, unfit = fields_of_chat(column, table.column_names), [], {}
    for row, record in enumerate(table.select(fields).to_pylist()):
        try:
            chats.append((None, None) if record[column] is None else read_chat(record, column))
        except UnfitChatError as error:
            chats.append(("", []))
            unfit[row] = error.args[0]
    texts, turns = zip(*chats, strict=True)
    table = table.drop_columns(fields).append_column(column, pa.array(texts, pa.large_string()))
    return table, pa.array(turns, TURNS_TYPE), unfit


def _records(batch: pa.RecordBatch, layout: Layout, position: int) -> Records:
    table = pa.table([_plain_column(column) for column in batch.columns], batch.schema.names)
    table, turns, unfit = _with_chats_read(table, layout.text) if layout.chat else (table, None, {})
    raw = table[layout.text].cast(pa.large_binary())
    for name in (name for name in layout.media_columns if name in table.column_names):
        raw = pc.if_else(table[name].is_valid(), raw.fill_null(b""), raw)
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
            **({TURNS: turns} if layout.chat else {}),
            **{FIELD + name: table[name] for name in table.column_names if name not in (layout.text, layout.id)},
        }
    )
    dropped = [(position + row, NoDocument(found["id"][row].as_py(), reason)) for row, reason in unfit.items()]
    if faults or unfit:
        found = found.take(np.delete(np.arange(len(table)), [*faults, *unfit]))
    found = found.set_column(1, "text", found["text"].cast(pa.large_string()))
    errors, weights = [(position + row, reason) for row, reason in sorted(faults.items())], np.maximum(sizes, 1)
    lost = int(weights[list(faults)].sum())
    return Records(len(table) - len(dropped), found, errors, dropped, size=int(weights.sum()), lost_bytes=lost)


def records_of(batch: pa.RecordBatch, layout: Layout, position: int) -> Iterator[Records]:
    """A writer chose the batch's size, in rows, so it is cut again by bytes."""
    batch = lift_from_batch(batch, layout.text, layout.id)
    sizes = np.sum([_row_bytes(column) for column in batch.columns], axis=0)
    starts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // BATCH_BYTES, prepend=-1)).tolist()
    for start, stop in pairwise([*starts, len(batch)]):
        yield _records(batch.slice(start, stop - start), layout, position + start)
