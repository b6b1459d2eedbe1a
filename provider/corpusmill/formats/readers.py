"""Which reader takes a file, by its suffix."""

import re

from corpusmill.formats import arrow, delimited, documents, jsonl, parquet, pdf, warc, word
from corpusmill.formats.records import Reader
from corpusmill.formats.streams import PACKED

SUPPORTED = (
    ".parquet, .arrow, .pdf or .docx, or .jsonl, .json, .csv, .tsv, .txt, .md, .html, .warc or .wet "
    "(plain, .gz or .zst)"
)

_READERS = {
    r"\.(parquet|pq)$": parquet.READER,
    r"\.(arrow|arrows|feather|ipc)$": arrow.READER,
    rf"\.(jsonl|ndjson|json)({PACKED})?$": jsonl.READER,
    rf"\.(csv|tsv)({PACKED})?$": delimited.READER,
    rf"\.(txt|text|md|markdown)({PACKED})?$": documents.TEXT_READER,
    rf"\.(html|htm|xhtml)({PACKED})?$": documents.HTML_READER,
    rf"\.(warc|wet)({PACKED})?$": warc.READER,
    r"\.pdf$": pdf.READER,
    r"\.docx$": word.READER,
}

ALWAYS_DATA = (parquet.READER, jsonl.READER)
"""One of these without a text column is a mistake. A CSV or Arrow file without one may be a table about the data."""
TABLES = (*ALWAYS_DATA, arrow.READER, delimited.READER)
IN_ROWS = (jsonl.READER, delimited.READER)
"""Those whose records take just the bytes that the unpacked file has for them."""
WITH_PAGES = (documents.HTML_READER, warc.READER)
DOCUMENTS = (documents.TEXT_READER, documents.HTML_READER, pdf.READER, word.READER)


def reader_for(name: str) -> Reader | None:
    return next((reader for suffix, reader in _READERS.items() if re.search(suffix, name.lower())), None)


def suffix_of(name: str) -> str:
    """Without that of its compression."""
    return re.sub(rf"{PACKED}$", "", name.lower().rpartition("/")[2]).rpartition(".")[2]
