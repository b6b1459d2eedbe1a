"""Gopher's repetition signals. A first occurrence is not a repeat, and nor is a blank line."""

import numpy as np

from corpusmill.recipe.signals import REPEATED_GRAMS, TOP_GRAMS
from corpusmill.text.characters import NEWLINE, SPACE, strip
from corpusmill.text.kernels import HASH_PRIME, Array, find_slot, hash_range, kernel, table_size
from corpusmill.text.quality.tokens import count_tokens


@kernel
def repeated_blocks(points: Array, kinds: Array, newlines: int) -> tuple[int, int, int]:
    """Split at runs of at least `newlines` line ends; count the blocks, the repeats, and the repeats' characters."""
    most = 1
    for point in points:
        most += point == NEWLINE
    keys = np.empty(most, np.uint64)
    table = np.zeros(table_size(most), np.int32)
    blocks = repeats = characters = start = run = 0
    for at in range(len(points) + 1):
        if at < len(points) and points[at] != NEWLINE:
            run = run if kinds[at] & SPACE else 0
            continue
        run += 1
        if run < newlines and at < len(points):
            continue
        first, last = strip(kinds, start, at)
        if first < last:
            keys[blocks] = hash_range(points, first, last)
            slot = find_slot(table, keys, keys[blocks])
            blocks += 1
            if table[slot]:
                repeats += 1
                characters += last - first
            else:
                table[slot] = blocks
        start = at + 1
    return blocks, repeats, characters


@kernel
def _gram_keys(prefix: Array, width: int, keys: Array) -> int:
    """Hash every run of `width` tokens from the polynomial prefix hashes, and return how many there are."""
    shift = np.uint64(1)
    for _ in range(width):
        shift *= HASH_PRIME
    count = max(len(prefix) - width, 0)
    for first in range(count):
        keys[first] = prefix[first + width] - prefix[first] * shift
    return count


@kernel
def _top_gram(keys: Array, count: int, table: Array) -> tuple[int, int]:
    """The commonest gram's first position and its count. Ties go to the first seen."""
    times = np.zeros(count, np.int32)
    for gram in range(count):
        slot = find_slot(table, keys, keys[gram])
        if table[slot] == 0:
            table[slot] = gram + 1
        times[table[slot] - 1] += 1
    best = 0
    for gram in range(count):
        if times[gram] > times[best]:
            best = gram
    return best, times[best]


@kernel
def _repeated_characters(keys: Array, count: int, table: Array, width: int, lengths: Array) -> int:
    characters = gram = 0
    while gram < count:
        slot = find_slot(table, keys, keys[gram])
        if table[slot]:
            characters += lengths[gram + width] - lengths[gram]
            gram += width
        else:
            table[slot] = gram + 1
            gram += 1
    return characters


@kernel
def measure_repetition(points: Array, kinds: Array, starts: Array, ends: Array, out: Array) -> None:
    """Fill `out`, which holds zeros, in the order of REPETITION_SIGNALS."""
    size, tokens = len(points), len(starts)
    if tokens == 0:
        return
    for column in range(2):
        blocks, repeats, characters = repeated_blocks(points, kinds, 2 - column)
        out[2 * column] = repeats / blocks
        out[2 * column + 1] = characters / size

    prefix = np.zeros(tokens + 1, np.uint64)
    lengths = np.zeros(tokens + 1, np.int32)
    for token in range(tokens):
        prefix[token + 1] = prefix[token] * HASH_PRIME + hash_range(points, starts[token], ends[token])
        lengths[token + 1] = lengths[token] + ends[token] - starts[token]
    # Where each character is a token, an n-gram takes as many tokens as make about n words.
    scale = int(tokens / count_tokens(kinds, starts) + 0.5)
    keys = np.empty(tokens, np.uint64)
    table = np.empty(table_size(tokens), np.int32)

    column = 4
    for n in TOP_GRAMS:
        width = n * scale
        count = _gram_keys(prefix, width, keys)
        if count:
            table.fill(0)
            first, times = _top_gram(keys, count, table)
            spaces = n - 1 if scale == 1 else 0
            out[column] = (lengths[first + width] - lengths[first] + spaces) * times / size
        column += 1
    for n in REPEATED_GRAMS:
        table.fill(0)
        characters = _repeated_characters(keys, _gram_keys(prefix, n * scale, keys), table, n * scale, lengths)
        if characters == 0:
            break  # A longer repeat would contain a shorter one.
        out[column] = characters / size
        column += 1
