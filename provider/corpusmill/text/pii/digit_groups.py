"""Every run of digits in a batch, as arrays, so that a table of numbers is ruled out without a call for each."""

from functools import cache, cached_property
from typing import Any

import numpy as np
import re2

from corpusmill.text.arrays import Array
from corpusmill.text.pii.candidate import PLAIN

_MARGIN = 16
_WINDOW_GROUPS = 17


@cache
def among(characters: bytes) -> Array:
    """To be indexed with bytes."""
    return np.isin(np.arange(256), list(characters))


_WORD = among(b"0123456789_" + bytes(range(ord("a"), ord("z") + 1)) + bytes(range(ord("A"), ord("Z") + 1)))
_TYPESET = {int.from_bytes(chr(code).encode().ljust(3, b"\0")): plain for code, plain in sorted(PLAIN.items())}
_TYPESET_LEADS = bytes({code >> 16 for code in _TYPESET})
_TYPESET_CODES, _TYPESET_PLAIN = np.array(sorted(_TYPESET.items())).T


@cache
def _compiled(pattern: str) -> Any:
    # Python takes the Turkish letters for an i when it ignores case, and RE2 does not.
    options = re2.Options()
    options.max_mem = 64 << 20
    return re2.compile(f"(?i){pattern.replace('i', '[iıİ]')}".encode(), options)


def _plain(raw: Array) -> tuple[Array, Array, Array]:
    """With one byte for each typeset space, hyphen and digit. Also where those now lie, and the bytes saved so far."""
    leads = np.flatnonzero(raw >= 0xC2)
    leads = leads[among(_TYPESET_LEADS)[raw[leads]]]
    is_long = raw[leads] >= 0xE0
    codes = raw[leads].astype(np.int64) << 16 | raw[leads + 1].astype(np.int64) << 8 | raw[leads + 2] * is_long
    places = np.searchsorted(_TYPESET_CODES, codes).clip(max=len(_TYPESET_CODES) - 1)
    found = _TYPESET_CODES[places] == codes
    leads, is_long = leads[found], is_long[found]
    saved = np.concatenate([[0], np.cumsum(1 + is_long)])
    if not len(leads):
        return raw, leads, saved
    plain = raw.copy()
    plain[leads] = _TYPESET_PLAIN[places[found]]
    return np.delete(plain, np.concatenate([leads + 1, leads[is_long] + 2])), leads - saved[:-1], saved


class DigitGroups:
    """Each array has an entry for each group. Spaces, hyphens and digits are plain, unless a name says `raw`."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        raw = np.frombuffer(bytes(_MARGIN) + text + bytes(_MARGIN), np.uint8)
        self._plain, typeset, saved = _plain(raw)
        is_digit = self._plain - np.uint8(ord("0")) < 10
        edges = np.flatnonzero(is_digit[1:] != is_digit[:-1]) + 1
        raw_edges = edges + saved[np.searchsorted(typeset, edges)] if len(typeset) else edges
        self._starts, self._ends = edges[::2], edges[1::2]
        self.starts, self.ends = raw_edges[::2] - _MARGIN, raw_edges[1::2] - _MARGIN
        """As offsets into the text."""
        self.lengths = self._ends - self._starts
        self._first_raw = raw[raw_edges[::2]]
        self.raw_before, self.raw_after = raw[raw_edges[::2] - 1], raw[raw_edges[1::2]]
        self.before, self.after = self._plain[self._starts - 1], self._plain[self._ends]
        self.gaps = np.append(self._starts[1:], len(self._plain))[: len(self.lengths)] - self._ends
        """The number of characters up to the next group."""

    def __len__(self) -> int:
        return len(self.lengths)

    def later(self, values: Array, steps: int = 1) -> Array:
        """Each group's neighbour's value, so many steps on, or back. It is zero where there is no such group."""
        margin = np.zeros(abs(steps), values.dtype)
        return np.concatenate([values, margin])[steps:] if steps > 0 else np.concatenate([margin, values])[: len(self)]

    def digit(self, index: int) -> Array:
        """It means nothing for a shorter group."""
        return self._plain[self._starts + index].astype(np.int16) - ord("0")

    def joined_by(self, characters: bytes) -> Array:
        """Whether just one of these lies between a group and the next."""
        return np.asarray((self.gaps == 1) & among(characters)[self.after])

    @cached_property
    def stands_alone(self) -> Array:
        """False where a group surely goes on from a word or a decimal point."""
        return np.asarray(~_WORD[self.raw_before] & ~self.later(self.joined_by(b"."), -1))

    @cached_property
    def is_word(self) -> Array:
        """True where a group is surely a word of its own."""
        return np.asarray(
            ~_WORD[self.raw_before] & ~_WORD[self.raw_after] & ((self.raw_before | self.raw_after) < 0x80)
        )

    @cached_property
    def may_follow_a_word(self) -> Array:
        """False where a group surely has no letter just before it, or before a space, a colon or a bracket."""
        lettered = (self._plain[self._starts - back] > ord("@") for back in range(1, 6))
        # A typeset hyphen can be a letter too.
        is_led = among(b" :(-")[self.before] | (self.before > 0x7F)
        return np.asarray(
            is_led & (np.logical_or.reduce(list(lettered)) | (self.raw_before > 0x7F) & (self.before == ord("-")))
        )

    @cached_property
    def is_linked(self) -> Array:
        """Whether the next group may be a part of the same number."""
        first, second = self.after, self._plain[self._ends + 1]
        by_two = (self.gaps == 2) & (among(b")/")[first] | among(b"(/")[second]) & among(b" -/)")[first]
        by_three = (self.gaps == 3) & among(b"/-")[second]
        return np.asarray(self.joined_by(b" -./()") | by_two | by_three)

    @cached_property
    def is_doubtful(self) -> Array:
        """Around wide digits that touch plain ones, or are too many for one number, a find may start in mid-group."""
        wide = self.ends - self.starts - self.lengths
        if not wide.any():
            return np.zeros(len(self), np.bool_)
        odd = (wide > 0) & (
            (wide % self.lengths > 0) | (self._plain[self._starts] == self._first_raw) | (self.linked_digits > 15)
        )
        reach = np.convolve(odd, np.ones(2 * _WINDOW_GROUPS + 1, np.int64))
        return np.asarray(reach[_WINDOW_GROUPS:-_WINDOW_GROUPS] > 0)

    @cached_property
    def linked_digits(self) -> Array:
        """In a group and all that are linked to it in a row."""
        totals = np.cumsum(self.lengths)
        last = np.minimum.accumulate(np.where(self.is_linked, self.lengths.sum(), totals)[::-1])[::-1]
        return np.asarray(last - totals + self.lengths)

    def digits_from(self, rows: Array, count: int) -> Array:
        """A matrix of the first digits from each of these groups on, skipping one character between groups."""
        at, columns = self._starts[rows], []
        for _ in range(count):
            at = np.minimum(at + (self._plain[at] - np.uint8(ord("0")) > 9), len(self._plain) - 2)
            columns.append(self._plain[at].astype(np.int16) - ord("0"))
            at = at + 1
        return np.stack(columns, axis=1)

    def near(self, pattern: str, before: int = 0, after: int = 0) -> Array:
        """Whether a group starts within so many bytes before or after a match, in any case, of the RE2 pattern."""
        spans = np.array([match.span() for match in _compiled(pattern).finditer(self._text)], np.int64).reshape(-1, 2)
        # The last match that starts early enough is the one that reaches furthest.
        last = np.searchsorted(spans[:, 0] - before, self.starts, "right")
        return np.asarray(self.starts <= np.concatenate([[-1], spans[:, 1] + after])[last])
