"""Web archives: WARC and WET. A position is a record's number in its file, from 1, with records of every type."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from corpusmill.formats import html
from corpusmill.formats.documents import MAX_FILE_BYTES, plain_text, with_plain_newlines
from corpusmill.formats.http_body import decoded
from corpusmill.formats.records import Extent, Layout, NoDocument, Reader, Records, Survey, extents_at
from corpusmill.formats.rows import Record, Row, batched
from corpusmill.formats.streams import DAMAGE, Window, damage_reason, is_gzip, is_packed, unpacked, unpacked_size

if TYPE_CHECKING:
    from fastwarc.warc import WarcRecord

_ABOUT_THE_CRAWL = ("warcinfo", "request", "metadata")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_MAX_HEADER_BYTES = 1 << 20


class _Feed:
    """What FastWARC reads. It would unpack gzip itself, but takes a file that was cut short for a whole one."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = cast(io.BufferedIOBase, stream)
        self.tell, self.seek = stream.tell, stream.seek
        self.ended = False

    def read(self, size: int = -1) -> bytes:
        # `read` would lose what it had gathered when it meets a cut.
        content = self._stream.read1(size)
        self.ended = not content
        return content

    def close(self) -> None:
        """The stream is the caller's to close."""


class _EndsEarlyError(EOFError):
    """A record's length may be wrong, and then it has taken in all the records after it."""

    def __init__(self, size: int) -> None:
        self.size = size


def _records(source: Any, unpack: bool = False) -> Iterator["WarcRecord"]:
    from fastwarc.warc import ArchiveIterator

    return iter(ArchiveIterator(source, parse_http=False, stream_detect=unpack, max_header_len=_MAX_HEADER_BYTES))


def _url(record: "WarcRecord") -> str:
    return (record.headers.get("WARC-Target-URI") or "").removeprefix("<").removesuffix(">")


def _fields(record: "WarcRecord") -> Record:
    headers = record.headers
    others = {name: ", ".join(headers.get_multiple(name)) for name in headers.keys()}  # noqa: SIM118 (not a mapping)
    return {
        "id": record.record_id,
        "url": _url(record) or None,
        "date": headers.get("WARC-Date"),
        "warc_headers": json.dumps(others, ensure_ascii=False),
    }


def _media_type(record: "WarcRecord") -> tuple[str, str | None]:
    """And its charset. A crawler that looked at the content knows its type better than the server does."""
    declared = ((record.http_headers if record.is_http else record.headers).get("Content-Type") or "").lower()
    identified = record.is_http and record.headers.get("WARC-Identified-Payload-Type")
    charset = re.search(r"charset\s*=\s*[\"']?([\w.:-]+)", declared, re.ASCII)
    return re.split("[;,]", identified or declared)[0].strip(), charset[1] if charset else None


def _why_no_document(record: "WarcRecord", kind: str) -> str | None:
    if kind == "revisit":
        return "revisit"
    if record.is_http and record.http_headers.status_code not in (200, 203):
        return "http_status"
    return None if _media_type(record)[0] in (*_HTML_TYPES, "text/plain") else "not_text"


def _document(record: "WarcRecord", kind: str, body: bytes, layout: Layout) -> Record | str:
    names = ("Content-Encoding", "Transfer-Encoding") if record.is_http else ()
    codings = ",".join(coding for name in names for coding in record.http_headers.get_multiple(name))
    content = decoded(body, codings, "WARC-Truncated" in record.headers)
    if isinstance(content, str):
        return content
    media_type, charset = _media_type(record)
    if kind == "conversion" and media_type == "text/plain" and not charset:
        return plain_text(content)
    # As in a browser: many pages have a stray byte, or were cut inside a character.
    text = html.decode(content, charset and f"charset={charset}")
    return html.main_text(text, layout) if media_type in _HTML_TYPES else {"text": with_plain_newlines(text)}


def _parse(record: "WarcRecord", layout: Layout) -> Record | NoDocument | str | None:
    """Reads the record to its end. None for one that tells of the crawl and holds nothing that was fetched."""
    kind = (record.headers.get("WARC-Type") or "").lower()
    verdict: NoDocument | str | None = None
    # Wget stores its own log as a resource.
    is_fetched = kind not in _ABOUT_THE_CRAWL and not _url(record).startswith("metadata:")
    if is_fetched:
        try:
            record.parse_http("none", _MAX_HEADER_BYTES, quirks_mode=True)
            reason = _why_no_document(record, kind)
            verdict = NoDocument(record.record_id, reason) if reason else None
        except DAMAGE:
            raise
        except OSError:
            return "invalid_http"
    body = record.reader.read(min(record.content_length, MAX_FILE_BYTES + 1)) if is_fetched and not verdict else b""
    if (found := len(body) + record.consume()) < record.content_length:
        raise _EndsEarlyError(found)
    if verdict or not is_fetched:
        return verdict
    document = _document(record, kind, body, layout)
    return document if isinstance(document, str) else _fields(record) | document


def _size(record: "WarcRecord", found: Record | NoDocument | str) -> int:
    """A body that was stored compressed takes more than its length once it is read."""
    held = sum(len(value or "") for value in found.values()) if isinstance(found, dict) else 0
    return max(held, record.content_length)


def _rows(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Row]:
    feed = _Feed(unpacked(cast(BinaryIO, Window(file, extent.start, extent.stop)), name))
    position = extent.first_position
    try:
        for record in _records(feed):
            # FastWARC takes the start of a header for the whole, and a missing length for 0.
            if feed.ended or "Content-Length" not in record.headers:
                raise OSError
            if found := _parse(record, layout):
                yield position, found, _size(record, found)
            position += 1
    except DAMAGE as error:
        yield position, damage_reason(error), error.size if isinstance(error, _EndsEarlyError) else 0
    except OSError:
        yield position, "truncated_file" if feed.ended and position > 1 else "corrupt_file", 0


def _read(file: BinaryIO, name: str, layout: Layout, extent: Extent) -> Iterator[Records]:
    return batched(name, _rows(file, name, layout, extent), layout)


def _survey(file: BinaryIO, name: str, size: int, text: str | None, id: str | None) -> Survey:
    return Survey(Layout("text", "url" if id == "url" else "id"), unpacked_size(name, size))


def _divide(file: BinaryIO, name: str, size: int, layout: Layout, parts: int) -> list[Extent]:
    """Byte ranges of whole records, if they are plain or each is a gzip member. Numbering them costs one read."""
    if is_packed(name) and not is_gzip(name):
        return [Extent()]
    firsts: dict[int, tuple[int, int, str | None]] = {}
    with suppress(OSError):
        for position, record in enumerate(_records(Window(file), unpack=True), 1):
            firsts.setdefault(record.stream_pos * parts // size, (record.stream_pos, position, record.record_id))

    def starts_at(offset: int, id: str | None) -> bool:
        """A record inside a member is given some offset too."""
        with suppress(OSError, StopIteration, *DAMAGE):
            return next(_records(_Feed(unpacked(cast(BinaryIO, Window(file, offset)), name)))).record_id == id
        return False

    marks = [(offset / size, offset, position) for offset, position, id in firsts.values() if starts_at(offset, id)]
    return extents_at(marks, parts)


READER = Reader(_survey, _divide, _read)
