"""What the model sees of each block: its own text, its place in the page, and what stands around it."""

from functools import cached_property

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.characters import tables
from corpusmill.text.web import blocks as b
from corpusmill.text.web import vocabulary as v
from corpusmill.text.web import wording as w
from corpusmill.text.web.trees import along_paths, common_ancestors, nearest_marked, subtree_sums

_FLAGS = np.array(
    [v.LINK, v.ARTICLE, v.MAIN, v.NAVIGATION, v.ASIDE, v.FOOTER, v.HEADER, v.FORM, v.FIGURE, v.QUOTE, v.LIST, v.TABLE,
     v.CONTROL, v.HIDDEN, v.PREFORMATTED]
)[:, None]  # fmt: skip
_LEVELS = 3
_SHORTEST_PROSE = 40


def _shifted(values: Array, *steps: int) -> list[Array]:
    """Each block's neighbours' values, so many steps away, and -1 beyond the page."""
    reach, size = max(steps), len(values)
    padded = np.full(size + 2 * reach, -1.0)
    padded[reach:-reach] = values
    return [padded[reach + step : reach + step + size] for step in steps]


def _window(values: Array, weights: Array, reach: int) -> list[Array]:
    """The weighted means over so many blocks before each one, and after it."""
    places, count = np.arange(len(values)), len(values)
    sums, totals = (np.concatenate([[0], np.cumsum(one)]) for one in (values * weights, weights))
    ranges = (np.maximum(places - reach, 0), places), (places + 1, np.minimum(places + 1 + reach, count))
    return [(sums[stop] - sums[start]) / (totals[stop] - totals[start] + 1) for start, stop in ranges]


class Features:
    def __init__(self, page: b.Page, title: str) -> None:
        self.page = page
        starts, ends = (page.blocks[:, column].astype(np.int64) for column in (b.START, b.END))
        counts, self.words = w.measure(page.text, starts, ends, *tables())
        self.counts, self._block_of_word = counts.T, self.words[:, 0].astype(np.int64)
        self._words_read = np.bincount(self._block_of_word, minlength=len(counts))
        self.lengths = self.counts[w.LENGTH].astype(np.float64)
        self._bytes = np.maximum(ends - starts, 1)
        self.linked = page.blocks[:, b.LINKED] / self._bytes
        self.is_heading = (page.kinds >= v.H1) & (page.kinds <= v.H6)
        self._prose = np.maximum(self.lengths * (1 - self.linked) - _SHORTEST_PROSE, 0)
        self._prose *= np.where(self.counts[w.ENDING] == w.FULL_STOP, 1, 0.5)
        text = v.as_array(title).copy()
        self._title_words = w.measure(text, np.array([0]), np.array([len(text)]), *tables())[1][:, 1]
        self._styles = w.numbered(page.elements[page.elements[page.owners, b.HOLDER], b.STYLE].astype(np.int64))

    def _per_block(self, of_words: Array) -> Array:
        return np.bincount(self._block_of_word, of_words, len(self.lengths))

    def by_style(self, values: Array) -> Array:
        """Summed over the blocks that have the same tags and classes all the way down."""
        return np.bincount(self._styles, values)[self._styles]

    @cached_property
    def _sums(self) -> Array:
        columns = [np.ones(len(self.lengths)), self.lengths, self.lengths * self.linked, self._prose]
        return subtree_sums(self.page.parents, self.page.owners, np.column_stack(columns)).T

    @cached_property
    def _containers(self) -> list[Array]:
        """For each block, the elements around it that each hold more blocks than the one before."""
        parents, blocks = self.page.parents, self._sums[0]
        outermost_alike = nearest_marked(parents, blocks[parents] > blocks)
        found = [np.where(blocks[self.page.owners] > 1, self.page.owners, parents[outermost_alike[self.page.owners]])]
        while len(found) < _LEVELS:
            found.append(parents[outermost_alike[found[-1]]])
        return found

    @cached_property
    def last_heading(self) -> Array:
        return np.maximum.accumulate(np.where(self.is_heading, np.arange(len(self.lengths)), 0))

    def _relation(self, element: int, weights: Array, name_scores: Array) -> list[Array]:
        """Of each block to one element: how far apart they are, and what lies on the way to the block."""
        page, depths = self.page, self.page.elements[:, b.DEPTH]
        common = common_ancestors(page.parents, element)
        shared = common[page.owners]
        sums, least, _ = along_paths(page.parents, name_scores * (common != np.arange(len(common))))
        return [
            depths[element] - depths[shared],
            depths[page.owners] - depths[shared],
            weights[element] / (weights[shared] + 1),
            self._sums[0, shared] / self._sums[0, 0],
            np.sign(page.owners - element) * (shared != element),
            sums[page.owners],
            least[page.owners],
        ]

    def _centre(self, weights: Array) -> int:
        """The element that most directly holds the most of these weights."""
        size = len(self.page.parents)
        near, far = (np.bincount(container, weights, size) for container in self._containers[:2])
        return int(np.argmax(near + far / 3))

    def _title_columns(self, prose: Array, name_scores: Array) -> list[Array]:
        shared = self._per_block(w.are_among(self.words[:, 1], self._title_words))
        in_title = shared / np.maximum(self._words_read, 1)
        likeness = in_title * np.minimum(shared / max(len(self._title_words), 1), 1)
        headline = int(np.argmax((likeness + 0.2) * (1 + self.is_heading + 2 * (self.page.kinds == v.H1))))
        ahead, places = np.cumsum(prose), np.arange(len(prose))
        return [
            in_title,
            likeness,
            places - headline,
            (ahead - prose - ahead[headline]) / (ahead[-1] + 1),
            *self._relation(int(self.page.owners[headline]), self._sums[1], name_scores)[:4],
        ]

    def own_names(self, name_weights: Array) -> Array:
        """Each element's score, from the weight of each row of `page.names`."""
        return np.bincount(self.page.names[:, 0], name_weights, len(self.page.parents)).astype(np.float64)

    def word_scores(self, word_weights: Array) -> Array:
        return np.asarray(self._per_block(word_weights) / np.sqrt(self._words_read + 1))

    def first(self, name_scores: Array, word_scores: Array) -> Array:
        """A row for each feature. The scores are the linear models', for each element and for each block."""
        page, counts, lengths, owners = self.page, self.counts, self.lengths, self.page.owners
        letters, words = np.maximum(lengths, 1), np.maximum(counts[w.WORDS], 1)
        path = along_paths(page.parents, name_scores)[:, owners]
        prose = self._prose / (1 + np.exp(-np.clip(path[0] + word_scores, -20, 20)))
        total, passed = prose.sum() + 1, np.cumsum(prose)
        held = subtree_sums(page.parents, owners, np.column_stack([prose, word_scores, self.is_heading])).T
        images = np.flatnonzero(page.elements[:, b.KIND] == v.IMAGE).astype(np.int32)
        pictures = subtree_sums(page.parents, images, np.ones((len(images), 1)))[:, 0]
        texts = w.numbered(counts[w.TEXT])
        heading, alike = self.last_heading, self.by_style(np.ones(len(lengths)))
        columns = [
            *(lengths, lengths / words, counts[w.ENDING], counts[w.STARTS_LOW], counts[w.STOPS], page.kinds),
            *counts[[w.DIGITS, w.CAPITALS, w.STOPS, w.COMMAS, w.SYMBOLS]] / letters,
            *page.blocks[:, [b.LINKED, b.BOLD, b.ITALIC, b.CODE]].T / self._bytes,
            *page.blocks[:, [b.LINKS, b.BREAKS]].T,
            *(page.flags & _FLAGS != 0),
            *(word_scores, *path, path[0] - path[0] @ (prose + 1e-9) / (prose + 1e-9).sum()),
            name_scores[owners] + name_scores[page.parents[owners]],
            *(np.bincount(texts)[texts], (passed - prose) / total, 1 - passed / total),
            *(alike, self.by_style(prose) / total, self.by_style(lengths) / alike),
            *(self.by_style(self.linked) / alike, self.by_style(word_scores) / alike),
            *(word_scores[heading], self.linked[heading], np.arange(len(lengths)) - heading, passed - passed[heading]),
            *self._title_columns(prose, name_scores),
            *self._relation(self._centre(prose), held[0], name_scores),
        ]
        for container in self._containers:
            blocks, length, linked, _ = self._sums[:, container]
            columns += [blocks, length / blocks, linked / (length + 1), held[0, container] / total]
            columns += [held[1, container] / blocks, held[2, container] / blocks, pictures[container] / blocks]
        for values in (lengths, self.linked, word_scores, counts[w.ENDING], page.kinds):
            columns += _shifted(values, -1, 1)
        return np.array(columns, np.float32)

    def second(self, first: Array, chances: Array, name_scores: Array) -> Array:
        """The first features, and what the first model made of the blocks around each one."""
        page, weights = self.page, np.sqrt(self.lengths)
        likely = chances * self.lengths
        total, passed = likely.sum() + 1, np.cumsum(likely)
        held = subtree_sums(page.parents, page.owners, np.column_stack([likely, chances * weights, weights])).T
        columns = [
            chances,
            *_shifted(chances, -2, -1, 1, 2),
            *_window(chances, weights, 4),
            *_window(chances, weights, 12),
            *((passed - likely) / total, 1 - passed / total, chances[self.last_heading], chances / chances.max()),
            *(self.by_style(chances * weights) / (self.by_style(weights) + 1), self.by_style(likely) / total),
            *self._relation(self._centre(likely), held[0], name_scores),
        ]
        for container in self._containers:
            columns += [held[0, container] / total, held[1, container] / (held[2, container] + 1)]
        return np.concatenate([first, np.array(columns, np.float32)])
