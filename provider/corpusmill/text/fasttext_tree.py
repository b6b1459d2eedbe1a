"""The likeliest label of a fastText model with a hierarchical softmax, such as lid.176.

The library spends most of its time on cutting each word into n-grams and on unpacking quantized vectors. This does the
first once for each common word and the second once for the model. It adds the same numbers in the same order.
"""

import numpy as np
import pyarrow as pa

from corpusmill.recipe.languages import UNDETERMINED, language_code
from corpusmill.text.arrays import Array, buffers
from corpusmill.text.characters import has_at, phrases
from corpusmill.text.fasttext_file import LABEL_PREFIX, TreeModel
from corpusmill.text.kernels import HASH_SEED, extend_hash, find_slot, hash_range, kernel, table_size

_BLANK, _WORD_START, _WORD_END = map(ord, " <>")
_LABEL_PREFIX = phrases(LABEL_PREFIX)[0]
_REMEMBERED_WORDS = 1 << 16
# fastText adds this to a probability before it takes the logarithm.
_FLOOR = 1e-5

_Ngrams = tuple[int, int, Array, Array]
"""Their least and most characters, each bucket's row, and a bit for whether it has one, which the cache can hold."""


@kernel
def _index_words(data: Array, offsets: Array) -> tuple[Array, Array]:
    keys = np.empty(len(offsets) - 1, np.uint64)
    table = np.zeros(table_size(len(keys)), np.int32)
    for word in range(len(keys)):
        keys[word] = hash_range(data, offsets[word], offsets[word + 1])
        table[find_slot(table, keys, keys[word])] = word + 1
    return table, keys


@kernel
def _ngram_rows(line: Array, start: int, end: int, ngrams: _Ngrams, rows: Array, count: int) -> int:
    """Append the rows of the runs of characters in a word, which counts as having angle brackets around it."""
    shortest, longest, row_of_bucket, has_row = ngrams
    for first in range(start - 1, end + 1):
        if start <= first < end and line[first] & 0xC0 == 0x80:
            continue
        state, characters = np.uint32(2166136261), 0
        for at in range(first, end + 1):
            byte = _WORD_START if at < start else _WORD_END if at == end else np.int8(line[at])
            # FNV-1a, but of signed bytes.
            state = np.uint32((state ^ np.uint32(byte)) * np.uint32(16777619))
            if at + 1 < end and line[at + 1] & 0xC0 == 0x80:
                continue
            characters += 1
            if characters >= shortest and (characters > 1 or start <= first < end):
                bucket = state % np.uint32(len(row_of_bucket))
                if has_row[bucket >> 3] >> (bucket & 7) & 1:
                    rows[count] = row_of_bucket[bucket]
                    count += 1
            if characters == longest:
                break
    return count


@kernel
def _find_rows(line: Array, vocabulary: tuple[Array, Array], ngrams: _Ngrams, seen: Array, rows: Array) -> int:
    """A row of `seen` holds the two halves of a recent word's hash, its number of rows, and those."""
    table, keys = vocabulary
    count = at = 0
    while at < len(line):
        start, key = at, HASH_SEED
        while at < len(line) and line[at] != _BLANK:
            key = extend_hash(key, line[at])
            at += 1
        slot, low, high = key % np.uint64(_REMEMBERED_WORDS), np.int32(key), np.int32(key >> np.uint64(32))
        if seen[slot, 0] == low and seen[slot, 1] == high:
            for index in range(seen[slot, 2]):
                rows[count + index] = seen[slot, 3 + index]
            count += seen[slot, 2]
        elif at > start and not has_at(line, start, at, _LABEL_PREFIX):
            first, rows[count] = count, table[find_slot(table, keys, key)] - 1
            count += rows[count] >= 0
            if ngrams[1]:
                count = _ngram_rows(line, start, at, ngrams, rows, count)
            if 3 + count - first <= seen.shape[1]:
                seen[slot, 0], seen[slot, 1], seen[slot, 2] = low, high, count - first
                for index in range(count - first):
                    seen[slot, 3 + index] = rows[first + index]
        at += 1
    return count


@kernel
def _mean(vectors: Array, rows: Array) -> Array:
    total = np.zeros(vectors.shape[1], np.float32)
    for row in rows:
        for axis in range(len(total)):
            total[axis] += vectors[row, axis]
    for axis in range(len(total)):
        total[axis] *= np.float32(1 / len(rows))
    return total


@kernel
def _likeliest_leaf(hidden: Array, forks: Array, children: Array) -> tuple[int, np.float32]:
    """Depth first, leaving out each branch that is already less likely than the best leaf so far."""
    leaves = len(children) + 1
    nodes, scores = np.empty(leaves + 1, np.int64), np.empty(leaves + 1, np.float32)
    nodes[0], scores[0], waiting = 2 * leaves - 2, 0, 1
    best, most = -1, np.float32(np.log(_FLOOR))
    while waiting:
        waiting -= 1
        node, score = nodes[waiting], scores[waiting]
        if score < most:
            continue
        if node < leaves:
            best, most = node, score
            continue
        dot = np.float32(0)
        for axis in range(len(hidden)):
            dot += forks[node - leaves, axis] * hidden[axis]
        right = np.float32(1.0 / (np.float32(1) + np.exp(-dot)))
        for side, chance in ((1, right), (0, np.float32(1.0 - right))):
            nodes[waiting], scores[waiting] = children[node - leaves, side], score + np.float32(np.log(chance + _FLOOR))
            waiting += 1
    return best, np.exp(most)


@kernel
def _predict(
    lines: tuple[Array, Array],
    vocabulary: tuple[Array, Array],
    ngrams: _Ngrams,
    seen: Array,
    line_end: int,
    network: tuple[Array, Array, Array],
) -> tuple[Array, Array]:
    (data, offsets), (vectors, forks, children) = lines, network
    labels, scores = np.empty(len(offsets) - 1, np.int64), np.empty(len(offsets) - 1, np.float32)
    for number in range(len(labels)):
        line = data[offsets[number] : offsets[number + 1]]
        # Words of one letter have the most rows for their length.
        rows = np.empty((len(line) + 1) * (2 * ngrams[1] + 1) + 1, np.int32)
        count = _find_rows(line, vocabulary, ngrams, seen, rows)
        rows[count] = line_end
        labels[number], scores[number] = _likeliest_leaf(_mean(vectors, rows[: count + 1]), forks, children)
    return labels, scores


def _huffman_tree(counts: list[int]) -> Array:
    """The two children of each fork. The labels come most frequent first, and the forks are numbered after them."""
    weights, children = list(counts), []
    leaf, fork = len(counts) - 1, len(counts)
    for _ in counts[1:]:
        pair = []
        for _ in range(2):
            if leaf >= 0 and (fork == len(weights) or weights[leaf] < weights[fork]):
                pair.append(leaf)
                leaf -= 1
            else:
                pair.append(fork)
                fork += 1
        children.append(pair)
        weights.append(sum(weights[node] for node in pair))
    return np.array(children, np.int64).reshape(-1, 2)


class TreeDetector:
    """A language detector whose score is the model's probability."""

    def __init__(self, model: TreeModel) -> None:
        self._labels = list(model.labels)
        spellings = np.frombuffer(b"".join(model.words), np.uint8)
        self._vocabulary = _index_words(spellings, np.cumsum([0, *map(len, model.words)]))
        has_row = model.row_of_bucket >= 0
        self._ngrams = *model.ngram_lengths, model.row_of_bucket, np.packbits(has_row, bitorder="little")
        # In a pruned model, a word has few rows.
        self._seen = np.zeros((_REMEMBERED_WORDS, 64 if has_row.all() else 16), np.int32)
        self._line_end = model.line_end
        self._network = model.vectors, model.forks, _huffman_tree(list(model.labels.values()))

    def languages(self) -> set[str]:
        return set(map(language_code, self._labels))

    def detect(self, samples: list[str]) -> list[tuple[str, float]]:
        """Only blanks separate the words of a sample."""
        lines = buffers(pa.array([sample.replace("</s>", " ") for sample in samples], pa.large_string()))
        labels, scores = _predict(lines, self._vocabulary, self._ngrams, self._seen, self._line_end, self._network)
        return [
            (self._labels[label], min(score, 1.0)) if label >= 0 else (UNDETERMINED, 0.0)
            for label, score in zip(labels.tolist(), scores.tolist(), strict=True)
        ]
