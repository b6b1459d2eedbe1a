"""Kernels over a tree that is given as each element's parent. A parent comes before its children, and 0 is the root."""

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import kernel


@kernel
def subtree_sums(parents: Array, owners: Array, values: Array) -> Array:
    """For each element, the sums of the rows of `values` whose owners lie in it."""
    sums = np.zeros((len(parents), values.shape[1]), np.float64)
    for row in range(len(owners)):
        for column in range(values.shape[1]):
            sums[owners[row], column] += values[row, column]
    for element in range(len(parents) - 1, 0, -1):
        for column in range(values.shape[1]):
            sums[parents[element], column] += sums[element, column]
    return sums


@kernel
def along_paths(parents: Array, values: Array) -> Array:
    """For each element, the sum, the least and the greatest of the values from the root down to it."""
    found = np.zeros((3, len(parents)), np.float64)
    for element in range(1, len(parents)):
        parent, value = parents[element], values[element]
        found[0, element] = found[0, parent] + value
        found[1, element] = min(found[1, parent], value)
        found[2, element] = max(found[2, parent], value)
    return found


@kernel
def nearest_marked(parents: Array, marked: Array) -> Array:
    """For each element, itself if it is marked, or else its nearest marked ancestor, or else the root."""
    found = np.zeros(len(parents), np.int32)
    for element in range(1, len(parents)):
        found[element] = element if marked[element] else found[parents[element]]
    return found


@kernel
def common_ancestors(parents: Array, one: int) -> Array:
    """Of each element and `one`."""
    holds = np.zeros(len(parents), np.bool_)
    while one:
        holds[one], one = True, parents[one]
    return nearest_marked(parents, holds)
