import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import UserError
from corpusmill.formats import json_items, jsonl
from tests.unit.formats.samples import Read

TRICKY = st.text('a\\"[]{},: \n\ré')
RECORDS = st.lists(st.fixed_dictionaries({"text": TRICKY, "more": st.lists(TRICKY, min_size=1)}), min_size=1)
FORMS = {
    "compact array": lambda records: json.dumps(records, separators=(",", ":")),
    "indented array": lambda records: json.dumps(records, indent=2),
    "a record on each line of an array": lambda records: "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n",
    "indented objects": lambda records: "".join(json.dumps(record, indent=1) for record in records),
    "CR alone": lambda records: "\r".join(map(json.dumps, records)) + "\r",
}


@pytest.mark.parametrize("form", FORMS)
@given(
    records=RECORDS, chunk=st.integers(1, 40), parts=st.integers(1, 4), encoding=st.sampled_from(["utf-8", "utf-8-sig"])
)
def test_every_form_gives_the_records_wherever_a_read_ends(form, records, chunk, parts, encoding):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_items, "BATCH_BYTES", chunk)
        read = Read("a.json", FORMS[form](records).encode(encoding), parts)
    assert read.rows == [{"id": None, "position": n, **record} for n, record in enumerate(records, 1)]
    assert read.errors == []


@pytest.mark.parametrize("form", ["compact array", "CR alone"])
def test_a_file_of_one_line_may_be_longer_than_a_line(monkeypatch, form):
    monkeypatch.setattr(jsonl, "_MAX_LINE_BYTES", 100)
    texts = ["a", "x" * 200, *["b"] * 1000]
    read = Read("a.json", FORMS[form]([{"text": text} for text in texts]).encode())
    assert (read.texts, read.errors) == (["a", *["b"] * 1000], [(2, "too_large")])


@pytest.mark.parametrize(
    ("content", "texts", "errors"),
    [
        (b'[{"text": "a"}, 5, {"text": bad}, {"text": "b"},]', "ab", [(2, "not_an_object"), (3, "invalid_json")]),
        (b'[{"text": "a"}, {"text": "b', "a", [(2, "truncated_file")]),
        (b'[{"text": "a"}, {"text": "b"}', "ab", [(3, "truncated_file")]),
        (b'[{"text": "a"}]\n[{"text": "b"}]', "a", [(2, "after_the_end")]),
        (b'{\n "text": "a"\n}\n{\n "text": "b', "a", [(2, "truncated_file")]),
        (b"[]", "", []),
        (b'[INFO] start\n{"text": "a"}', "a", [(1, "invalid_json")]),
        (b'{"text": "cut\r{"text": "a"}\r', "a", [(1, "invalid_json")]),
        (b'{"text": "\r"}\n{"text": "a"}\n', "\ra", []),
    ],
)
def test_a_bad_item_costs_itself_and_a_bad_end_is_an_error_row(content, texts, errors):
    read = Read("a.json", content)
    assert (read.texts, read.errors) == (list(texts), errors)


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_a_table_that_pandas_wrote_as_one_object_is_refused_with_the_cure(orient, indent):
    import pandas as pd

    content = pd.DataFrame({"id": [1, 2], "text": ["a", "b"]}).to_json(orient=orient, indent=indent)
    with pytest.raises(UserError, match=r'a.json is one JSON object .* to_json\(orient="records", lines=True\)'):
        Read("a.json", content.encode())


@pytest.mark.parametrize(("key", "named"), [("id", None), ("Doc_ID", None), ("key", "key")])
def test_an_id_that_first_appears_late_is_the_id(key, named):
    lines = [*[{"text": "a"}] * 450, {"text": "b", key: "late"}]
    rows = Read("a.jsonl", "\n".join(map(json.dumps, lines)).encode(), parts=3, id=named).rows
    assert (rows[0]["id"], rows[-1]) == (None, {"id": "late", "text": "b", "position": 451})


def test_a_repeated_key_loses_no_value():
    (row,) = Read("a.jsonl", b'{"text": "first", "n": 1, "n": 1, "text": "last"}').rows
    assert row == {"id": None, "text": "last", "position": 1, "n": 1, "text_1": "first"}
