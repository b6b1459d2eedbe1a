"""Gopher's quality signals, and the character shares that the `junk` rules use."""

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.characters import (
    ELLIPSIS,
    LETTER,
    MARK,
    PERIOD,
    PUNCTUATION,
    SPACE,
    UNPRINTABLE,
    WORD_GAP,
    ends_in_dots,
    strip,
)
from corpusmill.text.kernels import kernel
from corpusmill.text.quality.tokens import word_share

_LONGEST_STOP_WORD = 4
# Each as one number, a byte to a letter, so that a token is compared with all of them without a branch.
_STOP_WORDS = np.array(
    [
        int.from_bytes(bytes(ord(letter) + 1 for letter in word), "little")
        for word in ("the", "be", "to", "of", "and", "that", "have", "with")
    ],
    np.uint64,
)
_HASH, _BULLET, _HYPHEN = map(ord, "#•-")


@kernel
def measure_words(points: Array, kinds: Array, starts: Array, ends: Array, bounds: Array, out: Array) -> None:
    """Fill `out` in the order of WORD_SIGNALS."""
    tokens = words = lettered = 0.0
    word_characters = stop_words = stop_words_seen = 0
    for token in range(len(starts)):
        start, end = starts[token], ends[token]
        share = word_share(kinds[start])
        any_kind = every_kind = kinds[start]
        if not any_kind & LETTER:
            for at in range(start + 1, end):
                any_kind |= kinds[at]
                every_kind &= kinds[at]
        tokens += share
        if not every_kind & PUNCTUATION:
            words += share
            word_characters += end - start
        if any_kind & (LETTER | MARK):
            lettered += share
        spelling = np.uint64(0)
        for offset in range(_LONGEST_STOP_WORD):
            at = min(start + offset, end - 1)
            spelling |= np.uint64(min(points[at] + 1, 255) * (start + offset < end)) << np.uint64(8 * offset)
        for index in range(len(_STOP_WORDS)):
            stop_words_seen |= ((spelling == _STOP_WORDS[index]) & (end - start <= _LONGEST_STOP_WORD)) << index
    for index in range(len(_STOP_WORDS)):
        stop_words += stop_words_seen >> index & 1

    hashes = ellipses = periods = visible = letters = ascii_letters = garbled = 0
    for at in range(len(points)):
        point, kind = points[at], kinds[at]
        ellipses += point == ELLIPSIS
        periods += (point == PERIOD) & (points[max(at - 1, 0)] == PERIOD)
        hashes += point == _HASH
        visible += kind & (SPACE | WORD_GAP) == 0
        letters += kind & (LETTER | MARK) != 0
        ascii_letters += (kind & LETTER != 0) & (point < 0x80)
        garbled += (kind & UNPRINTABLE != 0) & (point < 0x10000)
    # Apart, and only where two periods meet, because it would keep the loop above from being vectorized.
    dots = 0
    for at in range(len(points) if periods else 0):
        dots = (1 if dots == 3 else dots + 1) if points[at] == PERIOD else 0
        ellipses += dots == 3

    lines, bullets, trailing = len(bounds) - 1, 0, 0
    for line in range(lines):
        start, end = strip(kinds, bounds[line], bounds[line + 1] - 1)
        if start < end:
            bullets += points[start] in (_BULLET, _HYPHEN)
            trailing += points[end - 1] == ELLIPSIS or ends_in_dots(points, start, end)

    out[0] = int(words + 0.5)
    out[1] = word_characters / words if words else 0.0
    out[2] = hashes / max(tokens, 1.0)
    out[3] = ellipses / max(tokens, 1.0)
    out[4] = lettered / tokens if tokens else 0.0
    out[5] = stop_words
    out[6] = bullets / max(lines, 1)
    out[7] = trailing / max(lines, 1)
    out[8] = letters / max(visible, 1)
    out[9] = ascii_letters / max(letters, 1)
    out[10] = garbled / max(visible, 1)
