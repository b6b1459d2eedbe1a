"""Finding the n-grams of benchmark items in documents (Brown et al. 2020, appendix C, with n = 13).

Texts are compared by their letters, marks and digits alone, so `don't`, `DONT` and `don t` are alike. A match starts
and ends where a word of the document does. Since such n-grams differ in length, their first letters are an anchor,
under which their lengths are listed.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.text.arrays import Array, buffers
from corpusmill.text.characters import UNSPACED, WORDLIKE, next_point, tables
from corpusmill.text.kernels import HASH_PRIME, extend_hash, find_slot, kernel, table_size

_LONGEST_ANCHOR = 32
# Sizes are in halves of a word, since a character of a script without spaces is about that.
_WORD = 2
# What lower-casing one letter at a time leaves apart. The last is the dot of a decomposed İ.
_CASES = {"ß": "ss", "ς": "σ", "ı": "i", "\u0307": ""}

Grams = tuple[Array, Array, Array]
"""A table, the keys that it leads to, and their items."""
Anchored = tuple[Array, Array, Array, Array]
"""A table, the sorted anchors that it leads to, their n-grams' lengths, and the lengths that anchors have."""


def _folded(texts: pa.Array) -> tuple[Array, Array]:
    plain = pc.utf8_normalize(texts, "NFKD")
    for spelling, folded in _CASES.items():
        plain = pc.replace_substring(plain, spelling, folded)
    return buffers(plain)


@kernel
def _letters(data: Array, at: int, end: int, classes: Array, lower: Array) -> tuple[Array, Array]:
    """Hashes of the first 0, 1, 2... letters, and the size of the word that starts after so many, or 0."""
    prefixes, starts = np.zeros(end - at + 1, np.uint64), np.zeros(end - at + 1, np.uint8)
    count, inside = 0, False
    while at < end:
        point, at = next_point(data, at)
        kind = classes[point]
        if kind & WORDLIKE:
            starts[count] = 1 if kind & UNSPACED else 0 if inside else _WORD
            prefixes[count + 1] = prefixes[count] * HASH_PRIME + np.uint64(lower[point])
            count += 1
        inside = kind & WORDLIKE != 0 and kind & UNSPACED == 0
    starts[count] = _WORD
    return prefixes[: count + 1], starts[: count + 1]


@kernel
def _key(prefixes: Array, powers: Array, start: int, length: int) -> np.uint64:
    return extend_hash(prefixes[start + length] - prefixes[start] * powers[length], length)


@kernel
def _anchor_length(length: int) -> int:
    anchor = _LONGEST_ANCHOR
    while anchor > length:
        anchor //= 2
    return anchor


@kernel
def _grams(
    data: Array, offsets: Array, classes: Array, lower: Array, powers: Array, ngram: int, min_words: int, most: int
) -> tuple[Array, Array, Array, Array]:
    """The key, anchor, length and item of each. An item that is shorter than an n-gram is one, or else none."""
    keys, anchors = np.empty(most, np.uint64), np.empty(most, np.uint64)
    lengths, items = np.empty(most, np.int32), np.empty(most, np.int32)
    count = 0
    for item in range(len(offsets) - 1):
        prefixes, starts = _letters(data, offsets[item], offsets[item + 1], classes, lower)
        words = np.flatnonzero(starts)
        size = last = 0
        for first in range(len(words) - 1):
            while size < _WORD * ngram and last < len(words) - 1:
                size += starts[words[last]]
                last += 1
            length = words[last] - words[first]
            # "1 + 1 = 2" has three words, and would be found in every "112".
            is_whole_item = first == 0 and min(size, length) >= _WORD * min_words
            if size < _WORD * ngram and not is_whole_item:
                break
            keys[count] = _key(prefixes, powers, words[first], length)
            anchors[count] = _key(prefixes, powers, words[first], _anchor_length(length))
            lengths[count], items[count] = length, item
            count += 1
            size -= starts[words[first]]
    return keys[:count], anchors[:count], lengths[:count], items[:count]


@kernel
def _table(keys: Array) -> Array:
    """Leads to the first of equal keys."""
    table = np.zeros(table_size(len(keys)), np.int32)
    for index in range(len(keys)):
        slot = find_slot(table, keys, keys[index])
        if table[slot] == 0:
            table[slot] = index + 1
    return table


@kernel
def _gram_at(prefixes: Array, starts: Array, start: int, powers: Array, grams: Grams, anchored: Anchored) -> int:
    """The item of an n-gram that begins there, or -1."""
    table, keys, items = grams
    anchor_table, anchors, lengths, anchor_lengths = anchored
    for anchor_length in anchor_lengths:
        if start + anchor_length >= len(starts):
            break
        anchor = _key(prefixes, powers, start, anchor_length)
        first = anchor_table[find_slot(anchor_table, anchors, anchor)]
        for listed in range(first - 1, len(anchors) if first else -1):
            if anchors[listed] != anchor:
                break
            if start + lengths[listed] < len(starts) and starts[start + lengths[listed]]:
                hit = table[find_slot(table, keys, _key(prefixes, powers, start, lengths[listed]))]
                if hit:
                    return int(items[hit - 1])
    return -1


@kernel
def _search(
    data: Array, offsets: Array, classes: Array, lower: Array, powers: Array, grams: Grams, anchored: Anchored
) -> tuple[Array, Array]:
    counts, found = np.zeros(len(offsets) - 1, np.int64), np.full(len(offsets) - 1, -1, np.int64)
    for row in range(len(counts)):
        prefixes, starts = _letters(data, offsets[row], offsets[row + 1], classes, lower)
        latest, run, longest = -1, 0, 0
        for start in range(len(starts)):
            item = _gram_at(prefixes, starts, start, powers, grams, anchored) if starts[start] else -1
            if item >= 0:
                counts[row] += 1
                run = run + 1 if item == latest else 1
                latest = item
                if run > longest:
                    found[row], longest = item, run
    return counts, found


class ItemIndex:
    def __init__(self, items: pa.Array, ngram: int, min_words: int) -> None:
        data, offsets = _folded(items)
        self._powers = np.append(np.uint64(1), np.cumprod(np.full(np.diff(offsets).max(), HASH_PRIME)))
        # Room for a word at every byte. What is not used of it is never touched, and costs nothing.
        most = int(offsets[-1] - offsets[0])
        keys, anchors, lengths, owners = _grams(data, offsets, *tables(), self._powers, ngram, min_words, most)
        self.is_searched = np.bincount(owners, minlength=len(items)) > 0
        self._grams = _table(keys), keys, owners
        pairs = pa.table({"anchor": anchors, "length": lengths}).group_by(["anchor", "length"], use_threads=False)
        anchors, lengths = (np.array(column) for column in pairs.aggregate([]).sort_by("anchor").columns)
        anchor_lengths = np.array(sorted(set(map(_anchor_length, np.unique(lengths).tolist()))), np.int64)
        self._anchored = _table(anchors), anchors, lengths, anchor_lengths

    def search(self, texts: pa.Array) -> tuple[Array, Array]:
        """How many n-grams of items begin in each text, and the item that it quotes at most length, or -1."""
        return _search(*_folded(texts), *tables(), self._powers, self._grams, self._anchored)
