"""The files that records name by their paths. Only those under the input's folder are read."""

import errno
import os
import posixpath
import re
import stat
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from corpusmill.formats.records import MAX_MEDIA_BYTES
from corpusmill.runtime.pieces import fingerprint
from corpusmill.store.folder import File, concurrently
from corpusmill.store.systems import locate
from corpusmill.store.work import WorkFolder

_OUTSIDE, _NOT_FOUND = "media_outside_input", "media_not_found"
_URL = re.compile(r"[A-Za-z][\w+.-]*://")
_NO_KEY = re.compile(r"[\x00-\x1f]")
_LONGEST_KEY = 1024
_NO_SUCH_PATH = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


@dataclass(frozen=True)
class Fetched:
    state: str
    """What tells the file from a changed one, or the reason why it cannot be read."""
    content: bytes | None = None


@dataclass(frozen=True)
class NamedFile:
    root: str
    """The input's folder."""
    folder: str
    """That of the file which holds the record. A relative path is looked for here first, and then in `root`."""
    path: str

    @property
    def is_on_disk(self) -> bool:
        return "://" not in self.root.removeprefix("file://")

    def _on_disk(self, folder: str, reads: bool) -> Fetched:
        path = self.path.removeprefix("file://")
        if _URL.match(path):
            return Fetched(_OUTSIDE)
        root, real = (
            Path(os.path.realpath(one))
            for one in (self.root.removeprefix("file://"), Path(folder.removeprefix("file://"), path))
        )
        if not real.is_relative_to(root):
            return Fetched(_OUTSIDE)
        try:
            status = real.stat()
        except OSError as error:
            if error.errno in _NO_SUCH_PATH:
                return Fetched(_NOT_FOUND)
            raise
        if not stat.S_ISREG(status.st_mode):
            return Fetched(_NOT_FOUND)
        if status.st_size > MAX_MEDIA_BYTES:
            return Fetched("too_large")
        state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        return Fetched(state, real.read_bytes() if reads else None)

    def _in_a_store(self, folder: str, reads: bool) -> Fetched:
        whole = self.path if _URL.match(self.path) else posixpath.join(folder, self.path)
        scheme, _, key = whole.partition("://")
        location = f"{scheme}://{posixpath.normpath(key)}"
        if not location.startswith(f"{self.root.rstrip('/')}/"):
            return Fetched(_OUTSIDE)
        if len(key.encode()) > _LONGEST_KEY:
            return Fetched(_NOT_FOUND)
        system, path = locate(location)
        try:
            with system.open_input_file(path) as file:
                if file.size() > MAX_MEDIA_BYTES:
                    return Fetched("too_large")
                etags = (value.decode() for name, value in file.metadata().items() if name.lower() == "etag")
                return Fetched(f"{file.size()} {next(etags, '')}", file.read() if reads else None)
        except (FileNotFoundError, IsADirectoryError):
            return Fetched(_NOT_FOUND)

    def fetch(self, reads: bool = True) -> Fetched:
        if _NO_KEY.search(self.path):
            return Fetched(_NOT_FOUND)
        look = self._on_disk if self.is_on_disk else self._in_a_store
        found = look(self.folder, reads)
        if found.state == _NOT_FOUND and self.folder.rstrip("/") != self.root.rstrip("/"):
            return other if (other := look(self.root, reads)).state != _OUTSIDE else found
        return found


def fetch_all(files: list[NamedFile], reads: bool = True) -> list[Fetched]:
    if all(file.is_on_disk for file in files):
        return [file.fetch(reads) for file in files]
    return concurrently(lambda file: file.fetch(reads), files)


def write_states(work: WorkFolder, key: str, states: dict[NamedFile, str]) -> File:
    rows = [vars(file) | {"state": state} for file, state in states.items()]
    return work.store_table(f"{key}.named.parquet", pa.Table.from_pylist(rows))


def changes_since(work: WorkFolder, states: File) -> str:
    """A fingerprint of the files as they are now, or an empty text if they are as they were."""
    table = work.load_table(states)
    files = [NamedFile(**row) for row in table.drop_columns("state").to_pylist()]
    now = [one.state for one in fetch_all(files, reads=False)]
    return "" if now == table["state"].to_pylist() else fingerprint(now)
