"""What the model sees of each block: its own text, its place in the page, and what stands around it."""

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.characters import tables
from corpusmill.text.web import blocks as b
from corpusmill.text.web import vocabulary as v
from corpusmill.text.web import wording as w
from corpusmill.text.web.columns import first_columns, outline_of, second_columns
from corpusmill.text.web.trees import along_paths


class Features:
    def __init__(self, page: b.Page, title: str) -> None:
        self.page = page
        starts, ends = (page.blocks[:, column].astype(np.int64) for column in (b.START, b.END))
        counts, self.words = w.measure(page.text, starts, ends, *tables())
        self.counts = counts.T
        self.outline = outline = outline_of(page.elements, page.blocks, page.parents, page.owners, counts)
        self.lengths, self.linked = outline.lengths, outline.linked
        text = v.as_array(title).copy()
        self._title_words = w.measure(text, np.array([0]), np.array([len(text)]), *tables())[1]

    def own_names(self, name_weights: Array) -> Array:
        """Each element's score, from the weight of each row of `page.names`."""
        return np.bincount(self.page.names[:, 0], name_weights, len(self.page.parents)).astype(np.float64)

    def word_scores(self, word_weights: Array) -> Array:
        blocks, count = self.words[:, 0].astype(np.int64), len(self.lengths)
        return np.asarray(np.bincount(blocks, word_weights, count) / np.sqrt(np.bincount(blocks, minlength=count) + 1))

    def first(self, name_scores: Array, word_scores: Array) -> Array:
        """A row for each feature. The scores are the linear models', for each element and for each block."""
        page = self.page
        paths = along_paths(page.parents, name_scores)
        path = paths[:, page.owners][0]
        prose = self.outline.prose / (1 + np.exp(-(path + word_scores).clip(-20, 20)))
        weights = prose + 1e-9
        markup, names = (page.elements, page.blocks, page.flags), (name_scores, paths, path @ weights / weights.sum())
        wording = self.counts.T, self.words, self._title_words, w.numbered(self.counts[w.TEXT].copy())
        return first_columns(self.outline, markup, wording, names, word_scores, prose, prose.sum() + 1).T

    def second(self, first: Array, chances: Array, name_scores: Array) -> Array:
        """The first features, and what the first model made of the blocks around each one."""
        likely = chances * self.lengths
        added = second_columns(self.outline, chances, likely, likely.sum() + 1, name_scores)
        return np.concatenate([first.T, added], axis=1).T
