"""Files that are not what their suffix says. They are told apart by their first bytes only to name the cause."""

import re
from contextlib import suppress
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
    rb"%PDF-\d": "is a PDF file. Extract its text first.",
}
_TEXT = rb"(\xef\xbb\xbf)?[^\x00-\x08\x0e-\x1f]{16,}\Z"


def _cause(signatures: dict[bytes, str], head: bytes) -> str | None:
    return next((cause for signature, cause in signatures.items() if re.match(signature, head)), None)


def is_container(content: bytes) -> bool:
    return _cause(_CONTAINERS, content) is not None


def refuse_disguised(file: BinaryIO, name: str, *, is_one_document: bool) -> None:
    """A file of one document costs only that one, so its reader makes it an error row. A pointer may stand for more."""
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    cause = _cause(_POINTERS, head)
    if not (cause or is_one_document):
        own = _GZIP if is_gzip(name) else _ZSTD if is_packed(name) else None
        if own and re.match(own, head):
            with suppress(*DAMAGE):
                inner = _cause(_CONTAINERS, unpacked(file, name).read(_HEAD_BYTES))
                cause = inner and f"holds a file that {inner}"
            file.seek(0)
        elif own and re.match(_TEXT, head):
            cause = "is not compressed. Download it again, or take the last suffix off its name."
        elif not (re.match(_PARQUET, head) and name.lower().endswith((".parquet", ".pq"))):
            cause = _cause(_CONTAINERS, head)
    if cause:
        raise UserError(f"{name} {cause}")
