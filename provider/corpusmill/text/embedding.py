"""Texts as vectors: one for the whole text and, for a long one, one for each quarter of it.

The mean of a long text tells little more than its subject. Its quarters tell whether it stays alike to the end.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from pathlib import Path

import numpy as np
import pyarrow as pa
import tokenizers

from corpusmill.errors import UserError
from corpusmill.text.arrays import Array, batches
from corpusmill.text.kernels import HASH_SEED, extend_hash, kernel
from corpusmill.text.onnx import open_session

QUARTERS = 4
MOST_WINDOWS = 16
_MOST_UNKNOWN = 0.1
_FEWEST_WITH_LETTERS = 1 / 3
_WORDING_DIMENSIONS = 384
_FEWEST_DIMENSIONS = 16
_BYTES_PER_BATCH = 1 << 18
_GPU_BATCH = 64
_STATIC_DIMENSIONS = 256
# Model2Vec's value for the smooth inverse frequency of Arora et al. 2017.
_SMOOTHING = 1e-4
VECTORS = pa.schema({"vector": pa.large_binary(), "quarters": pa.large_binary(), "is_long": pa.bool_()})
"""16-bit and 8-bit numbers, each vector at a scale of its own. A text that the model cannot read has no `vector`."""


@kernel
def quarter_sums(vectors: Array, rows: Array) -> Array:
    sums = np.zeros((QUARTERS, vectors.shape[1]), np.float32)
    for at, row in enumerate(rows):
        total, vector = sums[at * QUARTERS // len(rows)], vectors[row]
        for dimension in range(len(total)):
            total[dimension] += vector[dimension]
    return sums


@kernel
def quarter_wordings(ids: Array) -> Array:
    """The set of each quarter's tokens, hashed into a vector. The cosine of two is the share that both have."""
    vectors = np.zeros((QUARTERS, _WORDING_DIMENSIONS), np.float32)
    for quarter in range(QUARTERS):
        for token in np.unique(ids[quarter * len(ids) // QUARTERS : (quarter + 1) * len(ids) // QUARTERS]):
            lot = np.int64(extend_hash(HASH_SEED, token) >> np.uint64(33))
            vectors[quarter, (lot >> 1) % _WORDING_DIMENSIONS] += 2 * (lot & 1) - 1
    return vectors


def packed(vectors: Array, dtype: str) -> bytes:
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-30)
    return bytes(np.rint(vectors / largest * np.iinfo(dtype).max).astype(dtype).tobytes())


class Vocabulary:
    def __init__(self, definition: str) -> None:
        tokenizers.set_max_threads(1)
        self._tokenizer, model = tokenizers.Tokenizer.from_str(definition).compile(), json.loads(definition)["model"]
        self.size = len(model["vocab"])
        pieces = model["vocab"]
        pieces = sorted(pieces, key=pieces.__getitem__) if isinstance(pieces, dict) else [piece for piece, _ in pieces]
        # Byte-level vocabularies spell a space and a line break as these letters. Added tokens take the last entry.
        self._has_letter = np.array([*(any(map(str.isalpha, piece.strip("ĠĊ"))) for piece in pieces), False])
        self.pieces: list[str] = pieces
        self.unknown = model["vocab"].get(model["unk_token"]) if model.get("unk_token") else model.get("unk_id")
        [plain], [marked] = self.encode(["a"]), self.encode(["a"], with_marks=True)
        start = marked.tolist().index(plain[0])
        self.marks = marked[:start], marked[start + len(plain) :]
        """The special tokens before and after a text."""

    def encode(self, texts: list[str], with_marks: bool = False) -> list[Array]:
        encodings = self._tokenizer.encode_batch(
            texts, add_special_tokens=with_marks, encode_special_tokens=True, padding=None, truncation=None
        )
        return [np.from_dlpack(encoding.ids_dlpack).astype(np.int64) for encoding in encodings]

    def can_read(self, ids: Array) -> bool:
        """Texts of unknown tokens would all be alike, and so would tables of numbers."""
        with_letters = np.count_nonzero(self._has_letter.take(ids, mode="clip"))
        is_known = np.count_nonzero(ids == self.unknown) <= _MOST_UNKNOWN * len(ids)
        return bool(is_known and with_letters > _FEWEST_WITH_LETTERS * len(ids))


class Embedder:
    def __init__(self, vocabulary: Vocabulary, max_tokens: int) -> None:
        self.vocabulary, self._window = vocabulary, max_tokens - sum(map(len, vocabulary.marks))

    def _windows(self, ids: Array) -> list[Array]:
        """Of even lengths. A text that needs too many is sampled at even steps, from its start to its end."""
        if (count := ceil(len(ids) / self._window)) <= MOST_WINDOWS:
            return np.array_split(ids, count)
        starts = np.linspace(0, len(ids) - self._window, MOST_WINDOWS).astype(int)
        return [ids[start : start + self._window] for start in starts]

    def _sums(self, texts: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
        """For each text, the sum of its tokens' vectors, and that of each quarter."""
        raise NotImplementedError

    def embed(self, texts: pa.Array, always_quarters: bool = False) -> pa.Table:
        rows: list[tuple[bytes | None, bytes, bool]] = []
        for batch in batches(texts, _BYTES_PER_BATCH):
            encoded = self.vocabulary.encode(batch.to_pylist())
            readable = list(map(self.vocabulary.can_read, encoded))
            sums = self._sums([ids for ids, wanted in zip(encoded, readable, strict=True) if wanted])
            for ids, is_readable in zip(encoded, readable, strict=True):
                whole, quarters = next(sums) if is_readable else (np.zeros(1), np.zeros(1))
                # From half a window on, a text could be the paraphrase of a long one.
                parts = packed(quarters, "i1") if always_quarters or 2 * len(ids) > self._window else b""
                rows.append((packed(whole, "<i2") if whole.any() else None, parts, len(ids) > self._window))
        return pa.table([[row[column] for row in rows] for column in range(len(VECTORS))], VECTORS)


class StaticEmbedder(Embedder):
    """A text's vector is the sum of one fixed vector for each token, as in Model2Vec.

    The longer two texts are, the closer such sums come, whatever they say. So its quarters are compared by wording.
    """

    def __init__(self, vocabulary: Vocabulary, max_tokens: int, table: Array) -> None:
        super().__init__(vocabulary, max_tokens)
        self._table = np.array(table, np.float32)
        if self._table.ndim != 2 or len(self._table) < vocabulary.size:
            raise UserError("The model does not have a vector for each token of its tokenizer")

    def _sums(self, texts: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
        for ids in texts:
            # Added tokens lie beyond the table.
            quarters = quarter_sums(self._table, ids[(ids != self.vocabulary.unknown) & (ids < len(self._table))])
            yield quarters.sum(axis=0), quarter_wordings(np.concatenate(self._windows(ids)))


class OnnxEmbedder(Embedder):
    def __init__(self, vocabulary: Vocabulary, max_tokens: int, model: Path, pooling: str, on_gpu: bool) -> None:
        super().__init__(vocabulary, max_tokens)
        self._session, self._pooling = open_session(model, on_gpu), pooling
        # A core gains little from a batch, and in a quantized model a text's result would depend on its neighbours.
        self._batch_size = _GPU_BATCH if on_gpu else 1

    def _token_vectors(self, windows: Array) -> Array:
        """Of windows of one length, with their special tokens."""
        before, after = (np.tile(mark, (len(windows), 1)) for mark in self.vocabulary.marks)
        ids = np.hstack([before, windows, after])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        try:
            vectors = self._session.run(None, {one.name: inputs[one.name] for one in self._session.get_inputs()})[0]
        except Exception as error:  # Its errors have no common base.
            raise UserError(f"The model fails on a text of {ids.shape[1]} tokens: {error!r}") from None
        if vectors.ndim not in (2, 3) or vectors.shape[-1] < _FEWEST_DIMENSIONS:
            raise UserError(f"The model is not an embedding model: for a text, it gives the shape {vectors.shape[1:]}")
        if vectors.ndim == 2 or self._pooling == "cls":
            vectors = (vectors if vectors.ndim == 2 else vectors[:, 0])[:, None].repeat(ids.shape[1], axis=1)
        return np.asarray(vectors, np.float32)

    def _sums(self, texts: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
        by_text = list(map(self._windows, texts))
        windows, vectors = [window for own in by_text for window in own], dict[int, Array]()
        lengths = list(map(len, windows))
        for _, alike in groupby(sorted(range(len(windows)), key=lengths.__getitem__), lengths.__getitem__):
            rows = list(alike)
            for batch in (rows[start : start + self._batch_size] for start in range(0, len(rows), self._batch_size)):
                vectors.update(zip(batch, self._token_vectors(np.stack([windows[row] for row in batch])), strict=True))
        in_order = map(vectors.pop, range(len(windows)))
        for own in by_text:
            tokens = np.concatenate([next(in_order) for _ in own])
            yield tokens.sum(axis=0), quarter_sums(tokens, np.arange(len(tokens)))

    def static_table(self) -> Array:
        """Each token's vector when it stands alone, whitened, and weighed down the more common the token is.

        Vocabularies list their words by frequency, so a word's rank gives that by Zipf's law. They list single
        characters and spare entries apart, and without a low weight, punctuation would make all texts alike.
        """
        tokens, pieces = np.arange(self.vocabulary.size)[:, None], [one.lstrip("#▁Ġ") for one in self.vocabulary.pieces]
        table = np.concatenate([self._token_vectors(some).mean(axis=1) for some in np.array_split(tokens, 256)])
        is_word = np.array([len(piece) > 1 and not piece.startswith("[unused") for piece in pieces])
        table -= table[is_word].mean(axis=0)
        variances, axes = (part[..., -_STATIC_DIMENSIONS:] for part in np.linalg.eigh(np.cov(table[is_word].T)))
        shares = 1 / (np.cumsum(is_word) + 1)
        weights = _SMOOTHING / (_SMOOTHING + shares / shares[is_word].sum())
        weights[~is_word] = weights[is_word].min()
        # In a script such as Chinese, one character is a word.
        weights[[len(piece) == 1 and piece.isalpha() and not piece.isascii() for piece in pieces]] = np.median(weights)
        return np.asarray(table @ axes / np.sqrt(variances.clip(1e-6 * variances.max())) * weights[:, None], np.float32)
