"""From pixels to a thumbnail's planes.

Pillow's `resize` takes longer than decoding a JPEG does, and its quick way leaves a pattern on fine print. This is the
same triangle filter, with the rows first, where the compiler can take many pixels at once.
"""

import numpy as np

from corpusmill.media.thumbnails import COLOUR_SIDE, OPAQUE, SIDE, THUMBNAIL, Thumbnails
from corpusmill.text.arrays import Array
from corpusmill.text.kernels import kernel

_CELLS_IN_A_COLOUR = SIDE // COLOUR_SIDE


@kernel
def _weights(cell: int, length: float, pixels: int, weights: Array) -> tuple[int, int]:
    """Fills in those of the pixels that a cell covers, and returns the first of them and their number."""
    centre, reach = (cell + 0.5) * length / SIDE, max(length / SIDE, 1.0)
    first = max(int(centre - reach + 0.5), 0)
    count, total = min(int(centre + reach + 0.5), pixels) - first, 0.0
    for at in range(count):
        weights[at] = max(1 - abs(first + at + 0.5 - centre) / reach, 0.0)
        total += weights[at]
    for at in range(count):
        weights[at] /= total
    return first, count


@kernel
def shrunk(rows: Array, channels: int, width: float, height: float) -> Array:
    """Three planes, from rows of 1, 3 or 4 bytes a pixel. The picture may end within its last row and column."""
    weights = np.empty(max(rows.shape[0], rows.shape[1]), np.float32)
    line, columns = np.empty(rows.shape[1], np.float32), np.empty((rows.shape[1], SIDE), np.float32)
    for cell in range(SIDE):
        first, count = _weights(cell, height, rows.shape[0], weights)
        line[:] = 0
        for at in range(count):
            weight, row = weights[at], rows[first + at]
            for byte in range(len(line)):
                line[byte] += weight * np.float32(row[byte])
        for byte in range(len(line)):
            columns[byte, cell] = line[byte]
    planes = np.zeros((3, SIDE, SIDE), np.float32)
    for cell in range(SIDE):
        first, count = _weights(cell, width, rows.shape[1] // channels, weights)
        for plane in range(3):
            sums = planes[plane, cell]
            for at in range(count):
                weight, column = weights[at], columns[(first + at) * channels + min(plane, channels - 1)]
                for down in range(SIDE):
                    sums[down] += weight * column[down]
    return planes.transpose(0, 2, 1)


@kernel
def _fill(planes: Array, is_rgb: bool, luma: Array, colour: Array) -> None:
    """With JPEG's formula for YCbCr."""
    for block in range(COLOUR_SIDE * COLOUR_SIDE):
        down, across = divmod(block, COLOUR_SIDE)
        blues = reds = 0.0
        for row in range(down * _CELLS_IN_A_COLOUR, (down + 1) * _CELLS_IN_A_COLOUR):
            for column in range(across * _CELLS_IN_A_COLOUR, (across + 1) * _CELLS_IN_A_COLOUR):
                first, second, third = planes[0, row, column], planes[1, row, column], planes[2, row, column]
                brightness = 0.299 * first + 0.587 * second + 0.114 * third if is_rgb else first
                luma[row, column] = min(int(brightness + 0.5), 255)
                blues += 128 + (third - brightness) * 0.564 if is_rgb else second
                reds += 128 + (first - brightness) * 0.713 if is_rgb else third
        colour[0, down, across] = min(int(blues / _CELLS_IN_A_COLOUR**2 + 0.5), 255)
        colour[1, down, across] = min(int(reds / _CELLS_IN_A_COLOUR**2 + 0.5), 255)
        colour[2, down, across] = OPAQUE


def thumbnail_of(planes: Array, size: tuple[int, int], is_rgb: bool = True, alpha: Array | None = None) -> Thumbnails:
    """`planes` and `alpha` have the thumbnail's size already, and `size` is the picture's own."""
    thumbnail = np.zeros(1, THUMBNAIL)
    thumbnail["width"], thumbnail["height"] = size
    _fill(np.ascontiguousarray(planes, np.float32), is_rgb, thumbnail["luma"][0], thumbnail["colour"][0])
    if alpha is not None:
        blocks = alpha.reshape(COLOUR_SIDE, _CELLS_IN_A_COLOUR, COLOUR_SIDE, _CELLS_IN_A_COLOUR)
        thumbnail["colour"][0, 2] = blocks.mean(axis=(1, 3)).round()
    return thumbnail
