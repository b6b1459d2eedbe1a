"""Whether a piece was given a GPU. That is no argument of a step, so that another cluster reuses its result."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

_HAS_GPU = ContextVar("has_gpu", default=False)


def has_gpu() -> bool:
    return _HAS_GPU.get()


def with_gpu(call: Callable[[], Any]) -> Any:
    before = _HAS_GPU.set(True)
    try:
        return call()
    finally:
        _HAS_GPU.reset(before)
