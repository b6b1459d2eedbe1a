"""C4's line rules: which characters of a document stay, and the signals of what stays."""

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.characters import (
    DIGIT,
    PUNCTUATION,
    SPACE,
    TERMINAL,
    UNSPACED,
    WORD_GAP,
    ends_in_dots,
    has_at,
    phrases,
    strip,
)
from corpusmill.text.kernels import kernel
from corpusmill.text.quality.tokens import word_share

_LONGEST_WORD = 1000
_FEWEST_WORDS = 3
_OPEN, _CLOSE, _BRACE, _QUOTE, _APOSTROPHE = map(ord, "[]{\"'")
_CITATIONS = phrases("[edit]", "[citation needed]")
_PHRASES = phrases(
    "lorem ipsum",
    "javascript",
    *("terms of use", "privacy policy", "cookie policy", "uses cookies", "use of cookies", "use cookies"),
)
_LOREM_IPSUM, _JAVASCRIPT, _FIRST_POLICY = 1, 2, 4
_OPENS_A_PHRASE = np.zeros((128, 128), np.bool_)
_OPENS_A_PHRASE[_PHRASES[:, 0], _PHRASES[:, 1]] = True
# Every phrase holds one of these, and few other lines do.
_TELLTALES = np.array([int.from_bytes(letters) for letters in (b"orem", b"java", b"erms", b"vacy", b"cook")])


@kernel
def _has_enough_plain_words(kinds: Array, start: int, end: int) -> bool:
    words, length = 0.0, 0
    for at in range(start, end):
        if kinds[at] & UNSPACED:
            words += word_share(kinds[at])
        length = 0 if kinds[at] & (SPACE | WORD_GAP | UNSPACED) else length + 1
        words += length == 1
        if length > _LONGEST_WORD:
            return False
        if words >= _FEWEST_WORDS and length + end - at <= _LONGEST_WORD:
            return True
    return words >= _FEWEST_WORDS


@kernel
def _citation_length(points: Array, kinds: Array, at: int, end: int) -> int:
    close = at + 1
    while close < end and kinds[close] & DIGIT:
        close += 1
    if has_at(points, at, end, _CITATIONS[0]) or has_at(points, at, end, _CITATIONS[1]):
        while points[close] != _CLOSE:
            close += 1
    return close + 1 - at if close < end and points[close] == _CLOSE else 0


@kernel
def _phrases_in(lowered: Array, end: int) -> int:
    """One bit for each of the phrases that the line holds."""
    found = 0
    for at in range(end - 1):
        if lowered[at] | lowered[at + 1] < 128 and _OPENS_A_PHRASE[lowered[at], lowered[at + 1]]:
            for row in range(len(_PHRASES)):
                if has_at(lowered, at, end, _PHRASES[row]):
                    found |= 1 << row
    return found


@kernel
def _needs_a_close_look(points: Array, lower: Array, start: int, end: int) -> bool:
    window, found = 0, False
    for point in points[start:end]:
        window = (window << 8 | lower[np.uint32(point)]) & 0xFFFFFFFF
        found |= (point == _OPEN) | (point == _BRACE)
        for index in range(len(_TELLTALES)):
            found |= window == _TELLTALES[index]
    return found


@kernel
def clean_lines(
    points: Array, kinds: Array, starts: Array, bounds: Array, lower: Array, needs_terminal: bool, out: Array
) -> Array:
    """Mark the characters that stay, and fill `out`, which holds zeros, in the order of C4_SIGNALS."""
    stays = np.zeros(len(points), np.bool_)
    lowered = np.empty(len(points), np.int32)
    token = 0
    last_newline = -1
    for line in range(len(bounds) - 1):
        stop = bounds[line + 1] - 1
        start, end = strip(kinds, bounds[line], stop)
        if not _has_enough_plain_words(kinds, start, end):
            continue
        length, last, position = 0, start, start
        has_brace = False
        if not _needs_a_close_look(points, lower, start, end):
            # Only its end matters.
            position = max(end - 3, start)
            stays[start:position] = True
        while position < end:
            skipped = _citation_length(points, kinds, position, end) if points[position] == _OPEN else 0
            if skipped == 0:
                stays[position] = True
                lowered[length] = lower[points[position]]
                has_brace |= points[position] == _BRACE
                length += 1
                last = position
            position += max(skipped, 1)

        closed = kinds[last] & TERMINAL != 0 or points[last] in (_QUOTE, _APOSTROPHE)
        wanted = not needs_terminal or (closed and not ends_in_dots(lowered, 0, length))
        if wanted:
            found = _phrases_in(lowered, length)
            out[0] += found & _LOREM_IPSUM != 0
            out[1] += has_brace and found & _JAVASCRIPT == 0
            wanted = found & _JAVASCRIPT == 0 and found < _FIRST_POLICY
        if not wanted:
            stays[start:end] = False
            continue

        if last_newline >= 0:
            stays[last_newline] = True
        last_newline = stop
        ended = True
        while token < len(starts) and starts[token] < end:
            first = starts[token]
            token += 1
            if first >= start and kinds[first] & TERMINAL and (first + 1 == end or not kinds[first + 1] & TERMINAL):
                ended = True
            elif first >= start and ended and not kinds[first] & PUNCTUATION:
                out[2] += 1
                ended = False
    return stays
