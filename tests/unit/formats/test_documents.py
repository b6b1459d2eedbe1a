import gzip

import pytest

from corpusmill.formats import documents
from tests.unit.formats.samples import Read

TEXT = "  Größe “eins”\n\nzwei"
PAGE = """<!doctype html>
<html><head>{}<title>Größe</title><script>let a = "<div>";</script></head>
<body><nav><a href="/">Home</a></nav>
<main><p>Größe &amp; “eins”
und</p><pre>a
 b</pre></main><footer>Imprint</footer></body></html>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TEXT.encode()),
        ("a.text", f"\n \n{TEXT}\n  \n\n".encode()),
        ("a.TXT", TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.txt.gz", gzip.compress(TEXT.replace("\n", "\r").encode())),
    ],
)
def test_a_text_file_is_one_document(name, content):
    assert Read(name, content).rows == [{"id": None, "text": TEXT, "position": 1}]


@pytest.mark.parametrize(
    ("meta", "encoding", "newline"),
    [
        ("", "utf-8", "\n"),
        ("", "utf-8-sig", "\r\n"),
        ("", "utf-16", "\r\n"),
        ("<meta charset=unicode>", "utf-8", "\n"),
        ('<meta charset="iso-8859-1">', "cp1252", "\n"),
        ('<meta charset="iso-8859-1">', "utf-8-sig", "\n"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=gb18030">', "gb18030", "\n"),
    ],
)
def test_a_page_gives_its_main_text(meta, encoding, newline):
    (row,) = Read("a.HTM", PAGE.format(meta).replace("\n", newline).encode(encoding)).rows
    assert (row["text"], row["title"]) == ("Größe & “eins” und\n\na\n b", "Größe")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.txt", TEXT.encode("cp1252"), "invalid_utf8"),
        ("a.txt", TEXT.encode("utf-16"), "invalid_utf8"),
        ("a.html", gzip.compress(b"<p>x"), "wrong_format"),
        ("a.html", b"\xff\xd8\xff\xe0\x00\x10JFIF\x00", "wrong_format"),
        ("a.html", '<meta charset="utf-8">Привет из старого архива'.encode("cp1251"), "invalid_encoding"),
        ("a.txt", b"%PDF-1.7", "wrong_format"),
        ("a.txt.gz", gzip.compress(TEXT.encode())[:-9], "truncated_file"),
        ("a.html.zst", b"plain text", "corrupt_file"),
        ("a.txt.gz", gzip.compress(b"x" * 2000), "too_large"),
    ],
)
def test_an_unreadable_file_is_one_error_row(monkeypatch, name, content, reason):
    monkeypatch.setattr(documents, "MAX_FILE_BYTES", 1000)
    assert Read(name, content).errors == [(1, reason)]


def test_a_page_that_declares_no_charset_is_utf8():
    assert Read("a.html", "<p>It’s</p>".encode()).texts == ["It’s"]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b'<meta charset="utf-8">caf\xff', "caf\ufffd"),
        (b'<meta charset="shift_jis">a\x81', "a\ufffd"),
        (b"<p>caf\xff", "caf\ufffd"),
        ("<p>Größe “eins” ".encode() + b"\xff", "Größe “eins” \ufffd"),
        ("<p>日本語のページです".encode()[:-1], "日本語のページで\ufffd"),
    ],
)
def test_a_bad_byte_costs_a_page_one_character(content, text):
    assert Read("a.html", content).texts == [text]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Съешь же ещё этих мягких французских булок, да выпей чаю.", "cp1251"),
        ("今日は雨が降っているので、家で本を読むことにしました。", "cp932"),
        ("今天下雨了，所以我们决定留在家里看书。", "gbk"),
        ("Die Größe der Häuser überrascht die Gäste.", "cp1252"),
    ],
)
def test_a_page_in_a_legacy_charset_need_not_declare_it(text, encoding):
    assert Read("a.html", f"<p>{text}</p>".encode(encoding)).texts == [text]
