"""The same documents in every format, and a short way to read a file."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.formats.readers import reader_for
from corpusmill.formats.records import FIELD, Extent


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue().encode(errors="surrogateescape")


def as_arrow(table, new=pa.ipc.new_file, rows=10, **options):
    sink = pa.BufferOutputStream()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return sink.getvalue().to_pybytes()


def as_parquet(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def warc_record(kind, block, content_type="text/plain", id=0, url="https://example.org/", more=""):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:n:{id}>\r\nWARC-Target-URI: {url}\r\n{more}"
        f"WARC-Date: 2026-01-02T03:04:05Z\r\nContent-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


def response(body, content_type="text/html", status=200, headers="", **options):
    head = f"HTTP/1.1 {status} X\r\nContent-Type: {content_type}\r\n{headers}\r\n"
    return warc_record("response", head.encode() + body, "application/http; msgtype=response", **options)


def _raw(texts):
    return [text.encode(errors="surrogateescape") for text in texts]


def _table(texts):
    return pa.table({"text": pa.array(_raw(texts), pa.binary()).view(pa.string())})


def _wet(texts):
    return [warc_record("conversion", text, id=n) for n, text in enumerate(_raw(texts))]


def _jsonl(texts):
    return b"\n".join(_raw(json.dumps({"text": text}, ensure_ascii=False) for text in texts))


WRITERS = {
    "a.jsonl": _jsonl,
    "a.parquet": lambda texts: as_parquet(_table(texts), row_group_size=10),
    "a.csv": lambda texts: as_csv([("n", "text"), *enumerate(texts)]),
    "a.tsv": lambda texts: as_csv([("n", "text"), *enumerate(texts)], delimiter="\t"),
    "a.feather": lambda texts: as_arrow(_table(texts), compression="lz4"),
    "a.arrow": lambda texts: as_arrow(_table(texts), pa.ipc.new_stream),
    "a.wet": lambda texts: b"".join(_wet(texts)),
    "a.wet.gz": lambda texts: b"".join(gzip.compress(record, 1, mtime=0) for record in _wet(texts)),
}
"""Each takes texts, in which a lone surrogate stands for a byte that is not UTF-8."""


class Read:
    def __init__(self, name, content, parts=1, text=None, id=None):
        def file():
            return io.BufferedReader(io.BytesIO(content))

        reader = reader_for(name)
        layout = reader.survey(file(), name, len(content), text, id).layout
        self.extents = reader.divide(file(), name, len(content), layout, parts) if parts > 1 else [Extent()]
        self.batches = [batch for extent in self.extents for batch in reader.read(file(), name, layout, extent)]
        self.rows = [
            {column.removeprefix(FIELD): value for column, value in row.items()}
            for batch in self.batches
            if batch.table
            for row in batch.table.to_pylist()
        ]
        self.texts = [row["text"] for row in self.rows]
        self.errors = [error for batch in self.batches for error in batch.errors]
        self.dropped = [(position, record.reason) for batch in self.batches for position, record in batch.dropped]
        assert sum(batch.read for batch in self.batches) == len(self.rows) + len(self.errors)
