"""Locality-sensitive hashing of signatures: which documents to compare, and which of them survive."""

import math

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import extend_hash, find_slot, hash_range, kernel, table_size
from corpusmill.text.minhash import PERMUTATIONS

# Pages of one template can fill a bucket without resembling each other. Comparing a document with only the
# latest survivors of each of its buckets keeps the work linear; a true twin nearly always shares another band.
_COMPARED_PER_BUCKET = 64


def rows_per_band(threshold: float) -> int:
    """The widest band that still finds 99.9% of the pairs halfway between the threshold and 1.

    A pair of similarity s shares one of b bands of r rows with probability 1 - (1 - s^r)^b. At 0.8 this gives 14 x 8.
    """
    similarity = (1 + threshold) / 2
    return max(rows for rows in range(1, 17) if (1 - similarity**rows) ** (PERMUTATIONS // rows) <= 0.001)


@kernel
def _band_keys(signatures: Array, rows: int) -> Array:
    keys = np.empty((len(signatures), signatures.shape[1] // rows), np.uint64)
    for document in range(len(keys)):
        for band in range(keys.shape[1]):
            keys[document, band] = extend_hash(hash_range(signatures[document], band * rows, (band + 1) * rows), band)
    return keys


def band_keys(signatures: Array, threshold: float) -> Array:
    """For each signature, the bucket of each of its bands."""
    return _band_keys(np.require(signatures, requirements=["C", "W"]), rows_per_band(threshold))


@kernel
def _twins(signatures: Array, keys: Array, bands: int, needed: int, settled: int, candidates: int) -> Array:
    twins = np.full(len(signatures), -1, np.int64)
    table = np.zeros(table_size(len(keys)), np.int32)
    earlier_in_bucket = np.zeros(len(keys), np.int32)
    for document in range(len(signatures)):
        best = needed - 1
        for own in range(document * bands, (document + 1) * bands):
            entry = table[find_slot(table, keys, keys[own])]
            for _ in range(_COMPARED_PER_BUCKET if document >= settled else 0):
                if entry == 0:
                    break
                survivor = (entry - 1) // bands
                equal = 0
                for index in range(signatures.shape[1]):
                    equal += signatures[document, index] == signatures[survivor, index]
                if equal > best or (equal == best and survivor < twins[document]):
                    best = equal
                    twins[document] = survivor
                entry = earlier_in_bucket[entry - 1]
        if twins[document] < 0 and document < candidates:
            for own in range(document * bands, (document + 1) * bands):
                slot = find_slot(table, keys, keys[own])
                earlier_in_bucket[own] = table[slot]
                table[slot] = own + 1
    return twins


def equal_values_needed(threshold: float) -> int:
    """In how many places two signatures must agree for their documents to be near duplicates."""
    return math.ceil(threshold * PERMUTATIONS - 1e-9)


def find_twins(signatures: Array, threshold: float, settled: int = 0, only_settled: bool = False) -> Array:
    """For each row, the earlier surviving row that it most resembles, or -1 if it survives itself.

    Only survivors are compared with, so in a chain A~B~C, C is never dropped for A or for the dropped B.
    The first `settled` rows survive whatever they resemble. With `only_settled`, no other row can be a twin.
    """
    signatures = np.require(signatures, requirements=["C", "W"])
    keys = band_keys(signatures, threshold)
    needed = equal_values_needed(threshold)
    return _twins(
        signatures, keys.ravel(), keys.shape[1], needed, settled, settled if only_settled else len(signatures)
    )


@kernel
def _join(parent: Array, a: int, b: int) -> None:
    """Union-find in which the lowest is the root, so that one pass from the front leaves every entry at its root."""
    while parent[a] != a:
        parent[a] = parent[parent[a]]
        a = parent[a]
    while parent[b] != b:
        parent[b] = parent[parent[b]]
        b = parent[b]
    parent[max(a, b)] = min(a, b)


@kernel
def _flattened(parent: Array) -> Array:
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]
    return parent


@kernel
def _roots(left: Array, right: Array, count: int) -> Array:
    parent = np.arange(count)
    for edge in range(len(left)):
        _join(parent, left[edge], right[edge])
    return _flattened(parent)


@kernel
def _bucket_roots(buckets: Array, documents: Array, table: Array) -> Array:
    parent = np.arange(len(buckets), dtype=np.int32)
    for row in range(len(buckets)):
        if row and documents[row] == documents[row - 1]:
            _join(parent, row, row - 1)
        slot = find_slot(table, buckets, buckets[row])
        if table[slot]:
            _join(parent, row, table[slot] - 1)
        else:
            table[slot] = row + 1
    return _flattened(parent)


def bucket_components(buckets: Array, documents: Array) -> tuple[Array, Array]:
    """As `components`, for documents that are joined by their buckets. The rows must be in the documents' order."""
    buckets, documents = buckets.view(), documents.view()
    buckets.flags.writeable = documents.flags.writeable = False  # So that numba compiles one variant.
    roots = _bucket_roots(buckets, documents, np.zeros(table_size(len(buckets)), np.int32))
    firsts = np.ones(len(documents), np.bool_)
    firsts[1:] = documents[1:] != documents[:-1]
    return documents[firsts], documents[roots[firsts]]


def components(left: Array, right: Array) -> tuple[Array, Array]:
    """The nodes of a graph given by its edges, in order, and the lowest node connected to each."""
    nodes, index = np.unique(np.concatenate([left, right]), return_inverse=True)
    return nodes, nodes[_roots(index[: len(left)], index[len(left) :], len(nodes))]
