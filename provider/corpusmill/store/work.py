"""The work folder. All that is read from it is checked against the size and checksum that its writer recorded."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from corpusmill.errors import CorpusmillError
from corpusmill.store.files import stat
from corpusmill.store.folder import FORMAT_VERSION, File, Folder, parquet_bytes

# An open object holds no connection, only its name and size.
_OPEN_OBJECTS = 32_768


class DamagedFileError(CorpusmillError):
    """A work file is missing, or is not what was written. The runner then computes it again."""

    def __init__(self, location: str, name: str) -> None:
        super().__init__(location, name)
        self.location, self.name = location, name

    def __str__(self) -> str:
        return f"The work file {self.location}/{self.name} is missing or damaged"


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def as_json(value: Any) -> str:
    """Of JSON values and dataclasses."""
    return json.dumps(value, default=_fields)


@lru_cache(_OPEN_OBJECTS)
def _open_object(location: str, name: str, size: int) -> pa.NativeFile:
    """Arrow asks for an object's size when it opens it. Kept open, each range of it takes one request."""
    file = Folder(location).open(name)
    if file.size() != size:
        raise DamagedFileError(location, name)
    return file


class WorkFolder(Folder):
    def store(self, name: str, *chunks: Any) -> File:
        self.write(name, *chunks)
        return File.of(name, *chunks)

    def store_table(self, name: str, table: pa.Table, **options: Any) -> File:
        return self.store(name, parquet_bytes(table, **options))

    def store_shard(self, name: str, table: pa.Table) -> File:
        """Of text that is never published. LZ4 takes half the time and half as much room again, which suits a disk."""
        options = {"compression": "lz4", "compression_level": None} if self.local_path(name) else {}
        return self.store_table(name, table, **options)

    def load(self, file: File) -> pa.Buffer:
        if (content := self.read_if_intact(file)) is None:
            raise DamagedFileError(self.location, file.name)
        return content

    def load_table(self, file: File, columns: Sequence[str] | None = None) -> pa.Table:
        return pq.ParquetFile(self.load(file)).read(columns, use_threads=False)

    def load_range(self, name: str, size: int, start: int, length: int, checksum: int) -> pa.Buffer:
        """`size` is that of the whole file, and `checksum` that of the range."""
        try:
            if self.local_path(name):
                with self.open(name) as file:
                    file.seek(start)
                    content = file.read_buffer(length)
            else:
                content = pa.py_buffer(_open_object(self.location, name, size).read_at(length, start))
        except OSError:
            if (found := stat(f"{self.location}/{name}")) and found.size == size:
                raise
            raise DamagedFileError(self.location, name) from None
        if xxhash.xxh3_64_intdigest(content) != checksum:
            raise DamagedFileError(self.location, name)
        return content

    def store_record(self, name: str, value: Any) -> None:
        """A JSON file that holds its own checksum, such as a marker."""
        text = as_json(value)
        checksum = xxhash.xxh3_128_hexdigest(text.encode())
        self.write(
            name, f'{{"format_version": {FORMAT_VERSION}, "checksum": "{checksum}", "result": {text}}}\n'.encode()
        )

    def load_record(self, name: str) -> Any:
        """None if there is no such file. Its name is a hash of the format version too, so that needs no check."""
        try:
            stored = json.loads(self.read(name))
            if xxhash.xxh3_128_hexdigest(json.dumps(stored["result"]).encode()) == stored["checksum"]:
                return stored["result"]
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            pass
        raise DamagedFileError(self.location, name)

    def intact_record(self, name: str) -> Any:
        """None also if it is damaged, for a caller that can do without it."""
        try:
            return self.load_record(name)
        except DamagedFileError:
            return None
