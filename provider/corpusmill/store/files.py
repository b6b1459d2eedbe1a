"""One stored file, and how to tell whether it is still the same."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from pyarrow import fs

from corpusmill.store import hub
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
    tree_path: str = ""
    """Its path in a source tree, if it is read as a code file."""
    media_folder: str = ""
    """In a run that reads pictures or clips, the input's folder: the only one in which a record may name a file."""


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


def with_version(file: ListedFile) -> ListedFile:
    """Arrow's listing of an object store lacks the ETags, so each costs a request."""
    if file.version:
        return file
    system, path = locate(file.location)
    with system.open_input_file(path) as stream:
        etags = (value.decode() for name, value in stream.metadata().items() if name.lower() == "etag")
        return replace(file, size=stream.size(), version=next(etags, ""))


def change_time(file: ListedFile) -> str | None:
    """Of a file on disk, as it is now."""
    now = stat(file.location) if file.inode else None
    return now.version if now else None


def is_unchanged(file: ListedFile) -> bool:
    """A file on disk may have a later change time: a backup that links to it, or a `chmod`, must not fail a run."""
    if isinstance(locate(file.location)[0], fs.LocalFileSystem):
        now = stat(file.location)
        return now is not None and (now.size, now.modified) == (file.size, file.modified)
    if file.location.startswith(hub.PREFIX):
        return True  # Its address names a commit.
    try:
        now = with_version(replace(file, version=""))
    except FileNotFoundError:
        return False
    return now.size == file.size and file.version in ("", now.version)
