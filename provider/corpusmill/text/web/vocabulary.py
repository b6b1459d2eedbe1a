"""What HTML's tags and attributes mean for extraction, as a table that kernels can look names up in."""

from functools import cache

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import HASH_SEED, extend_hash, find_slot, kernel, table_size

# These hold for an element and all that is in it.
LINK = 1 << 0
BOLD = 1 << 1
ITALIC = 1 << 2
PREFORMATTED = 1 << 3
CODE = 1 << 4
ARTICLE = 1 << 5
MAIN = 1 << 6
NAVIGATION = 1 << 7
ASIDE = 1 << 8
FOOTER = 1 << 9
HEADER = 1 << 10
FORM = 1 << 11
FIGURE = 1 << 12
QUOTE = 1 << 13
LIST = 1 << 14
TABLE = 1 << 15
CONTROL = 1 << 16
HIDDEN = 1 << 17
"""A block that the page hides. A script may yet show it, so the model decides."""
UNSEEN = 1 << 18
"""Words within a line that the page hides."""
LEFT_OUT = 1 << 19
NOSCRIPT = 1 << 20
FORMULA = 1 << 21
INHERITED = (1 << 22) - 1

# These hold for the element alone.
BLOCK = 1 << 22
VOID = 1 << 23
HAS_CLASS = 1 << 24
UNNESTED = 1 << 25
"""Needs no end tag."""
FORMATTING = 1 << 26
"""If it is left open, the parser makes it again in every later paragraph."""
RAW_TEXT = 1 << 27
"""Holds no tags, and nothing that is read."""
RAW_LISTING = 1 << 28

# A kind is a number, in the bits above the flags.
KIND_SHIFT = 32
OTHER, PARAGRAPH, H1, H2, H3, H4, H5, H6, ITEM, CELL, HEAD_CELL, PRE, CAPTION, DEFINITION, TERM, BLOCKQUOTE = range(16)
ROW, WHOLE_TABLE, BULLETS, NUMBERS, SECTION, BREAK, IMAGE, ANCHOR, BODY, OPTION, SELECT, SVG = range(16, 28)
SUPERSCRIPT, SUBSCRIPT, STRUCK, INLINE_CODE, SCRIPT, GUTTER, NOTE = range(28, 35)
CLASS, ID, ROLE, STYLE, HIDDEN_ATTRIBUTE, HREF = range(35, 41)

_OPEN, _SLASH = b"</"
# So few that a byte can count them, which lets the processor take 32 at a time.
_BYTES_AT_ONCE = 128
_VOID = "area base br col embed hr img input link meta param source track wbr basefont bgsound frame keygen"
_FLAGS = {
    BLOCK: "address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol p pre search "
    "section summary table tbody td tfoot th thead tr ul",
    VOID: _VOID,
    UNNESTED: f"{_VOID} body caption colgroup dd dt head html li optgroup option p rp rt tbody td tfoot th thead tr",
    FORMATTING: "b big code em font i nobr s small strike strong tt u",
    RAW_TEXT: "iframe noembed noframes script style textarea title",
    RAW_LISTING: "plaintext xmp",
    NOSCRIPT: "noscript",
    FORMULA: "math mjx-container class=katex class=latex class=tex class=math "
    "class=emoji class=wp-smiley class=mwe-math-element",
    BOLD: "b strong",
    ITALIC: "em i",
    PREFORMATTED: "listing pre style=white-space:pre",
    CODE: "code kbd samp tt",
    ARTICLE: "article",
    MAIN: "main role=main",
    NAVIGATION: "nav role=navigation role=menu role=menubar role=search",
    ASIDE: "aside dialog role=complementary role=dialog role=alertdialog",
    FOOTER: "footer role=contentinfo",
    HEADER: "header role=banner",
    FORM: "form",
    FIGURE: "figure figcaption",
    QUOTE: "blockquote",
    LIST: "ol ul dl",
    TABLE: "table",
    CONTROL: "button label role=button",
    LEFT_OUT: "audio canvas datalist del rp rt select svg template video "
    "class=linenos class=lineno class=headerlink class=mw-editsection",
    UNSEEN: "class=sr-only class=visually-hidden class=visuallyhidden class=screen-reader-text class=material-icons "
    "style=display:none style=visibility:hidden",
}
_KINDS = {
    PARAGRAPH: "p",
    **{H1 + level: f"h{level + 1}" for level in range(6)},
    ITEM: "li",
    CELL: "td",
    HEAD_CELL: "th",
    PRE: "listing pre",
    CAPTION: "caption figcaption",
    DEFINITION: "dd",
    TERM: "dt summary",
    BLOCKQUOTE: "blockquote",
    ROW: "tr",
    WHOLE_TABLE: "table",
    BULLETS: "dir menu ul",
    NUMBERS: "ol",
    SECTION: "section class=section",
    BREAK: "br",
    IMAGE: "img",
    ANCHOR: "a",
    BODY: "body",
    OPTION: "option",
    SELECT: "select",
    SVG: "svg",
    SUPERSCRIPT: "sup",
    SUBSCRIPT: "sub",
    STRUCK: "s strike style=text-decoration:line-through",
    INLINE_CODE: "code kbd samp tt",
    SCRIPT: "script",
    GUTTER: "class=gutter",
    NOTE: "class=admonition class=callout class=note class=footnote class=warning role=note",
    CLASS: "class",
    ID: "id itemprop",
    ROLE: "role",
    STYLE: "style",
    HIDDEN_ATTRIBUTE: "hidden",
    HREF: "href",
}


@kernel
def hash_name(data: Array, start: int, end: int, state: np.uint64) -> np.uint64:
    """Without regard to case or spaces."""
    for at in range(start, end):
        byte = data[at]
        if byte > 32:
            state = extend_hash(state, byte | 32 if 65 <= byte <= 90 else byte)
    return state


def as_array(text: str) -> Array:
    return np.frombuffer(text.encode(errors="replace"), np.uint8)


@kernel
def count_tags(data: Array) -> tuple[int, int]:
    """At most, and at most how many of them are no end tags."""
    tags = end_tags = 0
    for start in range(0, len(data) - 1, _BYTES_AT_ONCE):
        part = data[start : start + _BYTES_AT_ONCE + 1]
        own = own_end_tags = np.uint8(0)
        for at in range(len(part) - 1):
            own = np.uint8(own + (part[at] == _OPEN))
            own_end_tags = np.uint8(own_end_tags + ((part[at] == _OPEN) & (part[at + 1] == _SLASH)))
        tags, end_tags = tags + int(np.int64(own)), end_tags + int(np.int64(own_end_tags))
    return tags + (len(data) > 0 and data[-1] == _OPEN), tags - end_tags


@kernel
def _index(keys: Array) -> Array:
    table = np.zeros(table_size(2 * len(keys)), np.int32)
    for index in range(len(keys)):
        table[find_slot(table, keys, keys[index])] = index + 1
    return table


@cache
def vocabulary() -> tuple[Array, Array, Array]:
    """For `meaning`."""
    meanings: dict[str, int] = {}
    for value, names in (*_FLAGS.items(), *((kind << KIND_SHIFT, names) for kind, names in _KINDS.items())):
        for name in names.split():
            meanings[name] = meanings.get(name, 0) | value
    keys = np.array([hash_name(as_array(name), 0, len(name), HASH_SEED) for name in meanings], np.uint64)
    return _index(keys), keys, np.array([0, *meanings.values()], np.int64)


@kernel
def meaning(words: tuple[Array, Array, Array], key: np.uint64) -> int:
    """The flags and the kind of a tag, an attribute, or `attribute=value`. It is 0 for an unknown one."""
    table, keys, meanings = words
    return int(np.int64(meanings[table[find_slot(table, keys, key)]]))
