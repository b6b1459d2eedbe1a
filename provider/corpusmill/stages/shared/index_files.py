"""The Parquet files of an index, of which a reader fetches only a few row groups.

So a checksum of the whole file is of no use to it. Each page has its own, and the footer's is recorded with the file.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.errors import UserError
from corpusmill.store.folder import File, parquet_bytes
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Footer:
    size: int
    checksum: str

    @classmethod
    def of(cls, content: Any) -> "Footer":
        return cls(len(content), File.of("", content).checksum)


@dataclass(frozen=True)
class BuiltFile:
    """In the work folder."""

    file: File
    footer: Footer


@dataclass(frozen=True)
class PublishedFile:
    location: str
    footer: Footer | None
    """Release 0.1.0 recorded none."""
    dataset_checksum: str
    """So that work on it is not reused once another data set has taken its place."""


IndexFile = BuiltFile | PublishedFile


def footer_of(content: pa.Buffer) -> Footer:
    # A Parquet file ends in its metadata, their length in four bytes, and four more of a magic number.
    size = int.from_bytes(content[-8:-4].to_pybytes(), "little") + 8
    return Footer.of(content[-size:])


def store_index_file(work: WorkFolder, name: str, table: pa.Table, **options: Any) -> BuiltFile:
    content = parquet_bytes(table, **options)
    return BuiltFile(work.store(name, content), footer_of(content))


def _checked_metadata(stream: pa.NativeFile, footer: Footer) -> pq.FileMetaData:
    content = stream.read_at(footer.size, max(stream.size() - footer.size, 0))
    if Footer.of(content) != footer:
        raise pa.ArrowInvalid("The footer has changed")
    return pq.read_metadata(pa.BufferReader(content))


@contextmanager
def opened_parquet(work: WorkFolder, stored: IndexFile) -> Iterator[pq.ParquetFile]:
    try:
        with work.open(stored.file.name if isinstance(stored, BuiltFile) else stored.location) as stream:
            metadata = _checked_metadata(stream, stored.footer) if stored.footer else None
            yield pq.ParquetFile(stream, metadata=metadata, pre_buffer=True, page_checksum_verification=True)
    except (OSError, pa.ArrowException, KeyError) as error:
        if isinstance(stored, BuiltFile):
            work.load(stored.file)
            raise
        if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
            # Arrow also raises OSError for bad data. This raises again if the storage is at fault.
            work.read(stored.location)
        raise UserError(
            f"{stored.location} is missing or damaged, so nothing can be deduplicated against it. Run its recipe again."
        ) from None
