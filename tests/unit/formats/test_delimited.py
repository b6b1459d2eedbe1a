import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import UserError
from corpusmill.formats import csv_rows
from tests.unit.formats.samples import Read, as_csv

ROWS = [("id", "text", "zip"), ("1", 'Größe, "a";\tb\n\nc', "007"), ("2", "1,5", "1.10")]
CLEAN = as_csv(ROWS, lineterminator="\n")
SAME_ROWS = {
    "clean": CLEAN,
    "windows": b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n").rstrip(),
    "old mac": CLEAN.replace(b"\n", b"\r"),
    "blank rows": b"\n \n,,\n" + CLEAN.replace(b"007\n", b"007\n\n,,\n  \n") + b"\n\n",
    "semicolons": as_csv(ROWS, delimiter=";"),
    "tabs": as_csv(ROWS, delimiter="\t"),
    "pipes": as_csv(ROWS, delimiter="|"),
    "all quoted": b"\xef\xbb\xbf" + as_csv(ROWS, delimiter=";", quoting=1),
    "sep line": b"\xef\xbb\xbfsep=^\r\n" + as_csv(ROWS, delimiter="^"),
    "typed": 'ID, Text, zip \n1, "Größe, ""a"";\tb\n\nc", 007\n2, "1,5", 1.10\n'.encode(),
}


@pytest.mark.parametrize("form", SAME_ROWS)
def test_a_table_as_people_save_it(form):
    read = Read("a.csv", SAME_ROWS[form])
    assert [(row["id"], row["text"], row["zip"]) for row in read.rows] == ROWS[1:]
    assert ([row["position"] for row in read.rows], read.errors) == ([1, 2], [])


def test_repeated_and_empty_names_lose_nothing():
    (row,) = Read("a.csv", b',text,text,text_3,"a\nb",id,\n0,t,u,v,w,,x\n').rows
    fields = {"column_1": "0", "text_3_3": "u", "text_3": "v", "a\nb": "w", "column_7": "x"}
    assert row == {"id": None, "text": "t", "position": 1, **fields}


def test_the_delimiter_is_the_one_that_sets_the_text_apart():
    assert Read("a.csv", b"text;price, net, in euros\na, b;1,5\n").texts == ["a, b"]


def test_a_single_column_has_no_delimiter():
    assert Read("a.csv", b'text\na, b; c\n"d\ne"\n""\n').texts == ["a, b; c", "d\ne", ""]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (b"2", "ragged_row"),
        (b"2,a,b", "ragged_row"),
        (b'2,"never closed', "invalid_quoting"),
        (b'2,"closed" early', "invalid_quoting"),
    ],
)
@pytest.mark.parametrize(("last", "text"), [(b"5,e", "e"), (b'5,"e\nf"', "e\nf")])
def test_a_bad_row_costs_only_itself(row, reason, last, text):
    read = Read("a.csv", b"\n".join([b"id,text", b"1,a", row, b"3,c", b"4,d", last]))
    assert (read.texts, read.errors) == (["a", "c", "d", text], [(2, reason)])


def test_a_tsv_need_not_quote():
    texts = ['"Well," she said', '"never closed', '5" nails', "plain"]
    content = "text\tid\n" + "".join(f"{text}\t{n}\n" for n, text in enumerate(texts))
    assert Read("a.tsv", content.encode()).texts == texts


@pytest.mark.parametrize(
    ("rest", "count", "reason"),
    [
        (b"x" * 999 + b"\n3,c", 1, "too_large"),
        (b'"' + b'a ""long"" line\n' * 99 + b'"\n3,c', 1, "too_large"),
        (b'"never closed\n' + b"3,c\n" * 99, 99, "invalid_quoting"),
        (b'"never closed\n' + b"prose\n" * 99, 0, "corrupt_file"),
    ],
    ids=["one line", "many lines", "rows", "no end"],
)
def test_a_row_past_the_limit_is_not_held(monkeypatch, rest, count, reason):
    monkeypatch.setattr(csv_rows, "MAX_ROW_BYTES", 100)
    read = Read("a.csv", b"id,text\n1,a\n2," + rest)
    assert (read.texts, read.errors) == (["a"] + ["c"] * count, [(2, reason)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.decode().encode("utf-16"), "is in UTF-16"),
        ("text,größe\n".encode("cp1252"), "header row of a.csv is not in UTF-8"),
        (b'id,"text\n1,a\n', "opens a quote that is never closed"),
        (b"\n", "is empty"),
        (b"Ann,ann@example.org,4111111111111111\n", "Its columns are: …, …, …. Name"),
        (b"1,My secret diary entry\n", "Its columns are: …, …. Name .* The first row has to hold the columns' names"),
    ],
)
def test_an_unusable_header_is_named(content, message):
    with pytest.raises(UserError, match=message):
        Read("a.csv", content)


@given(st.lists(st.text('a",;\t\n é'), min_size=1), st.sampled_from(",;\t"), st.integers(1, 9))
def test_what_a_writer_quoted_is_read_back(texts, delimiter, parts):
    assert Read("a.csv", as_csv([("n", "text"), *enumerate(texts)], delimiter=delimiter), parts).texts == texts


@given(st.lists(st.sampled_from(["a", '"', ",", "\n", "\r", "1,a\n", '2,"']), min_size=20), st.integers(2, 30))
def test_dividing_changes_nothing_however_bad_the_quotes(pieces, parts):
    content = ("id,text\n" + "".join(pieces)).encode()
    whole, divided = Read("a.csv", content), Read("a.csv", content, parts)
    assert (divided.rows, divided.errors) == (whole.rows, whole.errors)


def test_two_stray_quotes_in_a_tsv_do_not_join_the_rows_between_them():
    read = Read("a.tsv", b'id\ttext\n1\t"Hello, she said\n2\tplain\n3\tit is 12"\n4\t"two\nlines"\n')
    assert [row["text"] for row in read.rows] == ['"Hello, she said', "plain", 'it is 12"', "two\nlines"]


@pytest.mark.parametrize(
    "title",
    [
        b"Articles\n",
        b"Content\n",
        b"Document,,\n,,\n",
        b"Exported 3 May 2026, 14:00\n\n",
        b'"Sales, net; by region"\r\nSource: our archive\r\n\r\n',
        b"Source,Archive\nRows,2\n\n",
        "Größen\n".encode("cp1252"),
        b"# text, as typed\n",
        b"Exported by,Anna\n\n",
        b"Document,Q3 survey,\n,,\n",
    ],
)
@pytest.mark.parametrize("form", ["clean", "semicolons", "tabs"])
def test_titles_above_the_header_change_nothing(title, form):
    assert Read("a.csv", title + SAME_ROWS[form], parts=2).rows == Read("a.csv", CLEAN).rows


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (b"My notes\n\ntext\na, b\n", ["a, b"]),
        (b"text\nnews, content\nplain\n", ["news, content", "plain"]),
        (b"text\ncontent\nbody\n", ["content", "body"]),
        (b"id,text\nid,document\n", ["document"]),
        (b"text\na\nb\nTitle,Body\nc,d\n", ["a", "b", "Title,Body", "c,d"]),
        (b"Survey\nid,text,Would you come again?,2024\n1,a,yes,3\n", ["a"]),
    ],
)
def test_a_text_that_is_named_like_a_column_is_no_header(content, texts):
    assert Read("a.csv", content).texts == texts


@pytest.mark.parametrize(
    "content",
    [
        b"name,kind\nreport,document\nphoto,image\n",
        b"name,kind\n\nreport,document\n\nphoto,image\n",
        b"modality\nimage\ntext\naudio\n",
        b",0\ntext,object\nurl,object\n",
        b"message\nHi there\nWell, text\nOh, fine\n",
    ],
)
def test_a_table_without_text_gets_no_header_from_its_rows(content):
    with pytest.raises(UserError, match="has no text column"):
        Read("a.csv", content)


@pytest.mark.parametrize("delimiter", ",\t")
def test_quotes_as_spark_escapes_them_have_a_reason_of_their_own(delimiter):
    rows = ["id,text", r'1,"say \"hi\" now"', r'2,"C:\"', r'3,"5\""', '4,"one\nsay \\"hi\\"\nfine,thanks"', "5,plain"]
    read = Read("a.csv", "\n".join(rows).replace(",", delimiter).encode())
    assert (read.texts, read.errors) == (["C:\\", "plain"], [(row, "backslash_escape") for row in (1, 3, 4)])
