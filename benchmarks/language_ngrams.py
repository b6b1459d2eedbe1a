"""Writes the table of the second language detector into the package: `python -m benchmarks.language_ngrams`.

Its frequencies come from the models of Lingua (Peter M. Stahl, Apache-2.0), which counted letters within words in
the Leipzig corpora. They were not counted on the sentences that measure our accuracy.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.isolation import ROOT
from corpusmill.recipe.languages import language_code
from corpusmill.text.arrays import Array
from corpusmill.text.kernels import HASH_PRIME, HASH_SEED
from corpusmill.text.ngrams import BUCKET_BITS, STEPS, TABLE

# A language with a script of its own needs no second opinion. Lingua's models of Devanagari lack its vowel signs.
_LEFT_OUT = ("bn", "el", "gu", "he", "hi", "hy", "ja", "ka", "ko", "mr", "pa", "ta", "te", "th", "zh")
_FLOOR = 1e-5
"""The frequency that an n-gram is taken to have in a language that has no entry for it."""


def _hashes(grams: Array) -> Array:
    """As `extend_hash`, for each row of code points."""
    state = np.full(len(grams), HASH_SEED)
    for column in grams.T:
        state = (state ^ column.astype(np.uint64)) * HASH_PRIME
        state ^= state >> np.uint64(32)
    return state


class _Order:
    """The n-grams of one length. Lingua gives the chance of each one's last letter after its others."""

    def __init__(self, file: Path, length: int, shorter: "_Order | None") -> None:
        by_chance = json.loads(pa.input_stream(file, compression="brotli").read())["ngrams"]
        points = np.frombuffer((" ".join(by_chance.values()) + " ").encode("utf-32-le"), np.uint32)
        chances = np.repeat(
            [float(Fraction(one)) for one in by_chance], [own.count(" ") + 1 for own in by_chance.values()]
        )
        grams = points.reshape(-1, length + 1)[:, :length]
        order = _hashes(grams).argsort()
        self.grams, self._keys = grams[order], _hashes(grams[order])
        self.shares: Array = chances[order] * (shorter.shares[shorter.find(self.grams[:, :-1])] if shorter else 1)

    def find(self, grams: Array) -> Array:
        return np.asarray(np.searchsorted(self._keys, _hashes(grams)).clip(max=len(self._keys) - 1))

    def sums(self, grams: Array, shares: Array) -> Array:
        return np.bincount(self.find(grams), shares, len(self.grams))


def _frequencies(folder: Path) -> Iterator[tuple[Array, Array]]:
    """With spaces at words' ends. An n-gram starts a word as often as it occurs with no letter before it."""
    orders: list[_Order] = []
    for length, name in enumerate(("uni", "bi", "tri", "quadri", "five"), 1):
        orders.append(_Order(folder / f"{name}grams.json.br", length, orders[-1] if orders else None))
    pairs = list(pairwise(orders))
    endings = [own.shares - own.sums(longer.grams[:, :-1], longer.shares) for own, longer in pairs]
    yield orders[-1].grams, orders[-1].shares
    for index, (own, longer) in enumerate(pairs):
        space = np.full((len(own.grams), 1), ord(" "), np.uint32)
        yield own.grams, own.shares
        yield np.hstack([space, own.grams]), own.shares - own.sums(longer.grams[:, 1:], longer.shares)
        yield np.hstack([own.grams, space]), endings[index]
        if index + 1 < len(endings):
            yield (
                np.hstack([space, own.grams, space]),
                endings[index] - own.sums(longer.grams[:, 1:], endings[index + 1]),
            )


def table(models: Path) -> dict[str, Array]:
    folders = [folder for folder in sorted(models.iterdir()) if folder.name not in _LEFT_OUT]
    entries, expected = [], []
    for language, folder in enumerate(folders):
        weighted = total = 0.0
        for grams, shares in _frequencies(folder):
            # The detector reads only the longer n-grams, and the letters beyond ASCII.
            is_read = (grams.shape[1] >= 4) | ((grams.shape[1] == 1) & (grams[:, 0] > 127))
            is_read |= (grams.shape[1] == 3) & (grams[:, 0] == ord(" "))
            chosen = is_read & (shares > 1.5 * _FLOOR)
            weights = np.round(np.log1p(shares[chosen] / _FLOOR) * STEPS)
            buckets = _hashes(grams[chosen]) >> np.uint64(64 - BUCKET_BITS)
            entries.append(np.column_stack([buckets.astype(np.int64), np.full(len(buckets), language), weights]))
            weighted, total = weighted + shares[chosen] @ weights, total + shares[is_read].clip(0).sum()
        expected.append(weighted / total)
    buckets, languages, weights = np.unique(np.concatenate(entries).astype(np.int64), axis=0).T
    return {
        "codes": np.array([language_code(folder.name) for folder in folders]),
        "expected": np.array(expected),
        "gaps": np.diff(buckets, prepend=0).astype(np.uint16),
        "languages": languages.astype(np.uint8),
        "weights": weights.astype(np.uint8),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        install = [
            "pip",
            "install",
            "--quiet",
            "--no-config",
            "--no-deps",
            "--python",
            sys.executable,
            "--target",
            scratch,
        ]
        subprocess.run([ROOT / ".tools" / "bin" / "uv", *install, "lingua-language-detector==1.3.5"], check=True)
        np.savez_compressed(TABLE, **table(Path(scratch, "lingua", "language-models")))  # type: ignore[arg-type]
