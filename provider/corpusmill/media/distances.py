"""How far apart two thumbnails are, as a multiple of what resizing and compression explain.

A perceptual hash keeps too little for this: pages of text, screenshots and product photos share theirs. So the pixels
are compared, in several ways, and the worst of those counts. Each allows some noise, and a share of the contrast that
is there. The constants were chosen on the tuning half of `benchmarks/media`.
"""

import numpy as np

from corpusmill.media.thumbnails import COLOUR_SIDE, OPAQUE, SIDE
from corpusmill.text.arrays import Array
from corpusmill.text.kernels import kernel

_WINDOW = 4


@kernel
def _pooled(plane: Array, down: int, across: int) -> Array:
    pooled = np.zeros((plane.shape[0] // down, plane.shape[1] // across), np.float32)
    for row in range(plane.shape[0]):
        for column in range(plane.shape[1]):
            pooled[row // down, column // across] += plane[row, column]
    return pooled / np.float32(down * across)


@kernel
def _pooling(cells: int, pixels: float, least_pixels: float, least_cells: int) -> int:
    """How many cells are joined, so that each covers enough of the smaller picture's pixels."""
    joined = 1
    while pixels * joined < least_pixels * cells and cells // joined > least_cells:
        joined *= 2
    return joined


@kernel
def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values * values)))
