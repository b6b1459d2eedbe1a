"""Counts the characters of each block by class, and hashes its words."""

import numpy as np

from corpusmill.text import characters as c
from corpusmill.text.arrays import Array
from corpusmill.text.kernels import HASH_PRIME, HASH_SEED, extend_hash, find_slot, kernel, table_size

# The columns of the counts. LENGTH is in Latin letters' worth, and TEXT is a hash of all the words.
LENGTH, WORDS, DIGITS, CAPITALS, STOPS, COMMAS, SYMBOLS, ENDING, STARTS_LOW, TEXT = range(10)
OPEN_END, FULL_STOP, COLON, ELLIPSIS = range(4)
_WORDS_AT_EACH_END = 16
_COMMAS = (ord(","), ord("，"), ord("、"), ord("،"))
_COLONS = (ord(":"), ord("："))
_CLOSERS = (ord('"'), ord("'"), ord(")"), ord("]"), ord("”"), ord("“"), ord("’"), ord("»"), ord("«"), ord("」"))


@kernel
def measure(data: Array, starts: Array, ends: Array, classes: Array, lower: Array) -> tuple[Array, Array]:
    """The counts, and a row for each word near a block's ends: the block, and the word's hash. All digits are alike."""
    counts = np.zeros((len(starts), 10), np.int64)
    words, found = np.empty((2 * _WORDS_AT_EACH_END * len(starts) + 1, 2), np.int32), 0
    for block in range(len(starts)):
        at, end, own, first = starts[block], ends[block], counts[block], found
        word, whole, inside, last = HASH_SEED, HASH_SEED, False, 0
        while at <= end:
            point, at = c.next_point(data, at) if at < end else (32, at + 1)
            kind = classes[point]
            if kind & c.UNPRINTABLE and point < 32:
                continue
            if kind & c.WORDLIKE:
                own[STARTS_LOW] += own[LENGTH] == 0 and not kind & c.UPPER
                own[LENGTH] += 3 if kind & c.IDEOGRAPH else 1
                own[DIGITS] += kind & c.DIGIT != 0
                own[CAPITALS] += kind & c.UPPER != 0
                own[ENDING] = OPEN_END
                word, inside = extend_hash(word, 48 if kind & c.DIGIT else lower[point]), True
                if not kind & c.IDEOGRAPH:
                    continue
            elif not kind & c.SPACE:
                own[LENGTH] += 1
                own[STOPS] += kind & c.TERMINAL != 0
                own[COMMAS] += point in _COMMAS
                own[SYMBOLS] += not kind & c.PUNCTUATION or point == 124
                if point == c.ELLIPSIS or point == last == c.PERIOD:
                    own[ENDING] = ELLIPSIS
                elif point not in _CLOSERS:
                    own[ENDING] = FULL_STOP if kind & c.TERMINAL else COLON if point in _COLONS else OPEN_END
                # Signs such as © and » tell as much as words do.
                if point > 160 and not inside:
                    word, inside = extend_hash(word, point), True
            last = point
            if inside:
                # Past the first words, later ones take each other's places in turn.
                place = own[WORDS]
                place = place if place < _WORDS_AT_EACH_END else _WORDS_AT_EACH_END + place % _WORDS_AT_EACH_END
                words[first + place, 0], words[first + place, 1] = block, word >> np.uint64(33)
                found = max(found, first + place + 1)
                own[WORDS] += 1
                word, whole, inside = HASH_SEED, extend_hash(whole, word), False
        own[TEXT] = whole >> np.uint64(1)
    return counts, words[:found]


@kernel
def numbered(hashes: Array) -> Array:
    """For each hash, the place of the first one like it."""
    keys, firsts = hashes.astype(np.uint64) * HASH_PRIME, np.empty(len(hashes), np.int64)
    table = np.zeros(table_size(len(keys)), np.int32)
    for index in range(len(keys)):
        slot = find_slot(table, keys, keys[index])
        table[slot] = table[slot] or index + 1
        firsts[index] = table[slot] - 1
    return firsts
