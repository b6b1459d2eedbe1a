"""Keyword stuffing: how much of a text is words that it has only just used."""

import numpy as np
import pyarrow as pa

from corpusmill.text.arrays import Array, buffers
from corpusmill.text.kernels import HASH_PRIME, HASH_SEED, item, kernel

_SHORTEST_KEYWORD = 4
"""Shorter words are mostly function words, which every text repeats."""
_RECENT_WORDS = 100
_FEWEST_WORDS = 30
# Manuals say the same in one sentence after another, and spam within one.
_WEIGHT_FROM_ANOTHER_SENTENCE = 0.55
_SLOT_BITS = 12
_LETTER, _FOLLOWING_BYTE, _GAP, _SYMBOL, _SENTENCE_END = range(5)


def _byte_kinds() -> Array:
    kinds = np.full(256, _SYMBOL, np.uint8)
    kinds[list(b" \t\r,|")] = _GAP
    kinds[list(b".!?\n")] = _SENTENCE_END
    kinds[ord("a") : ord("z") + 1] = kinds[ord("A") : ord("Z") + 1] = kinds[0xC0:] = _LETTER
    kinds[0x80:0xC0] = _FOLLOWING_BYTE
    return kinds


_KINDS = _byte_kinds()


@kernel
def _keyword_fractions(data: Array, offsets: Array, kinds: Array) -> Array:
    """Symbols count as words, so that code and tables, which repeat their names too, come out low."""
    fractions = np.zeros(len(offsets) - 1)
    words, places = np.zeros(1 << _SLOT_BITS, np.uint64), np.full(1 << _SLOT_BITS, -1, np.int64)
    place = 0
    for row in range(len(fractions)):
        first = sentence = place
        repeated, letters, word, end = 0.0, 0, HASH_SEED, offsets[row + 1]
        for at in range(offsets[row], end + 1):
            byte = int(item(data, at)) if at < end else 32
            kind = item(kinds, byte)
            if kind <= _FOLLOWING_BYTE:
                word = (word ^ np.uint64(byte | 32 if byte < 128 else byte)) * HASH_PRIME
                letters += kind == _LETTER
                continue
            if letters >= _SHORTEST_KEYWORD:
                slot = word >> np.uint64(64 - _SLOT_BITS)
                if words[slot] == word and places[slot] >= max(first, place - _RECENT_WORDS):
                    repeated += 1.0 if places[slot] >= sentence else _WEIGHT_FROM_ANOTHER_SENTENCE
                words[slot], places[slot] = word, place
            place += (letters > 0) + (kind != _GAP and byte != 10)
            sentence = place if kind == _SENTENCE_END else sentence
            letters, word = 0, HASH_SEED
        fractions[row] = repeated / (place - first) if place - first >= _FEWEST_WORDS else 0.0
    return fractions


def keyword_fractions(texts: pa.Array) -> pa.Array:
    return pa.array(_keyword_fractions(*buffers(texts), _KINDS))
