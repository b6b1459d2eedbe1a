"""JSON Lines: plain, gzip or zstd. A position is a line number."""

import codecs
import json
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import BinaryIO

import numpy as np

from corpusmill.errors import UserError
from corpusmill.formats.fields import MAX_FIELDS
from corpusmill.formats.records import BATCH_BYTES, MAX_TEXT_BYTES, Extent, Layout, Reader, Records, Survey, find_layout
from corpusmill.formats.rows import Record, batched
from corpusmill.formats.streams import DAMAGE, damage_reason, is_packed, refuse_utf16, unpacked, unpacked_size

MAX_DEPTH = 512
"""Below the point where any version of Python runs out of stack, which differs between them."""

# Room for the largest text with every character written as an escape.
_MAX_LINE_BYTES = 4 * MAX_TEXT_BYTES
_SURVEYED_LINES = 100
_DECODER = json.JSONDecoder(strict=False)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def _lines(stream: BinaryIO, extent: Extent) -> Iterator[tuple[int, bytes | str]]:
    """Each line that is not blank, or else the reason why there is none to give."""
    at, position = extent.start, extent.first_position
    try:
        while (extent.stop is None or at < extent.stop) and (line := stream.readline(_MAX_LINE_BYTES)):
            at += len(line)
            if len(line) == _MAX_LINE_BYTES and not line.endswith(b"\n"):
                at += _skip_line(stream)
                yield position, "too_large"
            elif not line.isspace() and line.rstrip() != codecs.BOM_UTF8:
                yield position, line
            position += 1
    except DAMAGE as error:
        yield position, damage_reason(error)


def _skip_line(stream: BinaryIO) -> int:
    skipped = 0
    while chunk := stream.readline(BATCH_BYTES):
        skipped += len(chunk)
        if chunk.endswith(b"\n"):
            break
    return skipped


def _is_too_deep(line: bytes) -> bool:
    if len(line) <= MAX_DEPTH or line.count(b"[") + line.count(b"{") <= MAX_DEPTH:
        return False
    marks = line.replace(b"\\\\", b"").replace(b'\\"', b"").translate(bytes.maketrans(b"{}", b"[]"), _NOT_STRUCTURE)
    depth = quotes = 0
    for start in range(0, len(marks), BATCH_BYTES):
        chunk = np.frombuffer(marks[start : start + BATCH_BYTES], np.uint8)
        seen = quotes + np.cumsum(chunk == ord('"'))
        depths = depth + np.cumsum(((chunk == ord("[")).astype(np.int8) - (chunk == ord("]"))) * (seen % 2 == 0))
        if depths.max() > MAX_DEPTH:
            return True
        depth, quotes = depths[-1], seen[-1]
    return False


def _parse(line: bytes | str) -> Record | str:
    """The record, or the reason why the line is not one."""
    if isinstance(line, str):
        return line
    if _is_too_deep(line):
        return "too_deep"
    try:
        record = _DECODER.decode(line.decode("utf-8-sig"))
        if b"\\ud" in line or b"\\uD" in line:
            json.dumps(record, ensure_ascii=False).encode()
    except UnicodeDecodeError:
        return "invalid_utf8"
    except UnicodeEncodeError:
        return "lone_surrogate"
    except ValueError:
        return "invalid_json"
    return record if isinstance(record, dict) else "not_an_object"


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    file.seek(extent.start)
    lines = _lines(unpacked(file, name), extent)
    return batched(name, ((position, _parse(line), len(line)) for position, line in lines), layout, MAX_FIELDS)


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    columns: dict[str, None] = {}
    for index, (_, line) in enumerate(islice(_lines(unpacked(file, name), Extent()), _SURVEYED_LINES)):
        if index == 0 and isinstance(line, bytes):
            refuse_utf16(name, line)
            opening = line.removeprefix(codecs.BOM_UTF8).strip()
            if opening in (b"{", b"[") or opening.startswith((b"[{", b"[ {")):
                raise UserError(
                    f"{name} is one JSON document. It has to be JSON Lines: one object on each line. "
                    "If it is not data, give the input as a glob that leaves it out."
                )
        if isinstance(record := _parse(line), dict):
            columns.update(dict.fromkeys(record))
    # A file with no readable record is left to `ingest`, which turns its lines into error rows.
    layout = find_layout(name, columns, text, id) if columns else Layout(text or "text", id)
    return Survey(layout, unpacked_size(name, size))


def _divide(file: BinaryIO, name: str, size: int, layout: Layout, parts: int) -> list[Extent]:
    """Byte ranges of whole lines. Counting the lines costs one read, and gives every record its true line number."""
    if is_packed(name):
        return [Extent()]
    marks, position = [(0, 1)], 1
    for part in range(1, parts):
        while (wanted := size * part // parts - file.tell()) > 0 and (chunk := file.read(min(wanted, BATCH_BYTES))):
            position += chunk.count(b"\n")
        position += _skip_line(file) > 0
        marks.append((file.tell(), position))
    return [Extent(start, stop, first) for (start, first), (stop, _) in pairwise([*marks, (size, 0)]) if start < stop]


READER = Reader(_survey, _divide, _read)
