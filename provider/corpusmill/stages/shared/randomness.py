"""Seeded random numbers that are the same on every machine and in every release."""

from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray


def random_numbers(count: int, *seeds: object) -> NDArray[Any]:
    """Of 64 bits. NumPy promises this stream in every version, which it does not for its shuffles."""
    return np.random.PCG64(xxhash.xxh3_128_intdigest(repr(seeds).encode())).random_raw(count)


def random_fractions(count: int, *seeds: object) -> NDArray[Any]:
    """From 0 up to 1."""
    return np.asarray((random_numbers(count, *seeds) >> np.uint64(11)) / 2**53)
