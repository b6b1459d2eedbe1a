"""Pieces of work. Each is stored under a fingerprint of its inputs and settings, and is done once its marker exists.

A step's function sees nothing but its arguments, and they are the fingerprint, so no dependency can be forgotten.
An argument that is another piece's file holds that file's name and checksum. Resuming, reuse and safe retries all
follow from this.
"""

import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import xxhash
from pydantic import TypeAdapter

from corpusmill.store.folder import FORMAT_VERSION, File, concurrently
from corpusmill.store.work import WorkFolder

Result = dict[str, Any]
"""Counts and other JSON values, never anything for each document."""

P = ParamSpec("P")
R = TypeVar("R")


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name, field in value.__dataclass_fields__.items() if field.compare}


def fingerprint(*values: Any) -> str:
    """Of JSON values and dataclasses. A field with `compare=False` is one that changes no result."""
    described = json.dumps([FORMAT_VERSION, *values], default=_fields, sort_keys=True)
    return xxhash.xxh3_128_hexdigest(described.encode())


@cache
def parser_of(kind: Any) -> Callable[[Any], Any]:
    """From JSON values to the type."""
    return TypeAdapter(kind).validate_python


class Step(Generic[P, R]):
    """A function `(work folder, key, *arguments) -> result` that writes only files whose names start with the key.

    Its result is stored as JSON, and is read back as the type that the function is annotated to return.
    """

    def __init__(self, function: Callable[Concatenate[WorkFolder, str, P], R], version: int) -> None:
        self.function = function
        self.version = version
        self.name = function.__name__
        self.target = f"{function.__module__}:{function.__name__}"
        update_wrapper(self, function)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> "Piece[R]":
        return Piece(self, args, kwargs)

    def __reduce__(self) -> str:
        return self.name


def step(version: int) -> Callable[[Callable[Concatenate[WorkFolder, str, P], R]], Step[P, R]]:
    """Raise `version` whenever the same arguments would give another result."""
    return lambda function: Step(function, version)


@dataclasses.dataclass(frozen=True)
class Piece(Generic[R]):
    step: Step[Any, R]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @cached_property
    def key(self) -> str:
        return f"{self.step.name}/{fingerprint(self.step.version, self.args, self.kwargs)}"

    def __call__(self, work: WorkFolder) -> R:
        result: R = self.step.function(work, self.key, *self.args, **self.kwargs)
        work.store_record(marker_of(self.key), result)
        return result

    def in_words(self, work: WorkFolder) -> str:
        """For a message. It names the user's stage and the documents, where an argument can tell them."""
        given = [one for held in self.args for one in (held if isinstance(held, list | tuple) else [held])]
        stages = ", ".join(one.stage_name for one in given if hasattr(one, "stage_name"))
        name = f"{self.key} of the stage {stages}" if stages else self.key
        return next((f"{name}, on {one.in_words(work)}," for one in given if hasattr(one, "in_words")), name)


def marker_of(key: str) -> str:
    return f"{key}.json"


def key_of(file: str) -> str:
    """Of the piece, model or manifest that a work file belongs to."""
    return "/".join(file.split("/")[:2]).partition(".")[0]


def stored_results(work: WorkFolder, pieces: Sequence[Piece[R]]) -> list[R | None]:
    """None for a piece whose marker is missing or damaged."""
    markers = concurrently(work.intact_record, [marker_of(piece.key) for piece in pieces])
    return [
        None if marker is None else parser_of(piece.step.function.__annotations__["return"])(marker)
        for piece, marker in zip(pieces, markers, strict=True)
    ]


def files_in(stored: Any) -> Iterator[File]:
    """Those that a marker names, at any depth."""
    if isinstance(stored, dict) and stored.keys() == File.__dataclass_fields__.keys():
        yield File(**stored)
    elif isinstance(stored, dict | list):
        for inner in stored.values() if isinstance(stored, dict) else stored:
            yield from files_in(inner)
