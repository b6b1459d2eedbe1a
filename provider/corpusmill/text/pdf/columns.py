"""The order of reading: a page is cut at its gutters into blocks, and a block is read from the top.

A gutter has long lines on both of its sides. So a table's narrow columns make none, and its rows are read across.
"""

import itertools
from bisect import bisect
from collections import Counter
from statistics import median

from corpusmill.text.pdf.fragments import Fragment, rows_of

Block = list[Fragment]
_LONG_LINE = 9
"""In font sizes."""
_LEAST_LINES = 2
_GUTTERS_TRIED = 6


def _long(fragments: Block) -> Block:
    return [one for one in fragments if one.width >= _LONG_LINE]


def _bands(fragments: Block, gutter: float) -> list[tuple[bool, Block]]:
    """From the top: the lines that cross the gutter, and the stretches between them, which are marked True."""
    edges: list[float] = []
    for one in sorted((one for one in fragments if one.left < gutter < one.right), key=lambda one: one.base):
        top, bottom = one.base - 0.6 * one.size, one.base + 0.6 * one.size
        if edges and top <= edges[-1]:
            edges[-1] = max(edges[-1], bottom)
        else:
            edges += [top, bottom]
    bands: list[Block] = [[] for _ in range(len(edges) + 1)]
    for one in fragments:
        bands[bisect(edges, one.base)].append(one)
    return [(index % 2 == 0, band) for index, band in enumerate(bands) if band]


def _heading_of(band: Block) -> Block:
    """Short lines that stand well above the columns, such as a paper's authors, belong to neither."""
    heading: Block = []
    rows = rows_of(band)
    for count, (row, following) in enumerate(itertools.pairwise(rows), 1):
        if any(one.width > 2 * _LONG_LINE for one in row):
            break
        if following[0].base - row[0].base > 2.5 * following[0].size:
            heading = [one for above in rows[:count] for one in above]
    return heading


def _are_columns(first: Block, second: Block) -> bool:
    def is_text(side: Block, least: int) -> bool:
        long = _long(side)
        return len(long) >= least and sum(one.width for one in long) > 0.3 * sum(one.width for one in side)

    return is_text(first, _LEAST_LINES + 1) and is_text(second, _LEAST_LINES if len(first) < 15 else 1)


def _cut(fragments: Block, gutter: float) -> tuple[int, list[Block]]:
    """How many long lines it sets apart, and the blocks."""
    score, blocks = 0, [Block()]
    for is_open, band in _bands(fragments, gutter):
        first, second = [one for one in band if one.left < gutter], [one for one in band if one.left >= gutter]
        if not (is_open and _are_columns(first, second)):
            blocks[-1] += band
            continue
        heading = _heading_of(band)
        above = set(map(id, heading if len(heading) < len(band) / 3 else ()))
        blocks[-1] += [one for one in band if id(one) in above]
        blocks += [*([one for one in side if id(one) not in above] for side in (first, second)), []]
        score += min(len(_long(first)), len(_long(second)))
    return score, list(filter(None, blocks))


def _divided(fragments: Block) -> list[Block]:
    if not (long := _long(fragments)):
        return [fragments] if fragments else []
    size, margin = median(one.size for one in long), min(one.left for one in long)
    starts = Counter(round(one.left) for one in long if one.left > margin + _LONG_LINE * size)
    cuts = [_cut(fragments, start - 0.4 * size) for start, _ in starts.most_common(_GUTTERS_TRIED)]
    score, blocks = max(cuts, key=lambda cut: cut[0], default=(0, []))
    return [block for part in blocks for block in _divided(part)] if score else [fragments]


def blocks_of(page: list[Block]) -> list[Block]:
    return [block for direction in page for block in _divided(direction)]
