"""The kernels that fill in the features of a page's blocks. NumPy would spend most of its time on the calls.

Each has a row of `out` for each block, and fills its first columns. The weights depend on the order of the columns.
"""

from typing import NamedTuple

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import kernel
from corpusmill.text.web import blocks as b
from corpusmill.text.web import vocabulary as v
from corpusmill.text.web import wording as w
from corpusmill.text.web.trees import along_paths, common_ancestors, nearest_marked, subtree_sums

_FLAGS = (
    v.LINK, v.ARTICLE, v.MAIN, v.NAVIGATION, v.ASIDE, v.FOOTER, v.HEADER, v.FORM, v.FIGURE, v.QUOTE, v.LIST, v.TABLE,
    v.CONTROL, v.HIDDEN, v.PREFORMATTED,
)  # fmt: skip
_LEVELS = 3
_SHORTEST_PROSE = 40
# The columns of `Outline.sums`.
_BLOCKS, _LENGTH, _LINKED, _PROSE = range(4)


class Outline(NamedTuple):
    """What both sets of features are made from. Unless it says otherwise, an array has a value for each block."""

    parents: Array
    """Of each element."""
    depths: Array
    """Of each element."""
    owners: Array
    kinds: Array
    lengths: Array
    linked: Array
    prose: Array
    is_heading: Array
    last_heading: Array
    styles: Array
    """The first block that has the same tags and classes all the way down."""
    sums: Array
    """For each element, over the blocks in it."""
    containers: Array
    """A row for each level: the elements around a block that each hold more blocks than the one before."""


@kernel
def outline_of(elements: Array, blocks: Array, parents: Array, owners: Array, counts: Array) -> Outline:
    size = len(blocks)
    kinds, styles, last_heading = np.empty(size, np.int32), np.empty(size, np.int64), np.empty(size, np.int64)
    lengths, linked, prose = np.empty(size, np.float64), np.empty(size, np.float64), np.empty(size, np.float64)
    is_heading, own, heading = np.empty(size, np.bool_), np.empty((size, 4), np.float64), 0
    for at in range(size):
        holder = elements[owners[at], b.HOLDER]
        kinds[at], styles[at] = elements[holder, b.KIND], elements[holder, b.STYLE]
        is_heading[at] = v.H1 <= kinds[at] <= v.H6
        last_heading[at] = heading = at if is_heading[at] else heading
        lengths[at] = counts[at, w.LENGTH]
        linked[at] = blocks[at, b.LINKED] / max(blocks[at, b.END] - blocks[at, b.START], 1)
        prose[at] = max(lengths[at] * (1 - linked[at]) - _SHORTEST_PROSE, 0.0)
        prose[at] *= 1.0 if counts[at, w.ENDING] == w.FULL_STOP else 0.5
        own[at, _BLOCKS], own[at, _LENGTH] = 1, lengths[at]
        own[at, _LINKED], own[at, _PROSE] = lengths[at] * linked[at], prose[at]
    sums = subtree_sums(parents, owners, own)
    depths, is_smaller = np.empty(len(parents), np.int32), np.empty(len(parents), np.bool_)
    for element in range(len(parents)):
        depths[element] = elements[element, b.DEPTH]
        is_smaller[element] = sums[parents[element], _BLOCKS] > sums[element, _BLOCKS]
    outermost_alike, containers = nearest_marked(parents, is_smaller), np.empty((_LEVELS, size), np.int32)
    for at in range(size):
        around = owners[at]
        for level in range(_LEVELS):
            if level or sums[around, _BLOCKS] <= 1:
                around = parents[outermost_alike[around]]
            containers[level, at] = around
    alike = w.numbered(styles)
    return Outline(
        parents, depths, owners, kinds, lengths, linked, prose, is_heading, last_heading, alike, sums, containers
    )


@kernel
def _running_sums(values: Array) -> Array:
    """Of the values before each place, and at last of all."""
    sums = np.zeros(len(values) + 1, np.float64)
    for at in range(len(values)):
        sums[at + 1] = sums[at] + values[at]
    return sums


@kernel
def _beside(values: Array, at: int) -> float:
    return float(values[at]) if 0 <= at < len(values) else -1.0


@kernel
def _centre(page: Outline, weights: Array) -> int:
    """The element that most directly holds the most of these weights."""
    held, best = np.zeros((2, len(page.parents)), np.float64), 0
    for at in range(len(weights)):
        held[0, page.containers[0, at]] += weights[at]
        held[1, page.containers[1, at]] += weights[at]
    for element in range(len(page.parents)):
        held[0, element] += held[1, element] / 3
        best = element if held[0, element] > held[0, best] else best
    return best


@kernel
def _distances(out: Array, page: Outline, element: int, common: Array, weights: Array) -> None:
    """4 columns: how far each block is from one element. `common` has the ancestors that it shares with the others."""
    for at in range(len(out)):
        owner = page.owners[at]
        shared = common[owner]
        out[at, 0] = page.depths[element] - page.depths[shared]
        out[at, 1] = page.depths[owner] - page.depths[shared]
        out[at, 2] = weights[element] / (weights[shared] + 1)
        out[at, 3] = page.sums[shared, _BLOCKS] / page.sums[0, _BLOCKS]


@kernel
def _relation(out: Array, page: Outline, element: int, weights: Array, name_scores: Array) -> None:
    """7 columns: the distances, on which side of the element each block is, and what lies on the way to it."""
    common, on_the_way = common_ancestors(page.parents, element), np.empty(len(name_scores), np.float64)
    _distances(out, page, element, common, weights)
    for other in range(len(common)):
        on_the_way[other] = name_scores[other] * (common[other] != other)
    paths = along_paths(page.parents, on_the_way)
    for at in range(len(out)):
        owner = page.owners[at]
        out[at, 4] = 0 if common[owner] == element else 1 if owner > element else -1
        out[at, 5], out[at, 6] = paths[0, owner], paths[1, owner]


@kernel
def _own_text(out: Array, page: Outline, blocks: Array, counts: Array, flags: Array) -> None:
    """32 columns."""
    for at in range(len(out)):
        length, size = page.lengths[at], max(blocks[at, b.END] - blocks[at, b.START], 1)
        out[at, 0], out[at, 1] = length, length / max(counts[at, w.WORDS], 1)
        out[at, 2], out[at, 3] = counts[at, w.ENDING], counts[at, w.STARTS_LOW]
        out[at, 4], out[at, 5] = counts[at, w.STOPS], page.kinds[at]
        for column, count in enumerate((w.DIGITS, w.CAPITALS, w.STOPS, w.COMMAS, w.SYMBOLS), 6):
            out[at, column] = counts[at, count] / max(length, 1.0)
        for column, count in enumerate((b.LINKED, b.BOLD, b.ITALIC, b.CODE), 11):
            out[at, column] = blocks[at, count] / size
        out[at, 15], out[at, 16] = blocks[at, b.LINKS], blocks[at, b.BREAKS]
        for column, flag in enumerate(_FLAGS, 17):
            out[at, column] = flags[at] & flag != 0


@kernel
def _scores(out: Array, page: Outline, word_scores: Array, name_scores: Array, paths: Array, usual: float) -> None:
    """6 columns."""
    for at in range(len(out)):
        owner = page.owners[at]
        out[at, 0], out[at, 1] = word_scores[at], paths[0, owner]
        out[at, 2], out[at, 3], out[at, 4] = paths[1, owner], paths[2, owner], paths[0, owner] - usual
        out[at, 5] = name_scores[owner] + name_scores[page.parents[owner]]


@kernel
def _company(out: Array, page: Outline, texts: Array, prose: Array, total: float, word_scores: Array) -> None:
    """12 columns: a block's copies, its place in the prose, the blocks of its style, and its heading."""
    copies, styled, passed = np.zeros(len(out), np.int64), np.zeros((len(out), 5), np.float64), _running_sums(prose)
    for at in range(len(out)):
        copies[texts[at]] += 1
        for column, value in enumerate((1.0, prose[at], page.lengths[at], page.linked[at], word_scores[at])):
            styled[page.styles[at], column] += value
    for at in range(len(out)):
        style, heading = page.styles[at], page.last_heading[at]
        out[at, 0] = copies[texts[at]]
        out[at, 1], out[at, 2] = (passed[at + 1] - prose[at]) / total, 1 - passed[at + 1] / total
        out[at, 3], out[at, 4] = styled[style, 0], styled[style, 1] / total
        for column in range(2, 5):
            out[at, 3 + column] = styled[style, column] / styled[style, 0]
        out[at, 8], out[at, 9] = word_scores[heading], page.linked[heading]
        out[at, 10], out[at, 11] = at - heading, passed[at + 1] - passed[heading + 1]


@kernel
def _title(out: Array, page: Outline, words: Array, title: Array, prose: Array) -> None:
    """8 columns: how like the title a block is, and where it is from the block that is most likely the headline."""
    hashes = np.empty(len(title) + len(words), np.int64)
    for at in range(len(hashes)):
        hashes[at] = title[at, 1] if at < len(title) else words[at - len(title), 1]
    firsts, read, shared = w.numbered(hashes), np.zeros(len(out), np.int64), np.zeros(len(out), np.int64)
    for word in range(len(words)):
        read[words[word, 0]] += 1
        shared[words[word, 0]] += firsts[len(title) + word] < len(title)
    headline, best = 0, 0.0
    for at in range(len(out)):
        in_title = shared[at] / max(read[at], 1)
        likeness = in_title * min(shared[at] / max(len(title), 1), 1.0)
        out[at, 0], out[at, 1] = in_title, likeness
        score = (likeness + 0.2) * (1 + page.is_heading[at] + 2 * (page.kinds[at] == v.H1))
        if score > best:
            headline, best = at, score
    passed, element = _running_sums(prose), int(np.int64(page.owners[headline]))
    for at in range(len(out)):
        out[at, 2] = at - headline
        out[at, 3] = (passed[at + 1] - prose[at] - passed[headline + 1]) / (passed[-1] + 1)
    _distances(out[:, 4:], page, element, common_ancestors(page.parents, element), page.sums[:, _LENGTH])


@kernel
def _around(out: Array, page: Outline, elements: Array, held: Array, total: float) -> None:
    """7 columns for each container. `held` has each element's prose, word scores and headings."""
    pictures = np.zeros(len(elements), np.int64)
    for element in range(len(elements) - 1, -1, -1):
        pictures[element] += elements[element, b.KIND] == v.IMAGE
        pictures[page.parents[element]] += pictures[element] if element else 0
    for at in range(len(out)):
        for level in range(_LEVELS):
            around, first = page.containers[level, at], 7 * level
            blocks, length = page.sums[around, _BLOCKS], page.sums[around, _LENGTH]
            out[at, first], out[at, first + 1] = blocks, length / blocks
            out[at, first + 2], out[at, first + 3] = page.sums[around, _LINKED] / (length + 1), held[around, 0] / total
            out[at, first + 4], out[at, first + 5] = held[around, 1] / blocks, held[around, 2] / blocks
            out[at, first + 6] = pictures[around] / blocks


@kernel
def _neighbours(out: Array, page: Outline, word_scores: Array, endings: Array) -> None:
    """10 columns, of the block before and the one after."""
    for at in range(len(out)):
        for side, other in enumerate((at - 1, at + 1)):
            out[at, side], out[at, 2 + side] = _beside(page.lengths, other), _beside(page.linked, other)
            out[at, 4 + side], out[at, 6 + side] = _beside(word_scores, other), _beside(endings, other)
            out[at, 8 + side] = _beside(page.kinds, other)


@kernel
def first_columns(
    page: Outline,
    markup: tuple[Array, Array, Array],
    wording: tuple[Array, Array, Array, Array],
    names: tuple[Array, Array, float],
    word_scores: Array,
    prose: Array,
    total: float,
) -> Array:
    (elements, blocks, flags), (counts, words, title, texts), (name_scores, paths, usual) = markup, wording, names
    out, own = np.empty((len(blocks), 96), np.float32), np.empty((len(blocks), 3), np.float64)
    for at in range(len(blocks)):
        own[at, 0], own[at, 1], own[at, 2] = prose[at], word_scores[at], page.is_heading[at]
    held = subtree_sums(page.parents, page.owners, own)
    _own_text(out, page, blocks, counts, flags)
    _scores(out[:, 32:], page, word_scores, name_scores, paths, usual)
    _company(out[:, 38:], page, texts, prose, total, word_scores)
    _title(out[:, 50:], page, words, title, prose)
    _relation(out[:, 58:], page, _centre(page, prose), held[:, 0], name_scores)
    _around(out[:, 65:], page, elements, held, total)
    _neighbours(out[:, 86:], page, word_scores, counts[:, w.ENDING])
    return out


@kernel
def second_columns(page: Outline, chances: Array, likely: Array, total: float, name_scores: Array) -> Array:
    """`likely` are the blocks' lengths times their chances."""
    size, highest = len(chances), 0.0
    out, own, styled = np.empty((size, 28), np.float32), np.empty((size, 3), np.float64), np.zeros((size, 3))
    for at in range(size):
        weight, highest = np.sqrt(page.lengths[at]), max(highest, chances[at])
        for column, value in enumerate((likely[at], chances[at] * weight, weight)):
            own[at, column] = value
            styled[page.styles[at], column] += value
    passed, sums, weights = _running_sums(own[:, 0]), _running_sums(own[:, 1]), _running_sums(own[:, 2])
    held = subtree_sums(page.parents, page.owners, own)
    for at in range(size):
        for column, step in enumerate((0, -2, -1, 1, 2)):
            out[at, column] = _beside(chances, at + step)
        # The weighted means over some blocks before this one, and after it.
        for column, (first, last) in enumerate(((-4, 0), (1, 5), (-12, 0), (1, 13)), 5):
            start, stop = max(at + first, 0), min(at + last, size)
            out[at, column] = (sums[stop] - sums[start]) / (weights[stop] - weights[start] + 1)
        out[at, 9], out[at, 10] = (passed[at + 1] - likely[at]) / total, 1 - passed[at + 1] / total
        out[at, 11], out[at, 12] = chances[page.last_heading[at]], chances[at] / highest
        style = page.styles[at]
        out[at, 13], out[at, 14] = styled[style, 1] / (styled[style, 2] + 1), styled[style, 0] / total
        for level in range(_LEVELS):
            around = page.containers[level, at]
            out[at, 22 + 2 * level] = held[around, 0] / total
            out[at, 23 + 2 * level] = held[around, 1] / (held[around, 2] + 1)
    _relation(out[:, 15:], page, _centre(page, likely), held[:, 0], name_scores)
    return out
