"""Trains the extractor's model, and writes its weights into the package: `python -m benchmarks.web.training`.

Each model learns from the scores that the ones before it give to sites which they have not seen, as they will in use.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from benchmarks.web.examples import Example, example
from benchmarks.web.pages import trafilatura_pages, wcxb_pages
from corpusmill.text.arrays import Array
from corpusmill.text.web.model import BUCKETS, HOPELESS, TREE_DEPTH, WEIGHTS, Model

Weights = dict[str, Array]

_FOLDS = 3
_FEWEST_SITES = 6
"""That use a word, for it to get a weight. So no weight is about one site."""
# By the kind of page. trafilatura's pages have none, and are the only ones that are not all English.
_PAGE_WEIGHTS = {"": 2.0, "article": 1.0, "documentation": 0.7, "forum": 0.5, "service": 0.3, "product": 0.3}
_USUAL_PAGE_WEIGHT = 100
# These pages get no scores for their words or classes, like one in an unknown language or with coded classes.
_SHARE_WITHOUT_WORDS, _SHARE_WITHOUT_NAMES = 0.15, 0.1
_SHARE_OF_MENU_ITEMS = 0.2
_PAGES_FOR_A_SHORT_ONE = 7


def examples() -> Iterator[Example]:
    """Passages label only a few blocks of a page. trafilatura's text labels the others, at a sixth of the weight."""
    import trafilatura

    for page in trafilatura_pages(held_out=False):
        yield from filter(
            None, [example(page, trafilatura.extract(page.html, fast=True, include_comments=False) or "")]
        )
    for page in wcxb_pages("dev", _PAGE_WEIGHTS):
        yield from filter(None, [example(page, page.main_text)])


def _sampled_weights(one: Example, chance: np.random.Generator) -> Array:
    """No long page outweighs the others, and a share of the short links stands for all of them."""
    is_menu = ~one.labels & (one.features.linked > 0.9) & (one.features.lengths < 30) & (one.weights < 1)
    weights = one.weights * _PAGE_WEIGHTS[one.page.kind] * min(1, _USUAL_PAGE_WEIGHT / one.weights.sum()) ** 0.5
    return np.where(is_menu, (chance.random(len(weights)) < _SHARE_OF_MENU_ITEMS) / _SHARE_OF_MENU_ITEMS, 1) * weights


def _word_counts(one: Example) -> Any:
    blocks, hashes = one.features.words.T
    scale = 1 / np.sqrt(np.bincount(blocks, minlength=len(one.labels)) + 1)
    return sparse.csr_matrix((scale[blocks], (blocks, hashes % BUCKETS)), (len(one.labels), BUCKETS))


def _name_counts(one: Example) -> Any:
    """The words of all the elements around each block."""
    page, rows, elements = one.features.page, [], []
    blocks, around = np.arange(len(one.labels)), page.owners
    while len(blocks):
        rows.append(blocks)
        elements.append(around)
        blocks, around = blocks[around > 0], page.parents[around[around > 0]]
    places = np.concatenate(rows), np.concatenate(elements)
    paths = sparse.csr_matrix((np.ones(len(places[0])), places), (len(one.labels), len(page.parents)))
    places = page.names[:, 0], page.names[:, 1] % BUCKETS
    return paths @ sparse.csr_matrix((np.ones(len(page.names)), places), (len(page.parents), BUCKETS))


def _out_of_fold(folds: Array, fit: Callable[[Array], Weights]) -> tuple[Weights, list[Weights]]:
    """From all the rows, and for each fold from the others."""
    return fit(folds >= 0), [fit(folds != fold) for fold in range(_FOLDS)]


def _linear(name: str, counts: Sequence[Any], sites: Sequence[int], strength: float, *rows: Array) -> Any:
    labels, weights, folds = rows
    used = {
        (site, bucket) for site, own in zip(sites, counts, strict=True) for bucket in np.unique(own.indices).tolist()
    }
    buckets = np.array([one for one, count in Counter(bucket for _, bucket in used).items() if count >= _FEWEST_SITES])
    matrix = sparse.vstack(counts, "csr")[:, (buckets := np.sort(buckets))]

    def fit(chosen: Array) -> Weights:
        chosen = chosen & (weights > 0)
        model = LogisticRegression(C=strength, max_iter=60).fit(matrix[chosen], labels[chosen], weights[chosen])
        return {f"{name}_buckets": buckets.astype(np.int32), f"{name}_weights": model.coef_[0].astype(np.float16)}

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return _out_of_fold(folds, fit)


def _exported(name: str, model: Any) -> Weights:
    trees = [predictors[0].nodes for predictors in model._predictors]
    size = 1 << TREE_DEPTH
    columns, thresholds = np.zeros((len(trees), size), np.uint8), np.full((len(trees), size), np.inf, np.float32)
    leaves = np.zeros((len(trees), size), np.float32)
    for tree, nodes in enumerate(trees):
        pending = [(nodes[0], 1)]
        while pending:
            node, place = pending.pop()
            if place >= size:
                leaves[tree, place - size] = node["value"]
            elif node["is_leaf"]:
                pending.append((node, 2 * place))
            else:
                columns[tree, place], thresholds[tree, place] = node["feature_idx"], node["num_threshold"]
                pending += [(nodes[node["left"]], 2 * place), (nodes[node["right"]], 2 * place + 1)]
    leaves[0] += model._baseline_prediction.item()
    return {f"{name}_columns": columns, f"{name}_thresholds": thresholds, f"{name}_leaves": leaves}


def _trees(name: str, count: int, rate: float, matrix: Array, labels: Array, weights: Array, folds: Array) -> Any:
    def fit(chosen: Array) -> Weights:
        chosen = chosen & (weights > 0)
        model = HistGradientBoostingClassifier(
            learning_rate=rate,
            max_iter=count,
            max_depth=TREE_DEPTH,
            max_leaf_nodes=40,
            min_samples_leaf=100,
            l2_regularization=30,
            max_features=0.3,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        )
        return _exported(name, model.fit(matrix[chosen], labels[chosen], weights[chosen]))

    return _out_of_fold(folds, fit)


def train(pages: Sequence[Example]) -> tuple[Weights, list[Weights]]:
    """The model, and for each fold of the sites one that has not seen them."""
    chance = np.random.default_rng(0)
    pages = [*pages, *(one.shortened(int(chance.integers(30, 300))) for one in pages[::_PAGES_FOR_A_SHORT_ONE])]
    sites = [one.page.site for one in pages]
    page_folds = [fold_of(one) for one in pages]
    labels = np.concatenate([one.labels for one in pages])
    weights = np.concatenate([_sampled_weights(one, chance) for one in pages])
    folds = np.repeat(page_folds, [len(one.labels) for one in pages])
    whole: Weights = {}
    by_fold: list[Weights] = [{} for _ in range(_FOLDS)]

    def add(trained: tuple[Weights, list[Weights]]) -> None:
        for held, more in zip([whole, *by_fold], [trained[0], *trained[1]], strict=True):
            held.update(more)

    add(_linear("names", list(map(_name_counts, pages)), sites, 0.02, labels, weights, folds))
    add(_linear("words", list(map(_word_counts, pages)), sites, 1, labels, weights, folds))
    models = list(map(Model, by_fold))
    names, firsts = [], []
    for one, fold in zip(pages, page_folds, strict=True):
        names.append(models[fold].name_scores(one.features) * (chance.random() > _SHARE_WITHOUT_NAMES))
        words = models[fold].word_scores(one.features) * (chance.random() > _SHARE_WITHOUT_WORDS)
        firsts.append(one.features.first(names[-1], words))
    add(_trees("first", 100, 0.15, np.concatenate(firsts, axis=1).T, labels, weights, folds))
    chances = [models[fold].trees("first", first.T) for fold, first in zip(page_folds, firsts, strict=True)]
    seconds = [one.features.second(*own) for one, *own in zip(pages, firsts, chances, names, strict=True)]
    weights = weights * (np.concatenate(chances) >= HOPELESS)
    add(_trees("second", 120, 0.08, np.concatenate(seconds, axis=1).T, labels, weights, folds))
    return whole, by_fold


def fold_of(one: Example) -> int:
    return one.page.site // 3 % _FOLDS


if __name__ == "__main__":
    np.savez_compressed(WEIGHTS, **train(list(examples()))[0])  # type: ignore[arg-type]
