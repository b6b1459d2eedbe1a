"""Gopher's repetition signals. A first occurrence is not a repeat, and nor is a blank line."""

import numpy as np

from corpusmill.recipe.signals import REPEATED_GRAMS, TOP_GRAMS
from corpusmill.text.arrays import Array
from corpusmill.text.characters import strip
from corpusmill.text.kernels import HASH_PRIME, HASH_SEED, extend_hash, find_slot, hash_range, kernel, table_size
from corpusmill.text.quality.tokens import count_tokens


@kernel
def _hash_block(points: Array, start: int, end: int) -> np.uint64:
    """Three code points fit into one step of the hash."""
    state = extend_hash(HASH_SEED, end - start)
    while start + 3 <= end:
        state = extend_hash(state, points[start] | points[start + 1] << 21 | points[start + 2] << 42)
        start += 3
    return extend_hash(state, hash_range(points, start, end))


@kernel
def repeated_blocks(points: Array, kinds: Array, bounds: Array, paragraphs: bool) -> tuple[int, int, int]:
    """Count the lines, or the paragraphs between blank ones; the repeats among them; and the repeats' characters."""
    lines = len(bounds) - 1
    keys = np.empty(lines, np.uint64)
    table = np.zeros(table_size(lines), np.int32)
    blocks = repeats = characters = line = 0
    while line < lines:
        first, last = strip(kinds, bounds[line], bounds[line + 1] - 1)
        line += 1
        if first == last:
            continue
        while paragraphs and line < lines:
            start, end = strip(kinds, bounds[line], bounds[line + 1] - 1)
            if start == end:
                break
            last = end
            line += 1
        if paragraphs and blocks == 0 and line == lines:
            return 1, 0, 0
        keys[blocks] = _hash_block(points, first, last)
        slot = find_slot(table, keys, keys[blocks])
        blocks += 1
        if table[slot]:
            repeats += 1
            characters += last - first
        else:
            table[slot] = blocks
    return blocks, repeats, characters


@kernel
def _group_grams(prefix: Array, width: int, places: Array, firsts: Array, times: Array) -> Array:
    """Those of `places` at which a run of `width` tokens starts that occurs more than once.

    For each, `firsts` gets the place where its run first occurs, and `times` gets that place's count.
    """
    shift = np.uint64(1)
    for _ in range(width):
        shift *= HASH_PRIME
    count = len(places)
    while count and places[count - 1] + width >= len(prefix):
        count -= 1
    keys = np.empty(count, np.uint64)
    table = np.zeros(table_size(2 * count), np.int32)
    for index in range(count):
        place = places[index]
        keys[index] = prefix[place + width] - prefix[place] * shift
        slot = find_slot(table, keys, keys[index])
        entry = table[slot] if table[slot] else index + 1
        table[slot] = entry
        times[place] = 0
        firsts[place] = places[entry - 1]
        times[firsts[place]] += 1
    repeated = 0
    for index in range(count):
        places[repeated] = places[index]
        repeated += times[firsts[places[index]]] > 1
    return places[:repeated]


@kernel
def _repeated_characters(places: Array, firsts: Array, seen: Array, width: int, lengths: Array) -> int:
    """Scanning left to right, a repeat is skipped whole, so the runs that start within it are not seen."""
    characters = resume = 0
    for place in places:
        seen[place] = 0
        if place >= resume:
            if seen[firsts[place]]:
                characters += lengths[place + width] - lengths[place]
                resume = place + width
            seen[firsts[place]] = 1
    return characters


@kernel
def measure_repetition(points: Array, kinds: Array, starts: Array, ends: Array, bounds: Array, out: Array) -> None:
    """Fill `out`, which holds zeros, in the order of REPETITION_SIGNALS."""
    size, tokens = len(points), len(starts)
    if tokens == 0:
        return
    for column in range(2):
        blocks, repeats, characters = repeated_blocks(points, kinds, bounds, column == 0)
        out[2 * column] = repeats / blocks
        out[2 * column + 1] = characters / size

    prefix = np.zeros(tokens + 1, np.uint64)
    lengths = np.zeros(tokens + 1, np.int32)
    for token in range(tokens):
        prefix[token + 1] = prefix[token] * HASH_PRIME + hash_range(points, starts[token], ends[token])
        lengths[token + 1] = lengths[token] + ends[token] - starts[token]
    # Where each character is a token, an n-gram takes as many tokens as make about n words.
    scale = int(tokens / count_tokens(kinds, starts) + 0.5)

    # A run can repeat only where a shorter one does, so each width looks at fewer places than the last.
    places = np.arange(tokens, dtype=np.int32)
    firsts, times = np.empty(tokens, np.int32), np.empty(tokens, np.int32)
    column = 4
    for n in TOP_GRAMS:
        width = n * scale
        places = _group_grams(prefix, width, places, firsts, times)
        top, most = 0, 1
        for place in places:
            if times[place] > most:
                top, most = int(place), int(times[place])
        if width <= tokens:
            spaces = n - 1 if scale == 1 else 0
            out[column] = (lengths[top + width] - lengths[top] + spaces) * most / size
        column += 1
    for n in REPEATED_GRAMS:
        places = _group_grams(prefix, n * scale, places, firsts, times)
        out[column] = _repeated_characters(places, firsts, times, n * scale, lengths) / size
        column += 1
