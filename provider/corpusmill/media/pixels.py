"""How far apart two thumbnails are, as a multiple of what resizing and compression explain.

A perceptual hash keeps too little for this: pages of text, screenshots and product photos share theirs. So the pixels
are compared, in several ways, and the worst of those counts. Each allows some noise, in levels of 255, and a share of
the contrast that is there. The constants were chosen on the tuning half of `benchmarks/media`.
"""

import numpy as np

from corpusmill.media.thumbnails import COLOUR_SIDE, SIDE
from corpusmill.text.arrays import Array
from corpusmill.text.kernels import kernel

_BRIGHTNESS = 4.0
_WHOLE_SHARE = 0.3
_EDGE_NOISE, _EDGE_SHARE = 0.35, 0.17
_WINDOW, _WINDOW_NOISE, _WINDOW_SHARE = 4, 3.3, 0.28
_COLOUR_AT_WORST, _COLOUR_ON_AVERAGE = 10.0, 3.5
_LEAST_CONTRAST = 2.0
_BACKGROUND_LEVELS, _LEAST_MARKED_CELLS = 7, 64


@kernel
def is_flat(luma: Array) -> bool:
    """Whether nearly all of it has one brightness, which leaves too little to tell a copy from another picture."""
    counts = np.zeros(256, np.int64)
    for row in range(SIDE):
        for column in range(SIDE):
            counts[luma[row, column]] += 1
    background = 0
    for level in range(256):
        background += counts[level] - (counts[level - _BACKGROUND_LEVELS] if level >= _BACKGROUND_LEVELS else 0)
        if SIDE * SIDE - background < _LEAST_MARKED_CELLS:
            return True
    return False


@kernel
def _pooled(plane: Array, down: int, across: int) -> Array:
    pooled = np.zeros((plane.shape[0] // down, plane.shape[1] // across))
    for row in range(pooled.shape[0] * down):
        for column in range(pooled.shape[1]):
            for offset in range(across):
                pooled[row // down, column] += plane[row, column * across + offset]
    pooled /= down * across
    return pooled


@kernel
def _pooling(cells: int, pixels: float, least_pixels: float, least_cells: int) -> int:
    """How many cells are joined, so that each covers enough of the smaller picture's pixels."""
    joined = 1
    while pixels * joined < least_pixels * cells and cells // joined > least_cells:
        joined *= 2
    return joined


@kernel
def _edges(plane: Array) -> tuple[float, float]:
    """Their strength across and down, by Sobel's filter. Apart, or a page's lines would drown its words."""
    across = down = 0.0
    for row in range(1, plane.shape[0] - 1):
        for column in range(1, plane.shape[1] - 1):
            falling = plane[row + 1, column + 1] - plane[row - 1, column - 1]
            rising = plane[row - 1, column + 1] - plane[row + 1, column - 1]
            across += (falling + rising + 2 * (plane[row, column + 1] - plane[row, column - 1])) ** 2
            down += (falling - rising + 2 * (plane[row + 1, column] - plane[row - 1, column])) ** 2
    cells = (plane.shape[0] - 2) * (plane.shape[1] - 2)
    return np.sqrt(across / cells) / 8, np.sqrt(down / cells) / 8


@kernel
def _worst_window(difference: Array, mean: Array, noise: float) -> float:
    """A changed word or a small object would be lost in a sum over the whole picture."""
    worst, cells = 0.0, _WINDOW * _WINDOW
    for top in range(0, mean.shape[0] - _WINDOW + 1, _WINDOW // 2):
        for left in range(0, mean.shape[1] - _WINDOW + 1, _WINDOW // 2):
            error = total = squares = 0.0
            for row in range(top, top + _WINDOW):
                for column in range(left, left + _WINDOW):
                    error += difference[row, column] ** 2
                    total += mean[row, column]
                    squares += mean[row, column] ** 2
            contrast = np.sqrt(max(squares / cells - (total / cells) ** 2, 0.0))
            worst = max(worst, np.sqrt(error / cells) / (_WINDOW_NOISE * noise + _WINDOW_SHARE * contrast))
    return worst


@kernel
def luma_distance(first: Array, second: Array, width: float, height: float, noise: float, is_resized: bool) -> float:
    """`width` and `height` are the smaller picture's. `noise` is 1 for usual compression."""
    least_pixels = 2.5 if is_resized else 2.0
    down, across = _pooling(SIDE, height, least_pixels, 8), _pooling(SIDE, width, least_pixels, 8)
    one, other = _pooled(first, down, across), _pooled(second, down, across)
    # The fewer pixels a cell covers, the less of their noise cancels out.
    noise *= 1 + 3 / np.sqrt(width * height / one.size)
    mean, difference = (one + other) / 2, one - other
    brightness = difference.mean()
    difference -= brightness
    errors, edges = _edges(difference), _edges(mean)
    return float(
        max(
            abs(brightness) / _BRIGHTNESS,
            difference.std() / (_WHOLE_SHARE * max(mean.std(), _LEAST_CONTRAST)),
            errors[0] / (_EDGE_NOISE * noise + _EDGE_SHARE * edges[0]),
            errors[1] / (_EDGE_NOISE * noise + _EDGE_SHARE * edges[1]),
            _worst_window(difference, mean, noise),
        )
    )


@kernel
def colour_distance(first: Array, second: Array, width: float, height: float, noise: float) -> float:
    """Of one plane. Codecs keep colour in blocks of 16 pixels."""
    down, across = _pooling(COLOUR_SIDE, height, 12.0, 4), _pooling(COLOUR_SIDE, width, 12.0, 4)
    difference = np.abs(_pooled(first, down, across) - _pooled(second, down, across))
    return float(max(difference.max() / _COLOUR_AT_WORST, difference.mean() / _COLOUR_ON_AVERAGE) / noise)
