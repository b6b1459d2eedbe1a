"""Compiles the kernels for pictures and clips ahead of the first run: `python -m corpusmill.media.warm_up`."""

import numpy as np

from corpusmill.media.distances import are_copies
from corpusmill.media.sketches import neighbours
from corpusmill.media.thumbnails import THUMBNAIL


def warm_up() -> None:
    thumbnail = np.zeros(1, THUMBNAIL)
    thumbnail["width"] = thumbnail["height"] = 1
    are_copies(thumbnail, thumbnail, 1)
    neighbours(np.zeros(1, np.uint64), np.zeros(1, np.int64), np.zeros((1, 4), np.uint64))


if __name__ == "__main__":
    warm_up()
