"""Which files an input names: one file, a folder with all below it, or a glob."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pyarrow import fs

from corpusmill.errors import UserError
from corpusmill.store.systems import locate


class NothingThereError(UserError):
    """An input names no file."""


@dataclass(frozen=True)
class ListedFile:
    location: str
    name: str
    """The path below the input's folder."""
    size: int
    modified: int


def _matches(pattern: Sequence[str], steps: Sequence[str]) -> bool:
    """A pattern that matches a folder takes all that is in it."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_matches(pattern[1:], steps[skip:]) for skip in range(len(steps) + 1))
    fits = bool(steps) and (steps[0] == pattern[0] or fnmatchcase(steps[0], pattern[0]))
    return fits and _matches(pattern[1:], steps[1:])


def _names_files(pattern: Sequence[str]) -> bool:
    """Like `*.parquet`, for which the folders below need no listing."""
    return len(pattern) == 1 and re.search(r"\.[A-Za-z]+$", pattern[0]) is not None


def is_glob(path: str) -> bool:
    return any(mark in path for mark in "*?[")


def exists(location: str) -> bool:
    system, path = locate(location)
    return bool(system.get_file_info(path).type != fs.FileType.NotFound)


def stat(location: str) -> ListedFile | None:
    system, path = locate(location)
    info = system.get_file_info(path)
    return ListedFile(location, info.base_name, info.size, info.mtime_ns or 0) if info.is_file else None


def _refuse_unlistable(root: str, pattern: Sequence[str], recursive: bool) -> None:
    """Arrow leaves a dangling link out in silence, as when a disk is not mounted, and cannot spell some names."""
    for path in Path(root).glob("**/*" if recursive else "*"):
        steps = path.relative_to(root).parts
        if re.search("[\udc80-\udcff]", path.name):
            raise UserError(f"The name of {os.fsencode(path)!r} is not in UTF-8. Rename it.")
        if path.is_symlink() and not path.exists() and _matches(pattern, steps) and not path.name.startswith("."):
            raise UserError(f"{path} is a link to {path.readlink()}, which does not exist")


def list_input(location: str, leave_out: Sequence[str] = (), what: str = "input") -> list[ListedFile]:
    """Sorted by name. A path that exists is never read as a glob, so brackets in a name are safe."""
    if file := stat(location):
        return [file]
    system, path = locate(location)
    root, pattern = path, list[str]()
    while is_glob(root) and system.get_file_info(root).type == fs.FileType.NotFound:
        root, step = os.path.split(root)
        pattern.insert(0, step)
    if system.get_file_info(root).type != fs.FileType.Directory:
        raise NothingThereError(
            f"No file matches the {what} {location}" if pattern else f"The {what} {location} does not exist"
        )

    prefix = location.removesuffix(path)
    skipped = tuple(f"{folder}/" for folder in leave_out if not f"{prefix}{root}/".startswith(f"{folder}/"))
    recursive = not _names_files(pattern)
    if recursive and prefix + root in leave_out:
        raise UserError(f"{prefix}{root} is both read and written. Use a folder inside it or beside it for the output.")
    if not prefix:
        _refuse_unlistable(root, pattern, recursive)
    files = []
    for info in system.get_file_info(fs.FileSelector(root, recursive=recursive)):
        name = info.path[len(root) :].lstrip("/")
        if info.is_file and _matches(pattern, name.split("/")) and not (prefix + info.path).startswith(skipped):
            files.append(ListedFile(prefix + info.path, name, info.size, info.mtime_ns or 0))
    if not files:
        raise NothingThereError(
            f"No file matches the {what} {location}" if pattern else f"The {what} {location} is empty"
        )
    return sorted(files, key=lambda file: file.name)
