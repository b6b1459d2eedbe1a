"""Plain text, Markdown and HTML files. Each is one document, at position 1."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

from corpusmill.formats import html
from corpusmill.formats.disguises import is_container
from corpusmill.formats.records import MAX_TEXT_BYTES, Extent, Layout, NoDocument, Reader, Records, Survey
from corpusmill.formats.rows import Record, batched
from corpusmill.formats.streams import DAMAGE, damage_reason, unpacked, unpacked_size

# The limit is on the text, which a file with CRLF spells in up to twice the bytes.
MAX_FILE_BYTES = 2 * MAX_TEXT_BYTES + 3
_MOST_STRAY_BYTES = 8
_BINARY = re.compile("[\x00-\x08]")


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def plain_text(content: bytes) -> Record | str:
    try:
        return {"text": with_plain_newlines(content.decode("utf-8-sig"))}
    except UnicodeDecodeError:
        return "invalid_utf8"


def _text(content: bytes, layout: Layout) -> Record | str:
    """Editors differ in the blank lines that they leave around a text."""
    record = plain_text(content)
    return record if isinstance(record, str) else {"text": re.sub(r"\A\s*\n", "", record["text"].rstrip())}


def _page(content: bytes, layout: Layout) -> Record | str:
    """Stray bytes become U+FFFD. A file that is no page at all, or is in another charset than it says, is an error."""
    text = html.decode(content)
    if _BINARY.search(text, endpos=512) and text.encode() not in content:
        return "wrong_format"
    replaced = text.count("\ufffd") - content.count("\ufffd".encode())
    if replaced > _MOST_STRAY_BYTES and 2 * replaced > len(text) - len(text.encode("ascii", "ignore")):
        return "invalid_encoding"
    return html.main_text(text, layout)


def survey_whole(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    return Survey(Layout("text", None), unpacked_size(name, size))


def undivided(file: BinaryIO, name: str, size: int, layout: Layout, parts: int) -> list[Extent]:
    return [Extent()]


def _read(
    parse: Callable[[bytes, Layout], Record | str], file: BinaryIO, name: str, layout: Layout, extent: Extent
) -> Iterator[Records]:
    try:
        content = unpacked(file, name).read(MAX_FILE_BYTES + 1)
        fault = "wrong_format" if is_container(content) else "too_large" if len(content) > MAX_FILE_BYTES else None
        record = fault or parse(content, layout)
    except DAMAGE as error:
        record = damage_reason(error)
    return batched(name, [(1, record, max(file.tell(), 1))], layout)


def _read_as_stored(
    parse: Callable[[bytes, Layout], Record | NoDocument | str],
    most_bytes: int,
    file: BinaryIO,
    name: str,
    layout: Layout,
    extent: Extent,
) -> Iterator[Records]:
    content = file.read(most_bytes + 1)
    return batched(name, [(1, parse(content, layout), max(len(content), 1))], layout)


def whole_file_reader(parse: Callable[[bytes, Layout], Record | NoDocument | str], most_bytes: int) -> Reader:
    """For files that are not unpacked. `parse` gets one byte beyond `most_bytes`, so it can tell a file too large."""
    return Reader(survey_whole, undivided, partial(_read_as_stored, parse, most_bytes), may_end_in_zeros=True)


TEXT_READER = Reader(survey_whole, undivided, partial(_read, _text))
HTML_READER = Reader(survey_whole, undivided, partial(_read, _page))
