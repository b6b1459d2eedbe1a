"""What all numba kernels share: compilation and hashing."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

HASH_SEED = np.uint64(0xCBF29CE484222325)
HASH_PRIME = np.uint64(0x9E3779B97F4A7C15)
_memchr = numba.types.ExternalFunction("memchr", numba.intp(numba.intp, numba.intc, numba.intp))


def kernel(function: F) -> F:
    """Compile on first use, and keep the machine code beside the source or else in the user's cache folder."""
    # Inlining lets LLVM drop the reference counting of array arguments, which would dominate a small helper.
    compiled = numba.njit(error_model="numpy", forceinline=True)(function)
    # If neither folder can be written, as in a locked-down container, each process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


@kernel
def item(values: Array, index: int) -> Any:
    """`values[index]` for the innermost loops. numba tests every signed index for counting from the end."""
    return values[np.uint64(index)]


@kernel
def find_byte(data: Array, byte: int, start: int, end: int) -> int:
    """Where it first is in that range of a contiguous array. Otherwise `end`, or `start` if that is beyond it."""
    if start >= end:
        return start
    first = np.intp(data.ctypes.data)
    found = _memchr(first + start, byte, end - start)
    return int(found - first) if found else end


@kernel
def extend_hash(state: np.uint64, value: Any) -> np.uint64:
    state = (state ^ np.uint64(value)) * HASH_PRIME
    return state ^ (state >> np.uint64(32))


@kernel
def hash_range(values: Array, start: int, end: int) -> np.uint64:
    state = HASH_SEED
    for at in range(start, end):
        state = extend_hash(state, item(values, at))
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
    while item(table, slot) != 0 and item(keys, item(table, slot) - 1) != key:
        slot = (slot + 1) & mask
    return slot
