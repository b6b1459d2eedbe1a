"""A folder on any file system that `pyarrow.fs` knows, in which a file appears whole or not at all."""

import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash
from pyarrow import fs

from corpusmill.errors import UserError
from corpusmill.store.systems import locate

FORMAT_VERSION = 1
DRAFT = ".draft"
_UNINDEXED = ("text", "signature", "digest", "row key")

T = TypeVar("T")
R = TypeVar("R")


class NewerFormatError(UserError):
    pass


def concurrently(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For many small reads, each of which waits on an object store."""
    results: list[R] = []
    waiting = iter(items)
    with ThreadPoolExecutor(16) as pool:
        # A future takes more memory than a marker, and a large run has half a million of those.
        while batch := list(islice(waiting, 4096)):
            results += pool.map(function, batch)
    return results


@dataclass(frozen=True)
class File:
    name: str
    size: int
    checksum: str

    @classmethod
    def of(cls, name: str, *chunks: Any) -> "File":
        digest = xxhash.xxh3_128()
        for chunk in chunks:
            digest.update(chunk)
        return cls(name, sum(memoryview(chunk).nbytes for chunk in chunks), digest.hexdigest())


def parquet_bytes(table: pa.Table, **options: Any) -> pa.Buffer:
    """`options` are those of `pyarrow.parquet.write_table`. Pages get checksums, for readers of a part of the file."""
    table = table.replace_schema_metadata({"corpusmill.format_version": str(FORMAT_VERSION)})
    # Dictionaries and statistics of whole documents would cost time and help no reader.
    indexed = [column for column in table.column_names if column not in _UNINDEXED]
    usual = {
        "compression": "zstd",
        "compression_level": 1,
        "row_group_size": max(1, table.num_rows * (16 << 20) // max(table.nbytes, 1)),
        "use_dictionary": indexed,
        "write_statistics": indexed,
    }
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, write_page_checksum=True, **usual | options)
    return sink.getvalue()


class Folder:
    def __init__(self, location: str) -> None:
        self.location = location
        self._fs, self._root = locate(location)

    def __reduce__(self) -> tuple[type["Folder"], tuple[str]]:
        # Each worker finds its own credentials; a pickled file system would carry the driver's.
        return type(self), (self.location,)

    def open(self, name: str) -> pa.NativeFile:
        """`name` may also be the whole location of a file elsewhere, such as an earlier data set's index."""
        if name.startswith("/") or "://" in name:
            system, path = locate(name)
            return system.open_input_file(path)
        return self._fs.open_input_file(f"{self._root}/{name}")

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return bytes(file.read())

    def measure(self, name: str) -> File | None:
        """Its size and checksum, in fixed memory. None if it is missing."""
        digest, size = xxhash.xxh3_128(), 0
        try:
            with self.open(name) as stream:
                while size < stream.size() and (chunk := stream.read_buffer(min(1 << 24, stream.size() - size))):
                    digest.update(chunk)
                    size += len(chunk)
        except FileNotFoundError:
            return None
        return File(name, size, digest.hexdigest())

    def read_if_intact(self, file: File) -> pa.Buffer | None:
        try:
            with self.open(file.name) as stream:
                content = stream.read_buffer()
        except FileNotFoundError:
            return None
        return content if File.of(file.name, content) == file else None

    def local_path(self, name: str) -> str | None:
        return f"{self._root}/{name}" if isinstance(self._fs, fs.LocalFileSystem) else None

    def _place(self, name: str, fill: Callable[[str], None]) -> None:
        path = f"{self._root}/{name}"
        if not isinstance(self._fs, fs.LocalFileSystem):
            # An object store shows an upload once it is closed. In a thread, no signal can close it half done.
            concurrently(fill, [path])
            return
        draft = Path(path).with_name(f".{uuid.uuid4().hex}{DRAFT}")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            fill(str(draft))
            # Or a power cut could keep a marker and lose the files that it vouches for.
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def write(self, name: str, *chunks: Any) -> None:
        """Takes finished buffers, not a stream: closing a stream after an exception would publish half a file."""

        def fill(path: str) -> None:
            with self._fs.open_output_stream(path, compression=None) as file:
                for chunk in chunks:
                    file.write(chunk)

        self._place(name, fill)

    def shares_a_store_with(self, other: "Folder") -> bool:
        return bool(self._fs.equals(other._fs))

    def copy_from(self, source: "Folder", source_name: str, name: str) -> None:
        if self.shares_a_store_with(source):
            self._place(name, lambda path: self._fs.copy_file(f"{source._root}/{source_name}", path))
        else:
            self.write(name, source.read(source_name))

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.delete_file(f"{self._root}/{name}")

    def delete_folder(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.delete_dir(f"{self._root}/{name}")

    def sizes(self, under: str = "") -> dict[str, int]:
        """Of every file below, hidden ones too."""
        selector = fs.FileSelector(f"{self._root}/{under}".rstrip("/"), allow_not_found=True, recursive=True)
        files = (file for file in self._fs.get_file_info(selector) if file.is_file)
        return {file.path[len(self._root) + 1 :]: file.size for file in files}

    def names(self, under: str) -> list[str]:
        return sorted(name for name in self.sizes(under) if not name.rpartition("/")[2].startswith("."))

    def write_json(self, name: str, content: dict[str, Any], indent: int | None = None) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=indent, ensure_ascii=False)
        self.write(name, text.encode(), b"\n")

    def read_json(self, name: str, *required: str) -> dict[str, Any] | None:
        try:
            content = json.loads(self.read(name))
        except FileNotFoundError:
            return None
        except ValueError:
            content = {}
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise NewerFormatError(f"{self.location}/{name} was written by a newer corpusmill; upgrade to read it")
        if not isinstance(version, int) or set(required) - content.keys():
            raise UserError(f"{self.location}/{name} is damaged, or is not corpusmill's. Move it away.")
        return dict(content)

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        with self.open(name) as file:
            return pq.ParquetFile(file).read(columns, use_threads=False)

    def read_rows(self, name: str, rows: Sequence[int], columns: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's number and those of the columns that the table has. Other row groups are not fetched."""
        with self.open(name) as source:
            file, start = pq.ParquetFile(source), 0
            for group in range(file.num_row_groups):
                stop = start + file.metadata.row_group(group).num_rows
                if own := [row for row in rows if start <= row < stop]:
                    table = file.read_row_group(group, columns, use_threads=False)
                    yield from ((row, table.slice(row - start, 1).to_pylist()[0]) for row in own)
                start = stop
