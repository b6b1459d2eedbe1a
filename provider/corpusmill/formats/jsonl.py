"""JSON Lines: plain, gzip or zstd. A position is a line number."""

import codecs
import gzip
import json
import sys
import zlib
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, BinaryIO, cast

import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.formats.fields import MAX_FIELDS, as_text, column_of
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

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Room for the largest text with every character written as an escape.
_MAX_LINE_BYTES = 4 * MAX_TEXT_BYTES
_USUAL_COMPRESSION = 3
_SURVEYED_LINES = 100
_DECODER = json.JSONDecoder(strict=False)

Record = dict[str, Any]


def _unpacked(file: BinaryIO, name: str) -> BinaryIO:
    if name.lower().endswith(".gz"):
        return cast(BinaryIO, gzip.GzipFile(fileobj=file))
    if name.lower().endswith((".zst", ".zstd")):
        # Large dumps are packed with `zstd --long=31`.
        return cast(BinaryIO, zstd.ZstdFile(file, options={zstd.DecompressionParameter.window_log_max: 31}))
    return file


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
    except EOFError:
        yield position, "truncated_file"
    except (gzip.BadGzipFile, zlib.error, zstd.ZstdError):
        yield position, "corrupt_file"


def _skip_line(stream: BinaryIO) -> int:
    skipped = 0
    while chunk := stream.readline(BATCH_BYTES):
        skipped += len(chunk)
        if chunk.endswith(b"\n"):
            break
    return skipped


def _parse(line: bytes | str) -> Record | str:
    """The record, or the reason why the line is not one."""
    if isinstance(line, str):
        return line
    try:
        record = _DECODER.decode(line.decode("utf-8-sig"))
        if b"\\ud" in line or b"\\uD" in line:
            json.dumps(record, ensure_ascii=False).encode()
    except UnicodeDecodeError:
        return "invalid_utf8"
    except UnicodeEncodeError:
        return "lone_surrogate"
    except RecursionError:
        return "too_deep"
    except ValueError:
        return "invalid_json"
    return record if isinstance(record, dict) else "not_an_object"


def _text_fault(text: Any) -> str | None:
    if not isinstance(text, str):
        return "missing_text" if text is None else "text_not_a_string"
    return "too_large" if 4 * len(text) > MAX_TEXT_BYTES and len(text.encode()) > MAX_TEXT_BYTES else None


def _table(file: str, records: list[Record], positions: list[int], layout: Layout) -> pa.Table:
    names = dict.fromkeys(name for record in records for name in record if name not in (layout.text, layout.id))
    if len(names) > MAX_FIELDS:
        raise UserError(f"The records of {file} have over {MAX_FIELDS} different keys. Nest the varying ones in one.")
    return pa.table(
        {
            "id": as_text(record.get(layout.id) if layout.id else None for record in records),
            "text": pa.array([record[layout.text] for record in records], pa.large_string()),
            "position": pa.array(positions, pa.int64()),
            **{FIELD + name: column_of([record.get(name) for record in records]) for name in names},
        }
    )


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    file.seek(extent.start)
    lines = _lines(_unpacked(file, name), extent)
    while True:
        batch, records, positions, size = Records(0), [], [], 0
        for position, line in lines:
            batch.read += 1
            record = _parse(line)
            if fault := record if isinstance(record, str) else _text_fault(record.get(layout.text)):
                batch.errors.append((position, fault))
            elif isinstance(record, dict):
                records.append(record)
                positions.append(position)
            size += len(line)
            if size >= BATCH_BYTES:
                break
        if not batch.read:
            return
        batch.table = _table(name, records, positions, layout)
        yield batch


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    stream = _unpacked(file, name)
    columns: dict[str, None] = {}
    for index, (_, line) in enumerate(islice(_lines(stream, Extent()), _SURVEYED_LINES)):
        if index == 0 and isinstance(line, bytes):
            if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise UserError(f"{name} is in UTF-16. Save it as UTF-8.")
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
    return Survey(layout, size if stream is file else size * _USUAL_COMPRESSION)


def _divide(file: BinaryIO, name: str, size: int, parts: int) -> list[Extent]:
    """Byte ranges of whole lines. Counting the lines costs one read, and gives every record its true line number."""
    if _unpacked(file, name) is not file:
        return [Extent()]
    marks, position = [(0, 1)], 1
    for part in range(1, parts):
        while (wanted := size * part // parts - file.tell()) > 0 and (chunk := file.read(min(wanted, BATCH_BYTES))):
            position += chunk.count(b"\n")
        position += _skip_line(file) > 0
        marks.append((file.tell(), position))
    return [Extent(start, stop, first) for (start, first), (stop, _) in pairwise([*marks, (size, 0)]) if start < stop]


READER = Reader(_survey, _divide, _read)
