"""A larger crawl that is made from the raw pages, in which no page is a copy of another."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

from fastwarc.warc import ArchiveIterator, WarcRecordType
from w3lib.encoding import html_to_unicode

from benchmarks.web.pages import WARC

_MARKUP = re.compile(
    r"""(<!--.*?-->|<(?:script|style)\b.*?</(?:script|style)\s*>|<(?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*>)""",
    re.DOTALL | re.IGNORECASE,
)
# By their number in the file. The shuffle changes too little of their main text, so their variants would be copies.
_LEFT_OUT = (72, 220, 285, 310)
_IDEOGRAPH = "\u3040-\u9fff"
_WORD = re.compile(rf"([{_IDEOGRAPH}]|[^\s{_IDEOGRAPH}]+)")


def _shuffled(text: str, random: Random) -> str:
    """Of four words or more, the first and the last stay, so that a sentence starts and ends as it did."""
    parts = _WORD.split(text)
    if len(parts) > 3:
        moved = slice(3, -3, 2) if len(parts) > 7 else slice(1, None, 2)
        parts[moved] = random.sample(parts[moved], len(parts[moved]))
    return "".join(parts)


def _with_words_shuffled(page: bytes, random: Random) -> bytes:
    """Within each run of text between two tags. The markup and the charset stay."""
    charset, html = html_to_unicode(None, page)
    parts = _MARKUP.split(html)
    parts[::2] = [_shuffled(text, random) for text in parts[::2]]
    return "".join(parts).encode(charset, "xmlcharrefreplace")


def _records(variant: int) -> Iterator[bytes]:
    random = Random(variant)
    with WARC.open("rb") as file:
        for number, record in enumerate(ArchiveIterator(file, WarcRecordType.response)):
            if number in _LEFT_OUT:
                continue
            body = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
            body += _with_words_shuffled(record.reader.read(), random)
            headers = dict(record.headers.items()) | {
                "WARC-Record-ID": f"<urn:shuffled:{variant}-{number}>",
                "Content-Length": str(len(body)),
            }
            lines = ["WARC/1.1", *(f"{name}: {value}" for name, value in headers.items() if "Digest" not in name)]
            yield "\r\n".join([*lines, "", ""]).encode() + body + b"\r\n\r\n"


def write_shuffled(folder: Path, variants: int) -> Path:
    """A file for each variant of all pages. Each record is a gzip member, as in Common Crawl."""
    for variant in range(variants):
        members = (gzip.compress(record, 6, mtime=0) for record in _records(variant))
        (folder / f"{variant:02}.warc.gz").write_bytes(b"".join(members))
    return folder
