"""The chance that a block is main text. `benchmarks/web/training.py` makes the weights.

Two linear models score the words in classes and ids, and the words of the text. Boosted trees judge each block from
those scores and its other features, and a second set of trees judges it again, knowing the verdicts on its neighbours.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import kernel
from corpusmill.text.web.features import Features

WEIGHTS = Path(__file__).with_name("weights.npz")
TREE_DEPTH = 6
BUCKETS = 1 << 20
# The second trees are not asked about a block that the first think less of than this.
HOPELESS = 0.003


@kernel
def _margins(rows: Array, columns: Array, thresholds: Array, leaves: Array) -> Array:
    """Every tree is complete, with the children of node n at 2n and 2n + 1, so a walk has no branch to mispredict."""
    margins, nodes = np.zeros(len(rows), np.float64), np.empty(len(rows), np.uint32)
    for tree in range(len(leaves)):
        nodes[:] = 1
        own_columns, own_thresholds = columns[tree], thresholds[tree]
        for _ in range(TREE_DEPTH):
            for row in range(len(rows)):
                node = nodes[row]
                nodes[row] = 2 * node + (rows[row, own_columns[node]] > own_thresholds[node])
        for row in range(len(rows)):
            margins[row] += leaves[tree, nodes[row] - (1 << TREE_DEPTH)]
    return margins


class Model:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self._names, self._words = np.zeros((2, BUCKETS), np.float32)
        for table, name in ((self._names, "names"), (self._words, "words")):
            table[weights[f"{name}_buckets"]] = weights[f"{name}_weights"]

    def name_scores(self, features: Features) -> Array:
        return features.own_names(self._names[features.page.names[:, 1] & (BUCKETS - 1)])

    def word_scores(self, features: Features) -> Array:
        return features.word_scores(self._words[features.words[:, 1] & (BUCKETS - 1)])

    def trees(self, name: str, rows: Array) -> Array:
        parts = (self._weights[f"{name}_{part}"] for part in ("columns", "thresholds", "leaves"))
        return np.asarray(1 / (1 + np.exp(-_margins(np.ascontiguousarray(rows), *parts))))

    def chances(self, features: Features, name_scores: Array) -> Array:
        first = features.first(name_scores, self.word_scores(features))
        chances = self.trees("first", first.T)
        doubtful = chances >= HOPELESS
        chances[doubtful] = self.trees("second", features.second(first, chances, name_scores).T[doubtful])
        return chances


@cache
def trained_model() -> Model:
    with np.load(WEIGHTS) as stored:
        return Model(dict(stored))
