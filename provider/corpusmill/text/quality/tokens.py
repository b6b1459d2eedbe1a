"""Words and punctuation marks, split closely enough to blank spaCy that published thresholds keep their meaning."""

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.characters import (
    ABUGIDA,
    DETACHED,
    DIGIT,
    ELLIPSIS,
    IDEOGRAPH,
    LETTER,
    PERIOD,
    PUNCTUATION,
    SPACE,
    UNSPACED,
    UPPER,
    WORD_GAP,
    WORDLIKE,
    has_at,
    phrases,
)
from corpusmill.text.kernels import kernel

_HYPHEN, _COMMA, _SLASH, _COLON, _PLUS, _PERCENT, _DOLLAR, _EQUALS, _AT = map(ord, "-,/:+%$=@")
_LESS, _GREATER, _STAR, _CARET, _TILDE, _EN_DASH, _EM_DASH, _APOSTROPHE, _CURLY_APOSTROPHE = map(ord, "<>*^~–—'’")
_N, _T = map(ord, "nt")
_CLITICS = phrases("s", "d", "m", "re", "ve", "ll")
_ABBREVIATIONS = phrases("Mr.", "Mrs.", "Ms.", "Dr.", "St.", "Inc.", "Ltd.", "Co.", "Corp.", "Jr.", "vs.", "Prof.")


@kernel
def which_of(points: Array, start: int, end: int, words: Array) -> int:
    """The row of `words` that is spelt exactly like this token, or -1."""
    length, width = end - start, words.shape[1]
    if length <= width:
        for row in range(len(words)):
            fits = (
                words[row, 0] == points[start]
                and words[row, length - 1]
                and (length == width or not words[row, length])
            )
            if fits and has_at(points, start, end, words[row]):
                return row
    return -1


@kernel
def _prefix_length(points: Array, kinds: Array, start: int, end: int) -> int:
    first = points[start]
    if kinds[start] & DETACHED or first in (_PERCENT, _DOLLAR, _EQUALS):
        return 1
    if first == _PLUS and not kinds[start + 1] & DIGIT:
        return 1
    dots = 0
    while start + dots < end and points[start + dots] == PERIOD:
        dots += 1
    return dots if dots > 1 else 0


@kernel
def _suffix_length(points: Array, kinds: Array, start: int, end: int) -> int:
    last, before = points[end - 1], kinds[end - 2]
    if kinds[end - 1] & DETACHED or (before & DIGIT and last in (_PERCENT, _DOLLAR, _PLUS)):
        return 1
    if last == PERIOD:
        dots = 1
        while dots < end - start and points[end - 1 - dots] == PERIOD:
            dots += 1
        initial = before & LETTER and (end - start == 2 or points[end - 3] == PERIOD)
        return 0 if initial or which_of(points, start, end, _ABBREVIATIONS) >= 0 else dots
    for length in (2, 3):
        if end - start > length and points[end - length] in (_APOSTROPHE, _CURLY_APOSTROPHE):
            if length == 2 and last == _T and points[end - 3] == _N and end - start > 3:
                return 3
            if which_of(points, end - length + 1, end, _CLITICS) >= 0:
                return length
    return 0


@kernel
def _is_address(points: Array, kinds: Array, start: int, end: int) -> bool:
    """A URL, an e-mail address or a host name, which stays whole."""
    for at in range(start + 1, end - 2):
        point = points[at]
        if point == _AT or (point == _COLON and points[at + 1] == _SLASH and points[at + 2] == _SLASH):
            return True
        if point == PERIOD and kinds[at + 1] & (LETTER | UPPER) == LETTER and kinds[at + 2] & LETTER:
            return True
        if point in (_SLASH, _EQUALS):
            break
    return False


@kernel
def _infix_length(points: Array, kinds: Array, at: int, end: int) -> int:
    point, before = points[at], kinds[at - 1]
    if point == ELLIPSIS or kinds[at] & (DETACHED | PUNCTUATION) == DETACHED:
        return 1
    length = 1
    while at + length < end and points[at + length] == point and point in (PERIOD, _HYPHEN):
        length += 1
    if point == PERIOD and length > 1:
        return length
    if at + length == end:
        return 0
    after = kinds[at + length]
    if point == PERIOD:
        return 1 if before & (LETTER | UPPER) == LETTER and after & UPPER else 0
    if before & DIGIT and after & DIGIT and point in (_HYPHEN, _PLUS, _STAR, _CARET):
        return length
    joins = point in (_HYPHEN, _EN_DASH, _EM_DASH, _TILDE, _SLASH, _COLON, _LESS, _GREATER, _EQUALS)
    if after & LETTER and (before & WORDLIKE if joins else before & LETTER and point == _COMMA):
        return length
    return 0


@kernel
def _mark_boundaries(points: Array, kinds: Array, start: int, end: int, begins: Array) -> None:
    """Mark where tokens begin within one run of characters that holds no space."""
    while end - start > 1:
        length = _prefix_length(points, kinds, start, end)
        if length == 0 or length == end - start:
            break
        start += length
        begins[start] = True
    while end - start > 1:
        length = _suffix_length(points, kinds, start, end)
        if length == 0 or length == end - start:
            break
        end -= length
        begins[end] = True
    only_dots = end - start > 1 and _prefix_length(points, kinds, start, end) == end - start
    if only_dots or _is_address(points, kinds, start, end):
        return
    at = start + 1
    while at < end:
        length = 0 if kinds[at] & WORDLIKE else _infix_length(points, kinds, at, end)
        if length:
            begins[at] = begins[at + length] = True
        at += max(length, 1)


@kernel
def split_tokens(points: Array, kinds: Array) -> tuple[Array, Array]:
    """Where each token starts and ends. In a script without spaces, each character is one."""
    size = len(points)
    starts = np.empty(size, np.int32)
    ends = np.empty(size, np.int32)
    begins = np.zeros(size + 1, np.bool_)
    count = at = 0
    while at < size:
        start = at
        at += 1
        if kinds[start] & (SPACE | WORD_GAP):
            continue
        plain = kinds[start] & WORDLIKE != 0
        while at < size and not kinds[start] & UNSPACED and not kinds[at] & (SPACE | WORD_GAP | UNSPACED):
            plain &= kinds[at] & WORDLIKE != 0
            at += 1
        if not plain:
            _mark_boundaries(points, kinds, start, at, begins)
            for inner in range(start + 1, at):
                if begins[inner]:
                    starts[count], ends[count] = start, inner
                    count += 1
                    start = inner
        starts[count], ends[count] = start, at
        count += 1
    return starts[:count], ends[:count]


@kernel
def word_share(kind: int) -> float:
    """How much of a word a token that starts with this class is, so that one threshold serves every script."""
    return 0.5 if kind & IDEOGRAPH else 0.25 if kind & ABUGIDA else 1.0


@kernel
def count_tokens(kinds: Array, starts: Array) -> float:
    total = 0.0
    for start in starts:
        total += word_share(kinds[start])
    return total
