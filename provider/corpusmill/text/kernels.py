"""What all numba kernels share: compilation and hashing."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from corpusmill.text.arrays import Array

F = TypeVar("F", bound=Callable[..., Any])

HASH_SEED = np.uint64(0xCBF29CE484222325)
HASH_PRIME = np.uint64(0x9E3779B97F4A7C15)


def kernel(function: F) -> F:
    """Compile on first use, and keep the machine code beside the source or else in the user's cache folder."""
    # Inlining lets LLVM drop the reference counting of array arguments, which would dominate a small helper.
    options = {"error_model": "numpy", "forceinline": True}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither folder can be written, as in a locked-down container: each process compiles for itself.
        return cast(F, numba.njit(**options)(function))


@kernel
def extend_hash(state: np.uint64, value: Any) -> np.uint64:
    state = (state ^ np.uint64(value)) * HASH_PRIME
    return state ^ (state >> np.uint64(32))


@kernel
def hash_range(values: Array, start: int, end: int) -> np.uint64:
    state = HASH_SEED
    for at in range(start, end):
        state = extend_hash(state, values[at])
    return state


@kernel
def table_size(entries: int) -> int:
    """A power of two that leaves an open-addressing table at least half empty."""
    size = 16
    while size < 2 * entries:
        size *= 2
    return size


@kernel
def find_slot(table: Array, keys: Array, key: np.uint64) -> int:
    """Where `key` is or belongs, in a table whose entries are 1 + an index into `keys`, or 0 for free."""
    mask = len(table) - 1
    slot = int(np.int64(key >> np.uint64(33))) & mask
    while table[slot] != 0 and keys[table[slot] - 1] != key:
        slot = (slot + 1) & mask
    return slot
