"""CSV and TSV. A position is a row number, from 1, without the header and blank rows."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from corpusmill.formats.csv_header import read_header
from corpusmill.formats.csv_rows import Lines, split_rows
from corpusmill.formats.records import (
    Extent,
    Layout,
    NoSuchColumnError,
    Reader,
    Records,
    Survey,
    extents_at,
    find_layout,
    text_column,
)
from corpusmill.formats.rows import Record, Row, batched
from corpusmill.formats.streams import DAMAGE, damage_reason, is_packed, unpacked, unpacked_size


def _utf8(cell: str) -> str:
    return cell if cell.isascii() else cell.encode("latin-1").decode()


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    try:
        with Lines(unpacked(file, name)) as lines:
            names = read_header(lines, name, text).names
    except DAMAGE:
        return Survey(Layout(text or "text", id), size)
    # In a file without a header these are a document's words, which no message may hold.
    are_names = text_column(names, text) or all(re.fullmatch(r"[^\W\d]\w{,31}( [a-z]+)?", cell) for cell in names)
    shown = names if are_names else ["…"] * len(names)
    try:
        return Survey(find_layout(name, shown, text, id), unpacked_size(name, size))
    except NoSuchColumnError as error:
        raise NoSuchColumnError(f"{error} The first row has to hold the columns' names.", names) from None


def _record(cells: list[str] | str, names: list[str], layout: Layout) -> Record | str:
    if isinstance(cells, str):
        return cells
    if len(cells) != len(names):
        return "ragged_row"
    try:
        record: Record = dict(zip(names, map(_utf8, cells), strict=True))
    except UnicodeDecodeError:
        return "invalid_utf8"
    if layout.id and layout.id != layout.text:
        record[layout.id] = record[layout.id] or None
    return record


def _rows(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Row]:
    position = extent.first_position
    try:
        with Lines(unpacked(file, name)) as lines:
            header = read_header(lines, name, layout.text)
            if extent.start:
                lines.seek(extent.start)
            for cells, size, end in split_rows(lines, header.dialect, len(header.names)):
                yield position, _record(cells, header.names, layout), size
                position += 1
                if end is not None and end == extent.stop:
                    return
    except DAMAGE as error:
        yield position, damage_reason(error), 0


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    return batched(name, _rows(file, name, layout, extent), layout)


def _divide(file: BinaryIO, name: str, size: int, layout: Layout, parts: int) -> list[Extent]:
    """Byte ranges of whole rows. Only a read from the start tells which line breaks are inside quotes."""
    if is_packed(name):
        return [Extent()]
    with Lines(file) as lines:
        header = read_header(lines, name, layout.text)
        ends = enumerate((end for _, _, end in split_rows(lines, header.dialect, len(header.names))), 2)
        return extents_at(((end / size, end, position) for position, end in ends if end and end < size), parts)


READER = Reader(_survey, _divide, _read)
