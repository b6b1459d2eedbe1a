"""alt-profanity-check's model, evaluated by a kernel.

The model is TF-IDF over lower-cased words, then five linear classifiers, each calibrated by a sigmoid, averaged.
scikit-learn would split the words in Python, which takes most of the time. A test holds the two to equal scores.
"""

import numpy as np
import pyarrow as pa

from corpusmill.text.arrays import Array, buffers
from corpusmill.text.characters import DIGIT, LETTER, next_point, tables
from corpusmill.text.derived import derived
from corpusmill.text.kernels import HASH_SEED, extend_hash, find_slot, kernel, table_size

_UNDERSCORE = ord("_")


@kernel
def _index_words(data: Array, offsets: Array) -> tuple[Array, Array]:
    keys = np.empty(len(offsets) - 1, np.uint64)
    table = np.zeros(table_size(2 * len(keys)), np.int32)
    for word in range(len(keys)):
        key, at = HASH_SEED, offsets[word]
        while at < offsets[word + 1]:
            point, at = next_point(data, at)
            key = extend_hash(key, point)
        keys[word] = key
        table[find_slot(table, keys, key)] = word + 1
    return keys, table


@kernel
def _margins(
    data: Array, offsets: Array, classes: Array, lower: Array, keys: Array, table: Array, idf: Array, weights: Array
) -> Array:
    """Each sentence's L2-normalized TF-IDF vector times `weights`."""
    margins = np.zeros((len(offsets) - 1, weights.shape[1]))
    counts = np.zeros(len(keys), np.int32)
    present = np.empty(len(keys), np.int32)
    for row in range(len(margins)):
        at, end = offsets[row], offsets[row + 1]
        key = HASH_SEED
        length = distinct = 0
        while at <= end:
            point, at = next_point(data, at) if at < end else (0, at + 1)
            if classes[point] & (LETTER | DIGIT) or point == _UNDERSCORE:
                key = extend_hash(key, lower[point])
                length += 1
                continue
            word = table[find_slot(table, keys, key)] - 1 if length > 1 else -1
            if word >= 0:
                if counts[word] == 0:
                    present[distinct] = word
                    distinct += 1
                counts[word] += 1
            key, length = HASH_SEED, 0
        square = 0.0
        for word in present[:distinct]:
            square += (counts[word] * idf[word]) ** 2
        for word in present[:distinct]:
            value = counts[word] * idf[word] / square**0.5
            for column in range(weights.shape[1]):
                margins[row, column] += value * weights[word, column]
            counts[word] = 0
    return margins


@derived("alt-profanity-check")
def _model() -> tuple[Array, ...]:
    from profanity_check.profanity_check import model, vectorizer

    folds = model.calibrated_classifiers_
    return (
        *(np.array(part) for part in buffers(pa.array(list(vectorizer.get_feature_names_out())))),
        np.array(vectorizer.idf_),
        np.ascontiguousarray(np.column_stack([fold.estimator.coef_[0] for fold in folds])),
        np.array([fold.estimator.intercept_[0] for fold in folds]),
        np.array([fold.calibrators[0].a_ for fold in folds]),
        np.array([fold.calibrators[0].b_ for fold in folds]),
    )


class ProfanityScorer:
    def __init__(self) -> None:
        words, word_offsets, self._idf, self._weights, self._intercepts, self._slopes, self._shifts = _model()
        self._index = _index_words(words, word_offsets)

    def __call__(self, sentences: pa.Array) -> Array:
        margins = _margins(*buffers(sentences), *tables(), *self._index, self._idf, self._weights) + self._intercepts
        return np.asarray((1 / (1 + np.exp(self._slopes * margins + self._shifts))).mean(axis=1))
