import gzip
import json
import zlib

import pyarrow as pa
import pytest

from corpusmill.formats import http_body
from tests.unit.formats.samples import Read, response, warc_record

PAGE = "<title>T</title><p>Größe</p>".encode()


def chunked(body):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))


def test_each_fetch_is_a_document_or_has_a_reason():
    records = [
        warc_record("warcinfo", b"software: x"),
        warc_record("request", b"GET / HTTP/1.1\r\n\r\n", "application/http; msgtype=request"),
        response(PAGE, id=3, url="<https://example.org/a>", more="X-Mine: 1\r\n"),
        warc_record("metadata", b"via: x"),
        response(b"\x89PNG", "image/png"),
        response(PAGE, status=404),
        response(b"", status=301),
        warc_record("revisit", b""),
        response(b"%PDF", more="WARC-Identified-Payload-Type: application/pdf\r\n"),
        warc_record("response", b"example.org. A", "text/dns"),
        response(b"a <b>\r\nc", "TEXT/PLAIN"),
        warc_record("resource", PAGE, "text/html"),
        warc_record("resource", b"log", url="<metadata://gnu.org/software/wget/warc/wget.log>"),
    ]
    read = Read("a.warc", b"".join(records))
    assert [(row["position"], row["text"]) for row in read.rows] == [(3, "Größe"), (11, "a <b>\nc"), (12, "Größe")]
    reasons = ["not_text", "http_status", "http_status", "revisit", "not_text", "not_text"]
    assert (read.dropped, read.errors) == (list(enumerate(reasons, 5)), [])
    page = read.rows[0]
    assert (page["id"], page["url"], page["title"]) == ("<urn:n:3>", "https://example.org/a", "T")
    assert (page["date"], json.loads(page["warc_headers"])["X-Mine"]) == ("2026-01-02T03:04:05Z", "1")


def test_the_address_can_be_the_id():
    (row,) = Read("a.warc", response(PAGE), id="url").batches[0].table.to_pylist()
    assert (row["id"], row["field.id"]) == ("https://example.org/", "<urn:n:0>")


CODED = {
    "Transfer-Encoding: chunked": chunked(PAGE),
    "Content-Encoding: GZIP\r\nTransfer-Encoding: chunked": chunked(gzip.compress(PAGE)),
    "Content-Encoding: deflate": zlib.compress(PAGE),
    "content-encoding: deflate": zlib.compress(PAGE)[2:-4],
    "Content-Encoding: br": pa.compress(PAGE, "brotli", asbytes=True),
    "Content-Encoding: zstd": pa.compress(PAGE, "zstd", asbytes=True),
    "Content-Encoding: utf-8": PAGE,
}


@pytest.mark.parametrize("headers", CODED)
def test_a_body_is_decoded_unless_the_crawler_did_that(headers):
    records = [response(body, headers=f"{headers}\r\n") for body in (CODED[headers], PAGE)]
    assert Read("a.warc", b"".join(records)).texts == ["Größe", "Größe"]


@pytest.mark.parametrize(("coding", "codec"), [("gzip", "gzip"), ("br", "brotli"), ("zstd", "zstd")])
def test_a_body_is_unpacked_only_up_to_the_limit(monkeypatch, coding, codec):
    monkeypatch.setattr(http_body, "MAX_FILE_BYTES", 10_000)
    bomb = response(pa.compress(b" " * 1_000_000, codec, asbytes=True), headers=f"Content-Encoding: {coding}\r\n")
    read = Read("a.warc", bomb + response(PAGE))
    assert (read.texts, read.errors) == (["Größe"], [(1, "too_large")])


@pytest.mark.parametrize(
    ("header", "body"),
    [("Content-Encoding: gzip", gzip.compress(b"x " * 9000, 0)), ("Transfer-Encoding: chunked", chunked(b"x " * 9000))],
    ids=["gzip", "chunked"],
)
def test_a_body_cut_short_is_an_error_unless_the_crawler_meant_it(header, body):
    marks = ("", "WARC-Truncated: length\r\n")
    read = Read("a.warc", b"".join(response(body[:9000], headers=f"{header}\r\n", more=mark) for mark in marks))
    assert (read.errors, [text[:3] for text in read.texts]) == ([(1, "invalid_http")], ["x x"])


@pytest.mark.parametrize(
    ("content_type", "body", "text"),
    [
        ('text/html; Charset="KOI8-R"', '<meta charset="utf-8">мир'.encode("koi8-r"), "мир"),
        ("text/html", '<meta charset="shift_jis">日本①'.encode("cp932"), "日本①"),
        ("text/html; charset=euc-kr", "똠방".encode("cp949"), "똠방"),
        ("text/html; charset=gb2312", "中€".encode("gb18030"), "中€"),
        ("text/html; charset=nonsense", '<meta charset="utf-8">日本'.encode(), "日本"),
        ("text/plain; charset=iso-8859-1", "“é”".encode("cp1252"), "“é”"),
        ("text/html; charset=utf-8", "日本".encode()[:-1], "日\ufffd"),
    ],
)
def test_declared_charsets(content_type, body, text):
    assert Read("a.warc", response(body, content_type)).texts == [text]


def test_a_hostile_page_costs_only_itself():
    read = Read("a.warc", response(b"<div>" * 9000) + response(PAGE))
    assert (read.texts, read.errors) == (["Größe"], [(1, "too_deep")])


def test_a_cut_inside_any_record_is_noticed():
    first, second = response(PAGE), response(b"\x89PNG", "image/png")
    for cut in range(1, len(second) - 4):
        assert Read("a.warc", first + second[:cut]).errors == [(2, "truncated_file")], cut


def test_a_member_that_holds_many_records_is_not_divided():
    records = [response(b"page %d" % n, id=n) for n in range(30)]
    content = b"".join(gzip.compress(b"".join(records[start : start + 10])) for start in (0, 10, 20))
    rows = Read("a.warc.gz", content, parts=9).rows
    assert [(row["position"], row["text"]) for row in rows] == [(n + 1, f"page {n}") for n in range(30)]
