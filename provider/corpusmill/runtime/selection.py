"""Exact selection of the documents with the lowest keys, in fixed memory, however many there are.

Workers count the keys by their next byte, and the driver follows the one byte in which the wanted weight is reached.
Once few keys share the bytes so far, it fetches them. Each round reads only a narrow file for each shard.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.runtime.pieces import Piece, step
from corpusmill.runtime.sharding import even_ranges
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder

Keys = NDArray[np.bytes_]
"""16 bytes each. Equal ones are chosen or left together."""
_KEY = np.dtype("S16")
MOST_FETCHED_KEYS = 2048
DOCUMENTS_PER_PIECE = 2_000_000
_MOST_PIECES = 256


class Computing(Protocol):
    """A job."""

    def compute(self, what: str, pieces: Sequence[Piece[Any]]) -> list[Any]: ...


@dataclass(frozen=True)
class Selection:
    """Keys in hexadecimal. By default it holds nothing."""

    below: str | None = ""
    """The lowest key that is left out, or None if none is."""
    also: list[str] = field(default_factory=list)
    """Higher keys, whose documents fill the weight that was still wanted."""

    def holds(self, keys: Keys) -> NDArray[np.bool_]:
        if self.below is None:
            return np.ones(len(keys), np.bool_)
        limit, *others = np.array([bytes.fromhex(key) for key in (self.below, *self.also)], _KEY)
        return np.asarray((keys < limit) | np.isin(keys, np.array(others, _KEY)))


@dataclass(frozen=True)
class KeyFile:
    file: File
    documents: int
    weight: int


@dataclass(frozen=True)
class Pool:
    """What to choose from."""

    files: list[KeyFile]
    is_weighted: bool = False
    """If not, each document counts as one."""
    without: Selection = field(default_factory=Selection)

    def read(self, work: WorkFolder, prefix: bytes = b"") -> Iterator[tuple[Keys, NDArray[Any]]]:
        for one in self.files:
            keys, weights = read_keys(work, one.file)
            starts = keys.view(np.uint8).reshape(-1, 16)[:, : len(prefix)]
            wanted = (starts == np.frombuffer(prefix, np.uint8)).all(axis=1) & ~self.without.holds(keys)
            yield keys[wanted], weights[wanted] if self.is_weighted else np.ones(wanted.sum(), np.int64)

    def divided(self) -> list["Pool"]:
        sizes = [one.documents for one in self.files]
        groups = even_ranges(sizes, max(DOCUMENTS_PER_PIECE, sum(sizes) / _MOST_PIECES))
        return [Pool(self.files[own.start : own.stop], self.is_weighted, self.without) for own in groups]


def scrambled(values: NDArray[Any]) -> NDArray[np.uint64]:
    """SplitMix64's output function. It is one-to-one, so distinct values stay distinct."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def keys_from(high: NDArray[Any], low: NDArray[Any]) -> Keys:
    return np.column_stack([high, low]).astype(">u8").view(_KEY).ravel()


def write_keys(work: WorkFolder, key: str, keys: Keys, weights: NDArray[Any]) -> KeyFile:
    high, low = keys.view(">u8").reshape(-1, 2).astype(np.uint64).T
    table = pa.table({"high": high, "low": low, "weight": weights.astype(np.int64)})
    return KeyFile(work.store_table(f"{key}.parquet", table, use_dictionary=False), len(keys), int(weights.sum()))


def read_keys(work: WorkFolder, file: File) -> tuple[Keys, NDArray[Any]]:
    high, low, weights = (column.to_numpy() for column in work.load_table(file).columns)
    return keys_from(high, low), weights


@step(version=1)
def key_counts(work: WorkFolder, key: str, pool: Pool, prefix: str) -> list[list[int]]:
    """The documents and the weight for each value of the byte after the prefix."""
    counts = np.zeros((2, 256), np.int64)
    for keys, weights in pool.read(work, bytes.fromhex(prefix)):
        following = keys.view(np.uint8)[len(prefix) // 2 :: 16]
        counts += [np.bincount(following, minlength=256), np.bincount(following, weights, 256).astype(np.int64)]
    return list(counts.tolist())


@step(version=1)
def key_weights(work: WorkFolder, key: str, pool: Pool, prefix: str) -> dict[str, int]:
    found: Counter[str] = Counter()
    for keys, weights in pool.read(work, bytes.fromhex(prefix)):
        distinct, index = np.unique(keys, return_inverse=True)
        for one, weight in zip(distinct.tolist(), np.bincount(index, weights).tolist(), strict=True):
            found[one.ljust(16, b"\0").hex()] += int(weight)
    return dict(found)


def _filled(weights: Counter[str], wanted: int) -> Selection:
    """Takes keys in order while they fit, and then whichever bring the total closer."""
    left_out, taken = [], []
    for key in sorted(weights):
        if weights[key] <= wanted:
            wanted -= weights[key]
            taken.append(key)
        else:
            left_out.append(key)
    if not left_out:
        return Selection(None)
    if weights[lightest := min(left_out, key=weights.__getitem__)] < 2 * wanted:
        taken.append(lightest)
    return Selection(left_out[0], [key for key in taken if key >= left_out[0]])


def lowest(job: Computing, pool: Pool, wanted: int) -> Selection:
    """The lowest keys whose weights add up to `wanted`."""
    if not wanted:
        return Selection()
    groups, prefix, documents = pool.divided(), "", sum(one.documents for one in pool.files)
    while documents > MOST_FETCHED_KEYS and len(prefix) < 2 * _KEY.itemsize:
        counts, weights = np.sum(job.compute("key counts", [key_counts(group, prefix) for group in groups]), axis=0)
        if (byte := int(np.searchsorted(np.cumsum(weights), wanted, "right"))) == 256:
            return Selection(None)
        prefix, documents, wanted = f"{prefix}{byte:02x}", counts[byte], wanted - int(weights[:byte].sum())
    fetched = job.compute("key lists", [key_weights(group, prefix) for group in groups])
    return _filled(sum(map(Counter, fetched), Counter()), wanted)
