"""Unicode character classes as a table that kernels can index, and UTF-8 decoding."""

import string
import unicodedata

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.derived import derived
from corpusmill.text.kernels import item, kernel

SPACE = 1
LETTER = 2
DIGIT = 4
MARK = 8
UPPER = 16
PUNCTUATION = 32
TERMINAL = 64
"""Ends a sentence, in any script."""
IDEOGRAPH = 128
"""Han, kana and the like: no spaces, and about two characters to a word."""
ABUGIDA = 256
"""Thai, Lao, Khmer and the like: no spaces, and about four characters to a word."""
DETACHED = 512
"""Is a token of its own at either end of a word, as brackets and quotes are."""
UNPRINTABLE = 1024
WORD_GAP = 16384
"""Divides words as a space does, and is seen."""

WORDLIKE = LETTER | DIGIT | MARK
UNSPACED = IDEOGRAPH | ABUGIDA

NEWLINE = ord("\n")
PERIOD = ord(".")
ELLIPSIS = ord("…")

# Beyond the Han extensions lie only tags and private use. They all share the table's last entry.
_LAST = 0x33480
_IDEOGRAPHS = [
    (0x3005, 0x3007),
    (0x3040, 0x312F),
    (0x31F0, 0x31FF),
    (0x3400, 0xA48F),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
    (0x20000, _LAST),
]
_ABUGIDAS = [
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x1950, 0x19DF),
    (0x1A20, 0x1AAF),
    (0x1B00, 0x1B7F),
    (0xA980, 0xA9DF),
]
_TERMINAL_NAMES = ("FULL STOP", "QUESTION MARK", "EXCLAMATION MARK", "DANDA", "SIGN KHAN", "SIGN SECTION", "MARK SHAD")
_BY_CATEGORY = {
    **dict.fromkeys(["Ll", "Lm", "Lo"], LETTER),
    **dict.fromkeys(["Lu", "Lt"], LETTER | UPPER),
    **dict.fromkeys(["Nd", "Nl", "No"], DIGIT),
    **dict.fromkeys(["Mn", "Mc", "Me"], MARK),
    **dict.fromkeys(["Pc", "Pd", "Ps", "Pe", "Pi", "Pf", "Po"], PUNCTUATION | DETACHED),
    **dict.fromkeys(["Sc", "So"], DETACHED),
    **dict.fromkeys(["Cc", "Cs", "Co", "Cn"], UNPRINTABLE),
}


@derived()
def tables() -> tuple[Array, Array]:
    """Each code point's classes, and its lower case."""
    everything = np.arange(_LAST + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    categories = list(map(unicodedata.category, everything))
    classes = np.array([_BY_CATEGORY.get(category, 0) for category in categories], np.uint16)
    lower = np.arange(_LAST + 1, dtype=np.int32)
    for point in np.flatnonzero(classes & UPPER):
        lower[point] = ord(everything[point].lower()[0])
    for point in np.flatnonzero(classes & PUNCTUATION):
        name = unicodedata.name(everything[point])
        if any(word in name for word in _TERMINAL_NAMES) and "INVERTED" not in name:
            classes[point] |= TERMINAL
    for flag, ranges in ((IDEOGRAPH, _IDEOGRAPHS), (ABUGIDA, _ABUGIDAS)):
        for first, last in ranges:
            block = classes[first : last + 1]
            block[block & (LETTER | MARK) != 0] |= flag
    for character in string.punctuation:
        classes[ord(character)] = PUNCTUATION | (TERMINAL if character in ".!?" else 0)
    for character in ",:;!?()[]{}<>_#*&'\"`":
        classes[ord(character)] |= DETACHED
    classes[[point for point in range(0x3001) if everything[point].isspace()]] = SPACE
    # Tibetan has these between its syllables, and Amharic between its words.
    classes[list(map(ord, "་༌፡"))] = WORD_GAP | PUNCTUATION
    classes[0xFFFD] = UNPRINTABLE
    return classes, lower


@kernel
def next_point(data: Array, at: int) -> tuple[int, int]:
    """The code point at byte `at` of valid UTF-8, as an index into the tables, and where the next one starts."""
    lead = int(np.int64(item(data, at)))
    if lead < 0x80:
        return lead, at + 1
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | data[at + 1] & 0x3F, at + 2
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | (data[at + 1] & 0x3F) << 6 | data[at + 2] & 0x3F, at + 3
    point = (lead & 0x07) << 18 | (data[at + 1] & 0x3F) << 12 | (data[at + 2] & 0x3F) << 6 | data[at + 3] & 0x3F
    return min(point, _LAST), at + 4


@kernel
def decode(data: Array, start: int, end: int, classes: Array) -> tuple[Array, Array]:
    """One document's code points, and the classes of each."""
    points = np.empty(end - start, np.int32)
    kinds = np.empty(end - start, np.uint16)
    count = 0
    while start < end:
        point, start = next_point(data, start)
        points[np.uint64(count)] = point
        kinds[np.uint64(count)] = item(classes, point)
        count += 1
    return points[:count], kinds[:count]


@kernel
def line_bounds(points: Array) -> Array:
    """Line i is `points[bounds[i] : bounds[i + 1] - 1]`. A final line break starts no line."""
    bounds = np.empty(len(points) + 2, np.int32)
    bounds[0] = lines = 0
    for at in range(len(points)):
        if points[at] == NEWLINE:
            lines += 1
            bounds[lines] = at + 1
    bounds[lines + 1] = len(points) + 1
    return bounds[: lines + 1 + (bounds[lines] < len(points))]


@kernel
def strip(kinds: Array, start: int, end: int) -> tuple[int, int]:
    while start < end and kinds[start] & SPACE:
        start += 1
    while end > start and kinds[end - 1] & SPACE:
        end -= 1
    return start, end


@kernel
def ends_in_dots(points: Array, start: int, end: int) -> bool:
    return bool(end - start >= 3 and points[end - 1] == points[end - 2] == points[end - 3] == PERIOD)


@kernel
def has_at(points: Array, at: int, end: int, phrase: Array) -> bool:
    """Whether `phrase`, in ASCII and padded with zeros, stands at `at`."""
    for index in range(len(phrase)):
        if phrase[index] == 0:
            break
        if at + index >= end or points[at + index] != phrase[index]:
            return False
    return True


def phrases(*texts: str) -> Array:
    """One zero-padded row for each text, for `has_at`."""
    width = max(map(len, texts))
    return np.array([list(text.encode().ljust(width, b"\0")) for text in texts], np.uint8)
