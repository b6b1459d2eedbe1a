"""A web page's main text, by Resiliparse."""

import re
from collections import defaultdict

from corpusmill.formats.rows import Record

MAX_DEPTH = 4096

# Resiliparse cannot be interrupted, and is quadratic in several things. So a page's cost is reckoned first, in steps
# of about 0.2 µs. A clock would not give the same result twice.
_MAX_STEPS = 30_000_000
_STEPS_PER_ELEMENT = 30
_BYTES_PER_STEP = 64

_MARKUP = re.compile(
    r"""<(?:!--.*?(?:--!?>|\Z)
    |(script|style|textarea|title)[\s>].*?(?:</\1|\Z)
    |(/?)([a-z][^\s/>]*+)((?:[^>=]++|=\s*+"[^"]*+"|=\s*+'[^']*+'|=)*+))""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|\S*+))?""")
# These need no end tag. A comment or a script is matched whole, and has no name.
_UNNESTED = frozenset(
    "area base br col embed hr img input link meta param source track wbr "  # noqa: SIM905
    "body caption colgroup dd dt head html li optgroup option p rp rt tbody td tfoot th thead tr".split()
) | {""}
# One of these that is left open is made again in every later paragraph.
_FORMATTING = frozenset("b big code em font i nobr s small strike strong tt u".split())  # noqa: SIM905


def _excess(page: str) -> str | None:
    """Which limit the tags break. An end tag is taken to close only an element of its own name."""
    opened: dict[str, list[str]] = defaultdict(list)
    formats: dict[str, int] = {}
    depth = blocks = steps = options = at = 0
    for match in _MARKUP.finditer(page):
        _, closes, name, attributes = match.groups("")
        start, end = match.span()
        steps += blocks * ((start - at) // _BYTES_PER_STEP)
        name, at = name.lower(), end
        if closes:
            if opened.get(name):
                depth -= 1
                if not (tag := opened[name].pop()):
                    blocks -= 1
                elif left := formats.pop(tag) - 1:
                    formats[tag] = left
                continue
        elif name in _FORMATTING:
            depth += 1
            opened[name].append(tag := name + attributes)
            formats[tag] = formats.get(tag, 0) + 1
        elif name == "option":
            steps += (options := options + 1) // 6
        # A link closes the one before it, and `<path/>` closes itself.
        elif not (name in _UNNESTED or (name == "a" and opened[name]) or (attributes[-1:] == "/" and opened["svg"])):
            depth, blocks, options = depth + 1, blocks + 1, 0 if name == "select" else options
            opened[name].append("")
        steps += (_STEPS_PER_ELEMENT + blocks + len(formats)) * (1 + len(formats))
        if len(attributes) > 1000:
            steps += _ATTRIBUTE.subn("", attributes)[1] ** 2 // 16
        if depth > MAX_DEPTH or steps > _MAX_STEPS:
            return "too_deep" if depth > MAX_DEPTH else "too_complex"
    return "too_complex" if steps + blocks * ((len(page) - at) // _BYTES_PER_STEP) > _MAX_STEPS else None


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


def main_text(page: str) -> Record | str:
    """`text` and `title`, or the reason why the page has none."""
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.html import HTMLTree

    if reason := _excess(page):
        return reason
    tree = HTMLTree.parse(page)
    # The parser ignores end tags that are out of place, so the tree can be deeper than its tags look.
    size = page.count("<") - page.count("</") + len(page) // _BYTES_PER_STEP
    depth = min(MAX_DEPTH, 2 * _MAX_STEPS // max(size, 1))
    if size > MAX_DEPTH and tree.body and tree.body.query_selector(">".join("*" * (depth + 3))):
        return "too_deep" if depth == MAX_DEPTH else "too_complex"
    return {"text": extract_plain_text(tree, main_content=True), "title": tree.title or None}
