"""An input file's bytes: unpacked, or up to an offset."""

import codecs
import gzip
import io
import sys
import zlib
from typing import BinaryIO, cast

from corpusmill.errors import UserError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACKED = r"\.(gz|zst|zstd)"
DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError)
"""What reading an unpacked stream raises for bad data."""

_USUAL_COMPRESSION = 3


def is_gzip(name: str) -> bool:
    return name.lower().endswith(".gz")


def is_packed(name: str) -> bool:
    return name.lower().endswith((".gz", ".zst", ".zstd"))


def unpacked(file: BinaryIO, name: str) -> BinaryIO:
    if is_gzip(name):
        return cast(BinaryIO, gzip.GzipFile(fileobj=file))
    if is_packed(name):
        # Large dumps are packed with `zstd --long=31`.
        return cast(BinaryIO, zstd.ZstdFile(file, options={zstd.DecompressionParameter.window_log_max: 31}))
    return file


def unpacked_size(name: str, size: int) -> int:
    return size * _USUAL_COMPRESSION if is_packed(name) else size


def damage_reason(error: Exception) -> str:
    return "truncated_file" if isinstance(error, EOFError) else "corrupt_file"


def refuse_utf16(name: str, head: bytes) -> None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UserError(f"{name} is in UTF-16. Save it as UTF-8.")


class Window(io.BufferedIOBase):
    """A file that ends at `stop`. A corrupt length in it cannot ask for more memory than the file has bytes."""

    def __init__(self, file: BinaryIO, start: int = 0, stop: int | None = None) -> None:
        self._file = file
        self._stop = file.seek(0, io.SEEK_END) if stop is None else stop
        self.overrun = False
        """Whether a read asked for more than was left."""
        file.seek(start)

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int | None = -1) -> bytes:
        left = max(self._stop - self._file.tell(), 0)
        wanted = left if size is None or size < 0 else size
        self.overrun |= wanted > left
        return self._file.read(min(wanted, left))

    def read1(self, size: int = -1) -> bytes:
        return self.read(size)
