"""Files that are not what their suffix says. They are told apart by their first bytes only to name the cause."""

import re
from typing import BinaryIO

from corpusmill.errors import UserError
from corpusmill.formats.streams import DAMAGE, is_gzip, is_packed, unpacked

_HEAD_BYTES = 512
_GZIP, _ZSTD, _PARQUET = rb"\x1f\x8b\x08", rb"\x28\xb5\x2f\xfd", rb"PAR1\x15"
_POINTERS = {
    rb"version https://git-lfs\.github\.com/spec/": "is a Git LFS pointer, not the data. Run `git lfs pull`.",
    rb"/annex/objects/": "is a git-annex pointer, not the data. Run `git annex get`.",
}
_CONTAINERS = {
    _GZIP: "is compressed with gzip. Give it a name that ends in .gz, or unpack it.",
    _ZSTD: "is compressed with zstd. Give it a name that ends in .zst, or unpack it.",
    _PARQUET: "is a Parquet file. Give it a name that ends in .parquet.",
    rb"PK\x03\x04": "is a zip archive or a spreadsheet. Unpack it, or save it as CSV.",
    rb"BZh[1-9]1AY&SY": "is compressed with bzip2. Unpack it.",
    rb"\xfd7zXZ\x00": "is compressed with xz. Unpack it.",
    rb"(?s).{257}ustar(\x0000|  \x00)": "is a tar archive. Unpack it.",
    rb"%PDF-\d": "is a PDF file. Give it a name that ends in .pdf.",
}
_TEXT = rb"(\xef\xbb\xbf)?[^\x00-\x08\x0e-\x1f]{16,}\Z"


def _cause(signatures: dict[bytes, str], head: bytes) -> str | None:
    return next((cause for signature, cause in signatures.items() if re.match(signature, head)), None)


def is_container(content: bytes) -> bool:
    return _cause(_CONTAINERS, content) is not None


def _head(file: BinaryIO, name: str = "") -> bytes:
    """Unpacked, if a name says how."""
    try:
        return unpacked(file, name).read(_HEAD_BYTES)
    except DAMAGE:
        return b""
    finally:
        file.seek(0)


def refuse_pointer(file: BinaryIO, name: str) -> None:
    if cause := _cause(_POINTERS, _head(file)):
        raise UserError(f"{name} {cause}")


def refuse_container(file: BinaryIO, name: str) -> None:
    head, own = _head(file), _GZIP if is_gzip(name) else _ZSTD if is_packed(name) else None
    if own and re.match(own, head):
        cause = (inner := _cause(_CONTAINERS, _head(file, name))) and f"holds a file that {inner}"
    elif own and re.match(_TEXT, head):
        cause = "is not compressed. Download it again, or take the last suffix off its name."
    elif re.match(_PARQUET, head) and name.lower().endswith((".parquet", ".pq")):
        cause = None
    else:
        cause = _cause(_CONTAINERS, head)
    if cause:
        raise UserError(f"{name} {cause}")
