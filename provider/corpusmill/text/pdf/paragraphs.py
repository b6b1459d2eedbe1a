"""Joins lines into paragraphs, and the words that a hyphen broke at a line's end."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from corpusmill.text.pdf.columns import Block
from corpusmill.text.pdf.fragments import Fragment, rows_of

_SOFT_HYPHEN = "\xad"
_BREAK = "\ufdd0"
"""A noncharacter, which stands where a word may have been broken until the whole text is known."""
_ENDS_IN_A_HYPHEN = re.compile(r"[^\W_][-‐\xad]$")
_ENDS_A_SENTENCE = re.compile(r"[.!?:。！？][\"'”’)\]]*$")
_ITEM = re.compile(r"[•◦▪‣●■*–-] |[•●]|\[\d+\] |\(?\d{1,2}[.)] ")
_NO_SPACES = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]")
_PREFIXES = ("well", "self", "cross", "half", "long", "short", "high", "low", "large", "small", "full")
"""In English, these mostly keep their hyphen."""
_ENDING = re.compile("ness|ing|ish|light|cut|itud|ened|ening|ages|comin|over|road|word|way|er")
_WORD = re.compile(rf"[\w{_BREAK}-]+")


@dataclass(frozen=True)
class _Line:
    text: str
    left: float
    right: float
    base: float
    size: float
    has_cells: bool


@dataclass(frozen=True)
class _Column:
    lines: list[_Line]
    right: float
    pitch: float
    """The usual distance between lines, in font sizes."""


def _line(row: list[Fragment]) -> _Line:
    main, text = max(row, key=lambda one: len(one.text)), row[0].text
    for before, one in pairwise(row):
        gap = (one.left - before.right) / main.size
        text += ("\t" if gap > 2 else " " if abs(gap) > 0.15 else "") + one.text
    return _Line(text, row[0].left, max(one.right for one in row), main.base, main.size, "\t" in text)


def _column(block: Block) -> _Column:
    lines = list(map(_line, rows_of(block)))
    pitches = [round((below.base - line.base) / line.size, 1) for line, below in pairwise(lines)]
    ends = sorted(line.right for line in lines)
    # A table or an overfull line may stand out beyond the text.
    return _Column(lines, ends[len(ends) * 9 // 10], min(max(median_low(pitches or [1.2]), 1.1), 2.4))


def _is_full(line: _Line, following: _Line, column: _Column) -> bool:
    """Whether it was broken for lack of room."""
    if line.has_cells or following.has_cells or line.right - line.left < 8 * line.size:
        return False
    word = 1 if _NO_SPACES.match(following.text) else len(following.text.partition(" ")[0]) + 3
    if line.right + word * (line.right - line.left) / len(line.text) > column.right:
        return True
    # An abstract or a quotation has narrower margins than its column.
    goes_on = following.text[0].islower() and not _ENDS_A_SENTENCE.search(line.text) and line.text.count(" ") > 6
    return goes_on or (abs(line.right - following.right) < 0.1 * line.size and line.text.count(" ") > 4)


def _joint(line: _Line, following: _Line, column: _Column, is_in_column: bool) -> str:
    is_alike = abs(line.size - following.size) < 0.12 * line.size
    if is_in_column:
        if not is_alike or following.base - line.base > (column.pitch + 0.3) * line.size:
            return "\n\n"
    elif not is_alike or (_ENDS_A_SENTENCE.search(line.text) and not following.text[0].islower()):
        return "\n\n"
    if _ENDS_IN_A_HYPHEN.search(line.text) and following.text[0].isalnum():
        return _BREAK
    is_indented = is_in_column and following.left > line.left + 0.6 * line.size
    if is_indented and _ENDS_A_SENTENCE.search(line.text) and not _ITEM.match(line.text):
        return "\n\n"
    if not _is_full(line, following, column) or _ITEM.match(following.text):
        return "\n" if is_in_column else "\n\n"
    if not is_in_column and len(column.lines) < 3 and not following.text[0].islower():
        return "\n\n"
    return "" if _NO_SPACES.match(line.text[-1]) and _NO_SPACES.match(following.text) else " "


def _mended(text: str) -> str:
    """A hyphen stays where it belongs to the word. The best evidence is how the document spells it elsewhere."""
    text = text.replace(_SOFT_HYPHEN + _BREAK, "").replace(_SOFT_HYPHEN, "").replace("‐" + _BREAK, "-" + _BREAK)
    whole = [word for word in _WORD.findall(text.lower()) if _BREAK not in word]
    words = Counter(part for word in whole for part in word.split("-"))
    compounds = Counter(pair for word in whole if "-" in word for pair in pairwise(word.split("-")))

    def mend(found: re.Match[str]) -> str:
        word, *rests = found[0].split("-" + _BREAK)
        for rest in rests:
            head, tail = word.rpartition("-")[2], rest.partition("-")[0]
            pair = head.lower(), tail.lower()
            if rest in ("and", "or") and not words["".join(pair)] and pair[0] in _PREFIXES:
                word, stays = f"{word}- ", False  # As in "short- and long-term".
            elif compounds[pair] or words["".join(pair)]:
                stays = compounds[pair] > words["".join(pair)]
            elif not (head.isalpha() and tail[:1].isalpha()) or (tail[0].isupper() and not head.isupper()):
                stays = True
            else:
                are_words = all(words[part] for part in pair)
                stays = are_words and (min(map(len, pair)) > 3 or "-" in word + rest)
                stays |= pair[0] in _PREFIXES and len(tail) > 3 and not _ENDING.match(tail)
            word += "-" * stays + rest
        return word

    return _WORD.sub(lambda found: mend(found) if _BREAK in found[0] else found[0], text).replace(_BREAK, "")


def flowed(blocks: list[Block]) -> str:
    placed = [(line, column) for column in map(_column, blocks) for line in column.lines]
    joints = (_joint(line, following, own, own is other) for (line, own), (following, other) in pairwise(placed))
    return _mended("".join(line.text + next(joints, "") for line, _ in placed))
