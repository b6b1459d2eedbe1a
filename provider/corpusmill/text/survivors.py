"""Which of some pairs of close documents remove their later one."""

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernels import kernel


@kernel
def first_with_survivor(later: Array, earlier: Array, count: int) -> Array:
    """For each document, the first of its pairs whose earlier end is not itself removed.

    Both ends are indexes below `count`, and the pairs are sorted by the later one.
    """
    is_removed, chosen = np.zeros(count, np.bool_), np.zeros(len(later), np.bool_)
    for pair in range(len(later)):
        if not (is_removed[later[pair]] or is_removed[earlier[pair]]):
            is_removed[later[pair]] = chosen[pair] = True
    return chosen
