"""Narrows a span that is to be cut, so that no character or word is split and no two words are joined."""

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.characters import MARK, NEWLINE, PUNCTUATION, SPACE, UNSPACED, WORD_GAP, next_point
from corpusmill.text.kernels import kernel

_LOOSE = SPACE | UNSPACED | WORD_GAP
"""A text may be divided on either side of such a character."""


@kernel
def _kind(text: Array, at: int, classes: Array) -> int:
    """Of the character that starts here. A text's ends count as space."""
    if not 0 <= at < len(text):
        return SPACE
    point, _ = next_point(text, at)
    is_wide_punctuation = classes[point] & PUNCTUATION and (0x3000 < point < 0x3040 or 0xFF00 < point < 0xFF66)
    return WORD_GAP if is_wide_punctuation else int(classes[point])


@kernel
def _before(text: Array, at: int) -> int:
    at -= 1
    while at > 0 and text[at] & 0xC0 == 0x80:
        at -= 1
    return at


@kernel
def _after(text: Array, at: int) -> int:
    at += 1
    while at < len(text) and text[at] & 0xC0 == 0x80:
        at += 1
    return at


@kernel
def _is_edge(text: Array, at: int, classes: Array) -> bool:
    left, right = _kind(text, _before(text, at), classes), _kind(text, at, classes)
    return bool(left & SPACE or ((left | right) & _LOOSE and not right & MARK))


@kernel
def _narrowed(text: Array, low: int, high: int, classes: Array) -> tuple[int, int]:
    low, high = _after(text, low - 1), _before(text, high + 1) if high < len(text) else high
    start, end = low, high
    while start < end and (_kind(text, start, classes) & SPACE or not _is_edge(text, start, classes)):
        start = _after(text, start)
    while start < end and (_kind(text, _before(text, end), classes) & SPACE or not _is_edge(text, end, classes)):
        end = _before(text, end)
    # Between two words of a script with spaces, a character of one without has to stay, or they would become one.
    while start < end and not (
        (_kind(text, _before(text, start), classes) | _kind(text, end, classes)) & _LOOSE
        and _is_edge(text, start, classes)
    ):
        start = _after(text, start)
    if start >= end:
        return low, low

    left, right = start, end
    while left > 0 and _kind(text, _before(text, left), classes) & SPACE:
        left = _before(text, left)
    while right < len(text) and _kind(text, right, classes) & SPACE:
        right = _after(text, right)
    if left == 0 or right == len(text):
        return max(left, low), min(right, high)
    if left == start or right == end:
        return start, end
    # Of the two gaps that would meet, the one with more line breaks stays. Only repeated bytes ever go.
    more_on_the_left = (text[left:start] == NEWLINE).sum() - (text[end:right] == NEWLINE).sum()
    if more_on_the_left > 0 or (more_on_the_left == 0 and left < low):
        return start, min(right, high)
    return max(left, low), end


@kernel
def narrow_spans(data: Array, offsets: Array, rows: Array, starts: Array, ends: Array, classes: Array) -> Array:
    """A start and an end for each span, within its row's text. They are equal if nothing of it can be cut."""
    spans = np.empty((len(rows), 2), np.int64)
    for span, row in enumerate(rows):
        spans[span] = _narrowed(data[offsets[row] : offsets[row + 1]], starts[span], ends[span], classes)
    return spans
