"""Loads compiled kernels without numba's compiler, whose set-up takes longer than most small runs' kernels do."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

_BLAS = "scipy.linalg.cython_blas"


def start_runtime() -> None:
    """All that machine code calls, unless it hashes strings or runs in parallel, which no kernel does."""
    rtsys.initialize(cpu_target.target_context)


@contextmanager
def _without_blas() -> Iterator[None]:
    """numba's `arraymath` would import SciPy's linear algebra, a third of a worker's start, for `np.convolve` alone."""
    if _BLAS in sys.modules:
        yield
        return
    sys.modules[_BLAS] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[_BLAS]


class _WithoutRefresh:
    """numba's context. numba refreshes it before each load, which imports all that it knows how to compile."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def refresh(self) -> None:
        start_runtime()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


class KernelCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with _without_blas():
            if (loaded := super().load_overload(sig, _WithoutRefresh(target_context))) is not None:
                return loaded._replace(target_context=target_context)
            import_module("numba.np.arraymath")
        target_context.refresh()
        return None
