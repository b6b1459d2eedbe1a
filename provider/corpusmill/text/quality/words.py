"""Gopher's quality signals, and the character shares that the `junk` rules use."""

from corpusmill.text.characters import (
    ELLIPSIS,
    LETTER,
    MARK,
    PERIOD,
    PUNCTUATION,
    SPACE,
    UNPRINTABLE,
    ends_in_dots,
    line_end,
    phrases,
    strip,
)
from corpusmill.text.kernels import Array, kernel
from corpusmill.text.quality.tokens import which_of, word_share

_STOP_WORDS = phrases("the", "be", "to", "of", "and", "that", "have", "with")
_HASH, _BULLET, _HYPHEN = map(ord, "#•-")


@kernel
def measure_words(points: Array, kinds: Array, starts: Array, ends: Array, out: Array) -> None:
    """Fill `out` in the order of WORD_SIGNALS."""
    tokens = words = lettered = 0.0
    word_characters = stop_words = stop_words_seen = 0
    for token in range(len(starts)):
        start, end = starts[token], ends[token]
        share = word_share(kinds[start])
        any_kind, every_kind = 0, -1
        for at in range(start, end):
            any_kind |= kinds[at]
            every_kind &= kinds[at]
        tokens += share
        if not every_kind & PUNCTUATION:
            words += share
            word_characters += end - start
        if any_kind & (LETTER | MARK):
            lettered += share
        stop_word = which_of(points, start, end, _STOP_WORDS)
        if stop_word >= 0 and not stop_words_seen >> stop_word & 1:
            stop_words_seen |= 1 << stop_word
            stop_words += 1

    hashes = ellipses = dots = visible = letters = ascii_letters = garbled = 0
    for at in range(len(points)):
        point, kind = points[at], kinds[at]
        dots = dots % 3 + 1 if point == PERIOD else 0
        ellipses += dots == 3 or point == ELLIPSIS
        hashes += point == _HASH
        visible += kind & SPACE == 0
        letters += kind & (LETTER | MARK) != 0
        ascii_letters += kind & LETTER != 0 and point < 0x80
        garbled += kind & UNPRINTABLE != 0 and point < 0x10000

    lines = bullets = trailing = at = 0
    while at < len(points):
        stop = line_end(points, at)
        start, end = strip(kinds, at, stop)
        lines += 1
        if start < end:
            bullets += points[start] in (_BULLET, _HYPHEN)
            trailing += points[end - 1] == ELLIPSIS or ends_in_dots(points, start, end)
        at = stop + 1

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
