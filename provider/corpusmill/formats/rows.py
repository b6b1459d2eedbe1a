"""Batches of records, for the formats that are read one record at a time."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.formats.chats import UnfitChatError, fields_of_chat, read_chat
from corpusmill.formats.fields import as_text, column_of
from corpusmill.formats.records import (
    BATCH_BYTES,
    FIELD,
    MAX_TEXT_BYTES,
    Layout,
    NoDocument,
    Records,
    chat_column,
    id_column,
    text_column,
)
from corpusmill.text.turns import TURNS, TURNS_TYPE

Record = dict[str, Any]
Row = tuple[int, Record | NoDocument | str, int]
"""A position; the record, or the reason why it is unreadable; and about how many bytes it takes."""

# Python's objects take far more than a short record's bytes.
_LEAST_ROW_BYTES = 64


def _text_fault(text: Any) -> str | None:
    if not isinstance(text, str):
        return "missing_text" if text is None else "text_not_a_string"
    return "too_large" if 4 * len(text) > MAX_TEXT_BYTES and len(text.encode()) > MAX_TEXT_BYTES else None


@lru_cache(1024)
def _own_id_key(keys: tuple[str, ...], text: str) -> str | None:
    return id_column([key for key in keys if key != text])


def _ids(rows: Iterable[Record], layout: Layout) -> Iterator[Any]:
    """A survey sees only a file's first records, so where those have no id, each later one may still have its own."""
    for record in rows:
        if layout.id:
            yield record.get(layout.id)
        else:
            yield record.pop(key) if (key := _own_id_key(tuple(record), layout.text)) else None


def _table(file: str, records: dict[int, Record], layout: Layout, max_fields: int | None) -> pa.Table:
    rows = records.values()
    ids = as_text(list(_ids(rows, layout)))
    turns = {TURNS: pa.array([record.pop(TURNS, None) for record in rows], TURNS_TYPE)} if layout.chat else {}
    names = dict.fromkeys(name for record in rows for name in record if name not in (layout.text, layout.id))
    if max_fields and len(names) > max_fields:
        raise UserError(
            f"The records of {file} have over {max_fields} different keys. Nest those that vary in one key."
        )
    return pa.table(
        {
            "id": ids,
            "text": pa.array([record[layout.text] for record in rows], pa.large_string()),
            "position": pa.array(list(records), pa.int64()),
            **turns,
            **{FIELD + name: column_of([record.get(name) for record in rows]) for name in names},
        }
    )


def _as_chat(record: Record, layout: Layout) -> Record | NoDocument:
    """Files that were joined may mix the forms of chats, and hold plain texts too."""
    given = [name for name, value in record.items() if value is not None or name.lower() in ("output", "response")]
    column = layout.text if layout.text in given else chat_column(given)
    if column is None:
        plain = text_column(given, None)
        record[layout.text] = record.pop(plain) if plain else None
        return record
    try:
        text, turns = read_chat(record, column)
    except UnfitChatError as error:
        return NoDocument(as_text(_ids([record], layout))[0].as_py(), error.args[0])
    for name in fields_of_chat(column, record):
        del record[name]
    return record | {layout.text: text, TURNS: turns}


def batched(file: str, rows: Iterable[Row], layout: Layout, max_fields: int | None = None) -> Iterator[Records]:
    rows, media = iter(rows), layout.media_columns
    while True:
        batch, records, size = Records(0), {}, 0
        for position, record, length in rows:
            if layout.chat and isinstance(record, dict):
                record = _as_chat(record, layout)
            if media and isinstance(record, dict) and record.get(layout.text) is None and any(map(record.get, media)):
                record[layout.text] = ""
            if isinstance(record, NoDocument):
                batch.dropped.append((position, record))
            elif isinstance(record, dict) and not _text_fault(record.get(layout.text)):
                records[position] = record
            else:
                reason = record if isinstance(record, str) else _text_fault(record.get(layout.text))
                batch.errors.append((position, str(reason)))
                batch.lost_bytes += length
            batch.size += length
            size += max(length, _LEAST_ROW_BYTES)
            if size >= BATCH_BYTES:
                break
        if not size:
            return
        batch.read = len(records) + len(batch.errors)
        batch.table = _table(file, records, layout, max_fields)
        yield batch
