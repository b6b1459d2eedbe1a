"""Compiles the kernels for pictures and clips ahead of the first run: `python -m corpusmill.media.warm_up`."""

import numpy as np

from corpusmill.media.distances import are_copies
from corpusmill.media.shrinking import shrunk, thumbnail_of
from corpusmill.media.sketches import neighbours


def warm_up() -> None:
    thumbnail = thumbnail_of(shrunk(np.frombuffer(bytes(1), np.uint8).reshape(1, 1), 1, 1.0, 1.0), (1, 1))
    are_copies(thumbnail, thumbnail, 1)
    neighbours(np.zeros(1, np.uint64), np.zeros(1, np.int64), np.zeros((1, 4), np.uint64))


if __name__ == "__main__":
    warm_up()
