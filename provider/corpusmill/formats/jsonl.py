"""JSON Lines, a JSON array, or a series of indented objects. A position is a line's number, or else an item's."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, BinaryIO, cast

from corpusmill.formats.fields import MAX_FIELDS
from corpusmill.formats.json_items import items
from corpusmill.formats.json_values import parse
from corpusmill.formats.nested import lift_from_record
from corpusmill.formats.records import (
    BATCH_BYTES,
    COLUMNS_ARE,
    MAX_TEXT_BYTES,
    Extent,
    Form,
    Layout,
    NoSuchColumnError,
    Reader,
    Records,
    Survey,
    ends_in_zeros,
    find_layout,
    holds_chats,
    text_column,
)
from corpusmill.formats.rows import Record, Row, batched
from corpusmill.formats.streams import DAMAGE, damage_reason, is_packed, refuse_utf16, unpacked, unpacked_size

# Room for the largest text with every character written as an escape.
_MAX_LINE_BYTES = 4 * MAX_TEXT_BYTES
_SURVEYED_LINES = 100
# How far a survey looks for a column that those lines lack.
_MOST_SURVEYED_LINES, _MOST_SURVEYED_BYTES = 100_000, 32 << 20
_HEAD_BYTES = 1 << 12
_FORMS: dict[Form, bytes] = {
    "array": rb"\[\s*\{|\[[ \t]*[\r\n]|\[\s*\]\s*\Z",
    "objects": rb"\{[ \t]*[\r\n]\s*[\"}]",
}


class _WithLineFeeds(io.RawIOBase):
    """Turns each CR into LF, which leaves every offset as it is."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = cast(io.BufferedIOBase, stream)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read1(len(buffer)).replace(b"\r", b"\n")
        buffer[: len(chunk)] = chunk
        return len(chunk)


def _skip_line(stream: BinaryIO) -> int:
    skipped = 0
    while chunk := stream.readline(BATCH_BYTES):
        skipped += len(chunk)
        if chunk.endswith(b"\n"):
            break
    return skipped


def _lines(stream: BinaryIO, extent: Extent) -> Iterator[tuple[bytes | str | None, int]]:
    """Each line, None for a blank one, or the reason why there is none to give, and its size."""
    at = extent.start
    while (extent.stop is None or at < extent.stop) and (line := stream.readline(_MAX_LINE_BYTES)):
        is_too_long = len(line) == _MAX_LINE_BYTES and not line.endswith(b"\n")
        size = len(line) + (_skip_line(stream) if is_too_long else 0)
        at += size
        is_blank = line.isspace() or line.rstrip() == codecs.BOM_UTF8
        yield "too_large" if is_too_long else None if is_blank else line, size


def _stream(file: BinaryIO, name: str, form: Form, start: int = 0) -> BinaryIO:
    file.seek(start)
    stream = unpacked(file, name)
    return cast(BinaryIO, io.BufferedReader(_WithLineFeeds(stream), 1 << 16)) if form == "cr" else stream


def _rows(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Row]:
    stream, position = _stream(file, name, layout.form, extent.start), extent.first_position
    in_lines = layout.form in ("lines", "cr")
    paths = [path for path in (layout.text, layout.id) if path and "." in path]
    try:
        for content, size in (
            _lines(stream, extent) if in_lines else items(stream, _MAX_LINE_BYTES, in_array=layout.form == "array")
        ):
            if content is not None:
                record = parse(content)
                for path in paths if isinstance(record, dict) else ():
                    lift_from_record(cast(Record, record), path)
                yield position, record, size
            position += 1
    except DAMAGE as error:
        yield position, damage_reason(error), 0


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    return batched(name, _rows(file, name, layout, extent), layout, MAX_FIELDS)


def _form(file: BinaryIO, name: str) -> Form:
    """A CR may also stand inside a line, so it is a line end only if it ends the first record."""
    stream, head = cast(io.BufferedIOBase, unpacked(file, name)), bytearray()
    with suppress(*DAMAGE):
        while len(head) < _MAX_LINE_BYTES and (more := stream.read1(max(len(head), _HEAD_BYTES))):
            head += more
            if len(head) >= _HEAD_BYTES and re.search(rb"\A\s*\[\s*\{|\S[ \t]*(\r\s*\{|\r?\n)", head):
                break
    refuse_utf16(name, bytes(head[:2]))
    opening = head.removeprefix(codecs.BOM_UTF8).lstrip()
    for form, pattern in _FORMS.items():
        if re.match(pattern, opening):
            return form
    first = opening.partition(b"\n")[0]
    return "cr" if re.search(rb"\r\s*\{", first) and isinstance(parse(bytes(first)), str) else "lines"


def _is_a_whole_table(record: Record, text: str | None) -> bool:
    """As pandas writes it: by column, which is its default, by index, or as a list of rows under some key."""
    if column := text_column(list(record), text):
        return isinstance(record[column], dict if holds_chats(column, record, text) else dict | list)
    has_rows = any(isinstance(held, list) and held and isinstance(held[0], dict | list) for held in record.values())
    return has_rows or (bool(record) and all(isinstance(held, dict) for held in record.values()))


def _refuse_a_whole_table(name: str, record: Record, text: str | None) -> None:
    if _is_a_whole_table(record, text):
        column = text_column(list(record), text)
        detail = f", and its {column!r} is not text" if column else ""
        raise NoSuchColumnError(
            f"{name} is one JSON object that may hold a whole table{detail}. Save one object on each line; in pandas, "
            'with to_json(orient="records", lines=True). If it is not data, give the input as a glob that leaves it '
            "out. If it is one document, name its text in the recipe, as columns: {text: OUTER.INNER}."
            f"{COLUMNS_ARE}{', '.join(key[:40] for key in list(record)[:40])}.",
            list(record),
        )


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    # A file with no readable record is left to `ingest`, which turns its lines into error rows.
    assumed = Layout(text or "text", id, _form(file, name))
    columns: dict[str, None] = {}
    count = seen = 0
    record: object = None
    for count, (_, record, length) in enumerate(_rows(file, name, assumed, Extent()), 1):
        seen += length
        if isinstance(record, dict) and len(columns) <= MAX_FIELDS:
            columns.update(dict.fromkeys(record))
        if count % _SURVEYED_LINES == 0:
            is_complete = text_column(list(columns), text) and (id is None or id in columns)
            if is_complete or count >= _MOST_SURVEYED_LINES or seen >= _MOST_SURVEYED_BYTES:
                break
    if count == 1 and isinstance(record, dict):
        _refuse_a_whole_table(name, record, text)
    layout = replace(find_layout(name, columns, text, id), form=assumed.form) if columns else assumed
    return Survey(layout, unpacked_size(name, size))


def _divide(file: BinaryIO, name: str, size: int, layout: Layout, parts: int) -> list[Extent]:
    """Byte ranges of whole lines. Counting the lines costs one read, and gives every record its true line number."""
    if is_packed(name) or layout.form not in ("lines", "cr"):
        return [Extent()]
    stream, marks, at, position = _stream(file, name, layout.form), [(0, 1)], 0, 1
    for part in range(1, parts):
        while (wanted := size * part // parts - at) > 0 and (chunk := stream.read(min(wanted, BATCH_BYTES))):
            at, position = at + len(chunk), position + chunk.count(b"\n")
        skipped = _skip_line(stream)
        at, position = at + skipped, position + (skipped > 0)
        marks.append((at, position))
    return [Extent(start, stop, first) for (start, first), (stop, _) in pairwise([*marks, (size, 0)]) if start < stop]


def chunks_of_lines(file: BinaryIO, name: str, size: int) -> Iterator[bytes | None]:
    """A compressed file's whole lines, about `size` bytes at a time. It ends with None if the file is not sound."""
    stream, half = unpacked(file, name), size // 2
    try:
        ahead = stream.read(half)
        while chunk := ahead + stream.read(size - len(ahead)):
            rest = stream.readline(_MAX_LINE_BYTES)
            if len(rest) == _MAX_LINE_BYTES:
                break
            # A small remainder joins the last chunk.
            if len(ahead := stream.read(half)) < half:
                rest, ahead = rest + ahead, b""
            yield chunk + rest
        else:
            if not ends_in_zeros(file):
                return
    except DAMAGE:
        pass
    yield None


READER = Reader(_survey, _divide, _read)
