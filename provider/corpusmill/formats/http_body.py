"""The content of a recorded HTTP response."""

import io
import re
import zlib
from typing import TYPE_CHECKING

from corpusmill.formats.documents import MAX_FILE_BYTES

if TYPE_CHECKING:
    from fastwarc.stream_io import WarcReader


def _drain(reader: "WarcReader", is_cut: bool) -> bytes:
    content = bytearray()
    try:
        while len(content) <= MAX_FILE_BYTES and (more := reader.read(1 << 12 if is_cut else 1 << 16)):
            content += more
    except OSError:
        if not (is_cut and content):
            raise
    return bytes(content)


def _undo(coding: str, body: bytes, is_cut: bool) -> bytes:
    """Crawlers that store a decoded body often keep its headers, so a coding counts only if the body starts like it."""
    from fastwarc.stream_io import BrotliReader, ChunkedReader, ZstdReader

    if coding == "chunked" and re.match(rb"[0-9a-fA-F]{1,16}[ \t]*(;[^\r\n]*)?\r\n", body):
        return _drain(ChunkedReader(io.BytesIO(body)), is_cut)
    if coding == "zstd" and body.startswith(b"\x28\xb5\x2f\xfd"):
        return _drain(ZstdReader(io.BytesIO(body)), is_cut)
    is_markup = re.match(rb"(\xef\xbb\xbf)?\s*<[!?a-zA-Z]", body)
    if coding == "br" and not is_markup:
        return _drain(BrotliReader(io.BytesIO(body)), is_cut)
    if (coding in ("gzip", "x-gzip") and body.startswith(b"\x1f\x8b")) or (coding == "deflate" and not is_markup):
        # Servers send `deflate` both with zlib's header and without.
        has_header = coding != "deflate" or (body[0] & 15 == 8 and int.from_bytes(body[:2]) % 31 == 0)
        inflater = zlib.decompressobj(32 + zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        content = inflater.decompress(body, MAX_FILE_BYTES + 1)
        if not (inflater.eof or is_cut or len(content) > MAX_FILE_BYTES):
            raise zlib.error
        return content
    return body


def decoded(body: bytes, codings: str, is_cut: bool) -> bytes | str:
    """The content, or the reason why there is none. `is_cut` says that the crawler kept only the body's start."""
    try:
        for coding in reversed(re.findall(r"[\w-]+", codings.lower())[-4:]):
            if 0 < len(body) <= MAX_FILE_BYTES:
                body = _undo(coding, body, is_cut)
    except (OSError, zlib.error):
        return "invalid_http"
    return body if len(body) <= MAX_FILE_BYTES else "too_large"
