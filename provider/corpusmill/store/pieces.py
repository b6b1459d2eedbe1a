"""Pieces of work. Each is stored under a fingerprint of all that it depends on, and counts once its marker exists.

A step's function sees nothing but its arguments, and they are the fingerprint, so no dependency can be forgotten.
An argument that names another piece's file holds that piece's fingerprint. Resuming, reuse and safe retries all
follow from this.
"""

import dataclasses
import json
from collections.abc import Callable, Sequence
from functools import cached_property, update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec

import xxhash

from corpusmill.store.folder import FORMAT_VERSION, Folder, concurrently

Result = dict[str, Any]
"""What a marker holds: counts and file names, never anything per document."""

P = ParamSpec("P")


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name, field in value.__dataclass_fields__.items() if field.compare}


def fingerprint(*values: Any) -> str:
    """Of JSON values and dataclasses. A field with `compare=False` is one that changes no result."""
    described = json.dumps([FORMAT_VERSION, *values], default=_fields, sort_keys=True)
    return xxhash.xxh3_128_hexdigest(described.encode())


class Step(Generic[P]):
    """A function `(work folder, key, *arguments) -> result` that writes only files whose names start with the key."""

    def __init__(self, function: Callable[Concatenate[Folder, str, P], Result], version: int) -> None:
        self.function = function
        self.version = version
        update_wrapper(self, function)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> "Piece":
        return Piece(self, args, kwargs)

    def __reduce__(self) -> str:
        return self.function.__name__


def step(version: int) -> Callable[[Callable[Concatenate[Folder, str, P], Result]], Step[P]]:
    """Raise `version` whenever the same arguments would give another result."""
    return lambda function: Step(function, version)


@dataclasses.dataclass(frozen=True)
class Piece:
    step: Step[Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @cached_property
    def key(self) -> str:
        return f"{self.step.function.__name__}/{fingerprint(self.step.version, self.args, self.kwargs)}"

    def __call__(self, work: Folder) -> Result:
        result = self.step.function(work, self.key, *self.args, **self.kwargs)
        write_marker(work, self.key, result)
        return result


def write_marker(work: Folder, key: str, result: Result) -> None:
    work.write_json(f"{key}.json", {"result": result})


def read_marker(work: Folder, key: str) -> Result | None:
    marker = work.read_json(f"{key}.json")
    return marker["result"] if marker else None


def read_markers(work: Folder, pieces: Sequence[Piece]) -> list[Result | None]:
    return concurrently(lambda key: read_marker(work, key), [piece.key for piece in pieces])
