"""Arrays that every worker needs and that take up to two seconds to derive, kept beside the compiled kernels."""

import os
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar, cast
from zipfile import BadZipFile

import numpy as np
import xxhash

from corpusmill.text.arrays import Array

Derive = TypeVar("Derive", bound=Callable[[], tuple[Array, ...]])


def derived(*packages: str) -> Callable[[Derive], Derive]:
    """The arrays are derived again when the function's file, Python or one of `packages` changes."""

    def decorate(derive: Derive) -> Derive:
        @cache
        @wraps(derive)
        def load() -> tuple[Array, ...]:
            source = Path(derive.__code__.co_filename)
            stamp = xxhash.xxh3_64_hexdigest(repr([source.read_bytes(), sys.version, *map(version, packages)]).encode())
            folder = Path(os.environ.get("NUMBA_CACHE_DIR") or source.parent / "__pycache__")
            path = folder / f"{source.stem}.{derive.__name__}.{stamp}.npz"
            with suppress(OSError, EOFError, ValueError, BadZipFile), path.open("rb") as file, np.load(file) as stored:
                return tuple(stored.values())
            arrays = derive()
            # In a read-only install, each process derives them for itself.
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                draft = path.with_name(f"{uuid.uuid4().hex}.npz")
                np.savez(draft, *arrays)
                draft.replace(path)
            return arrays

        return cast(Derive, load)

    return decorate
