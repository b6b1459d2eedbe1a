"""A web page's characters and its main text."""

from corpusmill.formats.records import Layout
from corpusmill.formats.rows import Record


def _is_utf8_but_for_stray_bytes(page: bytes) -> bool:
    text = page.decode(errors="replace")
    strays = text.count("\ufffd")
    return strays <= 1 or 3 * strays <= len(text) - len(text.encode("ascii", "ignore"))


def decode(page: bytes, content_type: str | None = None) -> str:
    """As a browser does: by a byte-order mark, the HTTP header, the page's own tag, or else a guess."""
    from w3lib import encoding

    # One stray byte would make the guess a legacy charset, and garble every other letter that is not ASCII.
    is_declared = encoding.http_content_type_encoding(content_type) or encoding.html_body_declared_encoding(page)
    if not is_declared and _is_utf8_but_for_stray_bytes(page):
        content_type = "charset=utf-8"
    return encoding.html_to_unicode(content_type, page)[1]


def main_text(page: str, layout: Layout) -> Record | str:
    """`text` and the page's fields, or the reason why it has none."""
    from corpusmill.text.web.extraction import extract

    return extract(page, layout.extractor, layout.markdown)
