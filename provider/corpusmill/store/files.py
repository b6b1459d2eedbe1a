"""One stored file, and how to tell whether it is still the same."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from corpusmill.store.systems import locate


@dataclass(frozen=True)
class ListedFile:
    location: str
    name: str
    """The path below the input's folder."""
    size: int
    modified: int
    version: str = ""
    """What a writer cannot set, as it can the time of modification: an object's ETag, or a file's change time."""
    inode: int = 0
    """Tells apart files that were made in the same instant. Some mounts give each node its own numbers."""
    partition: str = ""
    """The `key=value` folders that it lies in, joined by slashes."""


def local_file(location: str, name: str, status: os.stat_result) -> ListedFile:
    return ListedFile(location, name, status.st_size, status.st_mtime_ns, str(status.st_ctime_ns), status.st_ino)


def exists(location: str) -> bool:
    system, path = locate(location)
    return bool(system.get_file_info(path).type != fs.FileType.NotFound)


def stat(location: str) -> ListedFile | None:
    system, path = locate(location)
    info = system.get_file_info(path)
    if info.is_file and isinstance(system, fs.LocalFileSystem):
        return local_file(location, info.base_name, Path(path).stat())
    return ListedFile(location, info.base_name, info.size, info.mtime_ns or 0) if info.is_file else None


def _etag(stream: pa.NativeFile) -> str:
    return next((str(value.decode()) for name, value in stream.metadata().items() if name.lower() == "etag"), "")


def _size_and_version(location: str) -> tuple[int, str] | None:
    system, path = locate(location)
    try:
        if isinstance(system, fs.LocalFileSystem):
            file = local_file(location, "", Path(path).stat())
            return file.size, file.version
        with system.open_input_file(path) as stream:
            return stream.size(), _etag(stream)
    except FileNotFoundError:
        return None


def with_version(file: ListedFile) -> ListedFile:
    """Arrow's listing of an object store lacks the ETags, so each costs a request."""
    found = None if file.version else _size_and_version(file.location)
    return replace(file, size=found[0], version=found[1]) if found else file


def is_unchanged(file: ListedFile) -> bool:
    found = _size_and_version(file.location)
    return found is not None and found[0] == file.size and file.version in ("", found[1])
