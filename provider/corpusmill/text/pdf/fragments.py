"""A page's characters, joined into fragments: runs of words on one line, without a wide gap."""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pypdfium2.raw as raw

# Distances are in font sizes. LaTeX leaves just one between two columns.
_WIDE_GAP = 0.8
_SAME_LINE = 0.55
_LEAST_SIDEWAYS_TEXT = 200
_MOST_TEXT_ON_A_SCAN = 200
_LINE_END_HYPHENS = {2: "-", 0xFFFE: "-"}
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")
# TeX sets an accent as a character of its own, in front of its letter.
_ACCENTS = {"´": "\u0301", "¨": "\u0308", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "˚": "\u030a", "˘": "\u0306"}
_PICTURE_BULLET = re.compile("^[\x80-\x9f\uf000-\uf0ff](?= |$)")
_ACCENTED = re.compile(f"([{''.join(_ACCENTS)}])([A-Za-zı])")


@dataclass
class Fragment:
    """`left` is the side on which lines start, and `base` grows down the page, whichever way the text is turned."""

    text: str
    left: float
    right: float
    base: float
    size: float
    from_edge: float = 0
    """To the top or the bottom, as a share of the page."""

    @property
    def width(self) -> float:
        """In font sizes."""
        return (self.right - self.left) / self.size


def _spelt(text: str) -> str:
    def accented(found: re.Match[str]) -> str:
        composed = unicodedata.normalize("NFC", found[2].replace("ı", "i") + _ACCENTS[found[1]])
        return composed if len(composed) == 1 and found[2] != "s" else found[0]

    if text.isascii():
        return text
    # PDFium gives the halves of a surrogate pair one by one.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _PICTURE_BULLET.sub("•", text)
    return _ACCENTED.sub(accented, _PRESENTATION_FORMS.sub(lambda one: unicodedata.normalize("NFKC", one[0]), text))


def _turned(quarter: int, x: float, y: float) -> tuple[float, float]:
    return ((x, -y), (y, x), (-x, y), (-y, -x))[quarter]


def _by_direction(text_page: Any) -> dict[int, list[Fragment]]:
    """By the quarter turns of their text."""
    found: dict[int, list[Fragment]] = defaultdict(list)
    box, matrix, x, y = raw.FS_RECTF(), raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    last, space, quarter, size, previous_base = None, "", 0, 1.0, math.inf
    for index in range(raw.FPDFText_CountChars(text_page)):
        code = raw.FPDFText_GetUnicode(text_page, index)
        character = _LINE_END_HYPHENS.get(code) or (chr(code) if 0 < code < 0x110000 else "\ufffd")
        if character.isspace():
            space = " " if character not in "\r\n" else space
            continue
        raw.FPDFText_GetLooseCharBox(text_page, index, box)
        raw.FPDFText_GetCharOrigin(text_page, index, x, y)
        # Asking for every character's font would double the time, and it seldom changes within a line.
        if _turned(quarter, x.value, y.value)[1] != previous_base or (last and len(last.text) < 3):
            raw.FPDFText_GetMatrix(text_page, index, matrix)
            size = abs(raw.FPDFText_GetFontSize(text_page, index)) * math.hypot(matrix.c, matrix.d)
            # A Type 3 font keeps its scale to itself.
            size = size if 2 < size < 1000 else max(2, min(abs(box.top - box.bottom), 1000))
            turns = (
                round(math.atan2(matrix.b, matrix.a) / (math.pi / 2) if math.isfinite(matrix.a + matrix.b) else 0) % 4
            )
            last, quarter = last if turns == quarter else None, turns
        base = _turned(quarter, x.value, y.value)[1]
        left, right = sorted((_turned(quarter, box.left, box.top)[0], _turned(quarter, box.right, box.bottom)[0]))
        if not math.isfinite(base + left + right):
            continue
        scale = max(size, last.size) if last else size
        gap = max(left - last.right, last.left - right) if last else math.inf
        if last and abs(base - last.base) < _SAME_LINE * scale and gap < _WIDE_GAP * scale:
            # Or 10² would read as 102.
            is_raised = size < 0.9 * last.size and base < last.base - 0.2 * last.size and base != previous_base
            is_exponent = is_raised and last.text[-1].isalnum() and (character.isdigit() or character in "-−")
            is_apart = space or gap > 0.2 * scale
            last.text += ("^" if is_exponent and gap < 0.2 * scale else " " if is_apart else "") + character
            last.left, last.right = min(last.left, left), max(last.right, right)
            # A bullet or a footnote's mark does not give its line's size.
            if len(last.text) < 6 and (size > last.size or not last.text[0].isalnum()):
                last.base, last.size = base, size
        else:
            found[quarter].append(last := Fragment(character, left, right, base, size))
        space, previous_base = "", base
    return found


def characters_in(fragments: Iterable[Fragment]) -> int:
    return sum(len(fragment.text) for fragment in fragments)


def fragments_of(page: Any) -> list[list[Fragment]]:
    """A list for each direction, the main one first. A few sideways words are a stamp or an axis, and are left out."""
    with closing(page.get_textpage()) as text_page:
        found = _by_direction(text_page.raw)
    left, bottom, right, top = page.get_bbox()
    for quarter, fragments in found.items():
        first, last = sorted((_turned(quarter, left, top)[1], _turned(quarter, right, bottom)[1]))
        for one in fragments:
            one.from_edge = min(one.base - first, last - one.base) / max(last - first, 1)
    main, *others = sorted(found.values(), key=characters_in, reverse=True) or [[]]
    directions = [main, *(one for one in others if characters_in(one) >= _LEAST_SIDEWAYS_TEXT)]
    for fragments in directions:
        is_mirrored = 2 * sum(len(_RIGHT_TO_LEFT.findall(one.text)) for one in fragments) > characters_in(fragments)
        for one in fragments:
            one.text = _spelt(one.text)
            one.left, one.right = (-one.right, -one.left) if is_mirrored else (one.left, one.right)
    return directions


def is_scanned(page: Any, directions: list[list[Fragment]]) -> bool:
    """A scanner's program may stamp a few words on the picture of a page."""
    if (characters := characters_in(directions[0])) > _MOST_TEXT_ON_A_SCAN:
        return False
    if not characters:
        # Its letters may also be drawn as shapes.
        return bool(raw.FPDFPage_CountObjects(page.raw) > 0)
    bounds = [image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > 0.6 * page.get_width() * page.get_height())


def rows_of(fragments: Iterable[Fragment]) -> list[list[Fragment]]:
    """Those that share a line, from the top, each in the order of reading."""
    rows: list[list[Fragment]] = []
    widest = None
    for one in sorted(fragments, key=lambda one: one.base):
        if widest and one.base - widest.base < _SAME_LINE * max(min(one.size, widest.size), 0.7 * widest.size):
            rows[-1].append(one)
            widest = max(widest, one, key=lambda one: len(one.text))
        else:
            rows.append([widest := one])
    return [sorted(row, key=lambda one: one.left) for row in rows]
