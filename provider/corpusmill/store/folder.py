"""A folder on any file system that `pyarrow.fs` knows, in which a file appears whole or not at all."""

import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from corpusmill.errors import UserError

FORMAT_VERSION = 1

T = TypeVar("T")
R = TypeVar("R")


@cache
def _remote(bucket: str) -> fs.FileSystem:
    try:
        return fs.FileSystem.from_uri(bucket)[0]
    except pa.ArrowInvalid:
        raise UserError(f"Cannot open {bucket}: give a path, or an s3:// or gs:// address") from None


def locate(location: str) -> tuple[fs.FileSystem, str]:
    """The path is taken as it is written, without URL decoding."""
    scheme, separator, path = location.partition("://")
    if not separator or scheme == "file":
        return fs.LocalFileSystem(), path or location
    return _remote(f"{scheme}://{path.partition('/')[0]}"), path


def concurrently(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For many small reads, each of which waits on an object store."""
    results: list[R] = []
    waiting = iter(items)
    with ThreadPoolExecutor(16) as pool:
        # A future takes more memory than a marker, and a large run has half a million of those.
        while batch := list(islice(waiting, 4096)):
            results += pool.map(function, batch)
    return results


class Folder:
    def __init__(self, location: str) -> None:
        self.location = location
        self._fs, self._root = locate(location)

    def __reduce__(self) -> tuple[type["Folder"], tuple[str]]:
        # Each worker finds its own credentials; a pickled file system would carry the driver's.
        return Folder, (self.location,)

    def open(self, name: str) -> pa.NativeFile:
        return self._fs.open_input_file(f"{self._root}/{name}")

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return bytes(file.read())

    def local_path(self, name: str) -> str | None:
        return f"{self._root}/{name}" if isinstance(self._fs, fs.LocalFileSystem) else None

    def _place(self, name: str, fill: Callable[[str], None]) -> None:
        path = f"{self._root}/{name}"
        if not isinstance(self._fs, fs.LocalFileSystem):
            fill(path)  # An object store shows an upload only when it is complete.
            return
        parent = path.rpartition("/")[0]
        self._fs.create_dir(parent)
        draft = f"{parent}/.{uuid.uuid4().hex}.draft"
        fill(draft)
        self._fs.move(draft, path)

    def write(self, name: str, *chunks: Any) -> None:
        """Takes finished buffers, not a stream: closing a stream after an exception would publish half a file."""

        def fill(path: str) -> None:
            with self._fs.open_output_stream(path, compression=None) as file:
                for chunk in chunks:
                    file.write(chunk)

        self._place(name, fill)

    def copy_from(self, source: "Folder", source_name: str, name: str) -> None:
        if self._fs.equals(source._fs):
            self._place(name, lambda path: self._fs.copy_file(f"{source._root}/{source_name}", path))
        else:
            self.write(name, source.read(source_name))

    def names(self, under: str) -> list[str]:
        selector = fs.FileSelector(f"{self._root}/{under}", allow_not_found=True, recursive=True)
        files = (file for file in self._fs.get_file_info(selector) if file.is_file and file.base_name[0] != ".")
        return sorted(file.path[len(self._root) + 1 :] for file in files)

    def write_json(self, name: str, content: dict[str, Any], indent: int | None = None) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=indent, ensure_ascii=False)
        self.write(name, text.encode(), b"\n")

    def read_json(self, name: str) -> dict[str, Any] | None:
        try:
            content: dict[str, Any] = json.loads(self.read(name))
        except FileNotFoundError:
            return None
        if content["format_version"] > FORMAT_VERSION:
            raise UserError(f"{self.location}/{name} was written by a newer corpusmill; upgrade to read it")
        return content

    def write_table(self, name: str, table: pa.Table) -> None:
        table = table.replace_schema_metadata({"corpusmill.format_version": str(FORMAT_VERSION)})
        # Dictionaries and statistics of whole documents would cost time and help no reader.
        indexed = [column for column in table.column_names if column not in ("text", "signature", "digest")]
        rows = max(1, table.num_rows * (16 << 20) // max(table.nbytes, 1))
        sink = pa.BufferOutputStream()
        pq.write_table(
            table, sink, rows, compression="zstd", compression_level=1, use_dictionary=indexed, write_statistics=indexed
        )
        self.write(name, sink.getvalue())

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        with self.open(name) as file:
            return pq.ParquetFile(file).read(columns, use_threads=False)

    def count_rows(self, name: str) -> int:
        with self.open(name) as file:
            return int(pq.read_metadata(file).num_rows)
