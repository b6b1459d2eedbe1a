"""A file of a source tree. It is one document, at position 1, and keeps all its white space."""

from corpusmill.formats.documents import plain_text, whole_file_reader
from corpusmill.formats.records import MAX_TEXT_BYTES, Layout, NoDocument, Survey
from corpusmill.formats.rows import Record
from corpusmill.formats.source_trees import programming_language

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def survey_of(path: str, size: int) -> Survey:
    """It does not open the file, since a tree may have millions."""
    return Survey(Layout("text", None, tree_path=path, programming_language=programming_language(path) or ""), size)


def _record(content: bytes, layout: Layout) -> Record | NoDocument:
    """Binaries, dumps and old charsets are usual in a repository, so they are dropped and do not count as errors."""
    if content.startswith(_LFS_POINTER) or (b"\0" in content and not content.startswith(_UTF16_MARKS)):
        return NoDocument(None, "not_text")
    if len(content) > MAX_TEXT_BYTES:
        return NoDocument(None, "code_too_large")
    if isinstance(record := plain_text(content), str):
        return NoDocument(None, "code_not_utf8")
    return record | {"path": layout.tree_path, "programming_language": layout.programming_language}


READER = whole_file_reader(_record, MAX_TEXT_BYTES)
