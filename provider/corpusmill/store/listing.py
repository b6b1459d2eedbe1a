"""Which files an input names: one file, a folder with all below it, or a glob."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from pyarrow import fs

from corpusmill.errors import UserError
from corpusmill.store.files import ListedFile, local_file, stat
from corpusmill.store.patterns import Match, is_glob
from corpusmill.store.systems import locate
from corpusmill.store.walking import walk

# Names in base64 and copies of web addresses hold `=` too.
_PARTITION = re.compile(r"[^\W\d][\w %.-]*=[^=]+|[a-z_]+=")


class NothingThereError(UserError):
    """An input names no file."""


@dataclass(frozen=True)
class Listing:
    files: list[ListedFile]
    """Sorted by name."""
    others: dict[str, str]
    """Why each of the other matches, such as a pipe or a second link to a folder, is not among them."""


def _names_files(pattern: Sequence[str]) -> bool:
    """Like `*.parquet`, for which only the folders that are named so need a listing."""
    return len(pattern) == 1 and re.search(r"\.[A-Za-z]+$", pattern[0]) is not None


def _with_partition(file: ListedFile) -> ListedFile:
    """Above the input's folder, the first plain name ends the data set, and what lies further up is not about it."""
    is_pair = _PARTITION.fullmatch
    above = takewhile(is_pair, reversed(file.location.removesuffix(file.name).split("/")[:-1]))
    steps = [*reversed(list(above)), *filter(is_pair, file.name.split("/")[:-1])]
    return replace(file, partition="/".join(steps)) if steps else file


def _objects(system: fs.FileSystem, root: str, start: Match) -> Iterator[tuple[str, fs.FileInfo]]:
    is_flat = _names_files(start.pattern)
    for info in system.get_file_info(fs.FileSelector(root, recursive=not is_flat)):
        if start.after(*info.path[len(root) :].lstrip("/").split("/")).is_whole:
            is_folder = is_flat and not info.is_file
            inside = system.get_file_info(fs.FileSelector(info.path, recursive=True)) if is_folder else [info]
            yield from ((one.path[len(root) :].lstrip("/"), one) for one in inside if one.is_file)


def _below(prefix: str, root: str, start: Match, leave_out: Sequence[str]) -> Listing:
    system, listing = locate(prefix + root)[0], Listing([], {})
    outer = [folder for folder in leave_out if not f"{prefix}{root}/".startswith(f"{folder}/")]
    if isinstance(system, fs.LocalFileSystem):
        ours = [os.path.realpath(folder.removeprefix("file://")) for folder in outer]
        for name, found in walk(
            root, start, [one for one in ours if not f"{os.path.realpath(root)}/".startswith(f"{one}/")]
        ):
            location = f"{prefix}{root.rstrip('/')}/{name}"
            if isinstance(found, str):
                listing.others[location] = found
            else:
                listing.files.append(local_file(location, name, found))
        return listing
    skipped = tuple(f"{folder}/" for folder in outer)
    for name, info in _objects(system, root, start):
        if not (prefix + info.path).startswith(skipped):
            listing.files.append(ListedFile(prefix + info.path, name, info.size, info.mtime_ns or 0))
    return listing


def list_all(location: str, leave_out: Sequence[str] = (), what: str = "input") -> Listing:
    """A path that exists is never read as a glob, so brackets in a name are safe."""
    if file := stat(location):
        return Listing([_with_partition(file)], {})
    system, path = locate(location)
    root, pattern = path, list[str]()
    while is_glob(root) and system.get_file_info(root).type == fs.FileType.NotFound:
        root, step = os.path.split(root)
        pattern.insert(0, step)
    if (kind := system.get_file_info(root).type) != fs.FileType.Directory:
        lack = "does not exist" if kind == fs.FileType.NotFound else "is a pipe or a device. Save it to a file."
        raise NothingThereError(
            f"No file matches the {what} {location}" if pattern else f"The {what} {location} {lack}"
        )

    prefix = location.removesuffix(path)
    if prefix + root in leave_out and not _names_files(pattern):
        raise UserError(f"{prefix}{root} is both read and written. Use a folder inside it or beside it for the output.")
    listing = _below(prefix, root, Match.of(tuple(pattern)), leave_out)
    if not listing.files:
        raise NothingThereError(
            f"No file matches the {what} {location}" if pattern else f"The {what} {location} is empty"
        )
    return replace(listing, files=sorted(map(_with_partition, listing.files), key=lambda file: file.name))


def list_input(location: str, what: str = "input") -> list[ListedFile]:
    return list_all(location, what=what).files
