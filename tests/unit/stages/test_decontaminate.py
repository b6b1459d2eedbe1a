import gzip
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from corpusmill.cli.main import app
from corpusmill.errors import UserError
from corpusmill.text.overlap import ItemIndex
from tests.support.data import prose, write_jsonl

LONG = "A baker's oven holds 1,200 well-shaped rolls, and she doesn't bake on Sundays. How many does she bake a week?"


def found(items, text, ngram=13):
    counts, named = ItemIndex(pa.array(items), ngram, 3).search(pa.array([f"{prose(1, 9)} {text} {prose(2, 9)}"]))
    return int(counts[0]), int(named[0])


def test_a_hit_names_the_benchmark_and_the_item(mill, tmp_path):
    items = [{"question": "Who wrote Hamlet?", "answer": "The bard did"}, {"question": LONG}, {"question": "Why?"}]
    benchmark = str(write_jsonl(tmp_path / "evals" / "test.jsonl", items))
    (tmp_path / "evals" / "README.txt").write_text("The bard did")
    texts = {"planted": f"{prose(1)}\n{LONG.upper()}", "short": "so, who wrote 'Hamlet'", "clean": "The bard did. Why?"}
    write_jsonl(mill.input / "a.jsonl", [{"id": id, "text": text} for id, text in texts.items()])
    settings = {"decontaminate": {"benchmarks": tmp_path / "evals"}, "quality": True}
    dataset = mill.curate(**settings, filter={"word_count": {"min": False}})
    hits = {
        id: (row["reason"], row["contaminated_by"], row["contaminated_item"]) for id, row in dataset.dropped.items()
    }
    assert hits == {"planted": ("contaminated", benchmark, "2"), "short": ("contaminated", benchmark, "1")}
    assert dataset.report["benchmarks"] == [{"benchmark": benchmark, "items": 3, "too_short": 1, "documents": 2}]
    assert "documents that quote it" in (dataset.path / "report.html").read_text()
    assert f"item 2 of {benchmark}" in CliRunner().invoke(app, ["explain", str(mill.output), "planted"]).output

    marked = mill.curate(**settings, filter={"contamination_count": {"max": False}})
    assert (marked.documents["planted"]["contaminated_item"], mill.count("annotations")) == ("2", 0)
    write_jsonl(tmp_path / "evals" / "test.jsonl", [{"question": "The bard did"}])
    assert mill.curate(decontaminate=settings["decontaminate"]).reasons == {"clean": "contaminated"}


@pytest.mark.parametrize(
    ("item", "text", "is_hit"),
    [
        (LONG, "a bakers oven holds 1200 wellshaped rolls and she doesnt bake on sundays", True),
        (LONG, "A BAKER’S OVEN holds 1 200 well shaped rolls — and she doesn t\nbake", True),
        (LONG, "A baker's oven holds 1,200 well-shaped rolls, and she", False),
        ("Who wrote Hamlet?", "who wrote Hamlets", False),
        ("Who wrote Hamlet?", "Guesswho wrote Hamlet", False),
        ("Wie groß ist München?", "WIE GROSS IST MU\u0308NCHEN", True),
        ("Ποιος έγραψε τους νόμους;", "ΠΟΙΟΣ ΈΓΡΑΨΕ ΤΟΥΣ ΝΌΜΟΥΣ", True),
        ("谁写了哈姆雷特？", "请问，谁写了《哈姆雷特》呢", True),
        ("İstanbul hangi kıtadadır?", "istanbul HANGİ KITADADIR", True),
        ("What is 2+2?", "ｗｈａｔ is 2 + 2", True),
        ("1 + 1 = 2", "call 112", False),
        ("Paris, France", "Paris, France", False),
    ],
)
def test_case_and_punctuation_make_no_difference(item, text, is_hit):
    assert (found(["Something else entirely here", item], text)[1] == 1) == is_hit


def test_of_items_that_share_a_template_the_one_that_is_quoted_is_named():
    template = "Answer the following question with one letter and nothing more than that letter, please:"
    assert found([f"{template} {prose(seed, 9)}" for seed in (3, 4)], f"{template} {prose(4, 9)}")[1] == 1


_WORDS = st.lists(st.sampled_from(["aaa", "bbbbbbbbbbbbbbbbb", "cc", "dddddd"]), max_size=12)


@given(st.lists(_WORDS, min_size=1, max_size=4), _WORDS)
def test_it_finds_what_a_plain_search_does(items, words):
    grams = {tuple(item[at : at + 4]) for item in items if len(item) >= 3 for at in range(max(len(item) - 3, 1))}
    expected = sum(any(tuple(words[at : at + len(gram)]) == gram for gram in grams) for at in range(len(words)))
    assert found([" ".join(item) for item in items], " ".join(words), ngram=4)[0] == expected


def test_benchmarks_come_in_any_format(mill, tmp_path):
    folder, asks = tmp_path / "evals", [prose(seed, 5) for seed in range(5)]
    folder.mkdir()
    (folder / "a.csv").write_bytes(f"\ufeffid;Question\r\nq7;{asks[0]}\r\n".encode())
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(json.dumps({"prompt": asks[1], "answer": asks[4]}).encode()))
    pq.write_table(pa.table({"problem": ["x", asks[2]]}), folder / "c.parquet")
    (folder / "d.txt").write_text(f"first of the items\n\n{asks[3]}\n")
    write_jsonl(mill.input / "a.jsonl", asks)
    dropped = mill.curate(decontaminate={"benchmarks": folder}).rows("dropped")
    assert [row["contaminated_item"] for row in dropped] == ["q7", "1", "2", "3"]
    (folder / "README.md").write_text("")
    assert len(mill.curate(decontaminate={"benchmarks": folder, "fields": ["prompt", "answer"]}).dropped) == 5
    (folder / "e.xlsx").write_text("")
    with pytest.raises(UserError, match=r"e\.xlsx is no benchmark in"):
        mill.stages(["plan"], decontaminate={"benchmarks": folder})


def test_a_question_that_is_cut_as_boilerplate_is_still_found(mill, tmp_path):
    write_jsonl(mill.input / "a.jsonl", [f"{LONG}\nThe answer is {number}" for number in range(2)])
    benchmark = write_jsonl(tmp_path / "test.jsonl", [{"question": LONG}])
    dataset = mill.curate(decontaminate={"benchmarks": benchmark}, boilerplate={"min_documents": 2})
    assert list(dataset.reasons.values()) == ["contaminated"] * 2


@pytest.mark.parametrize(
    ("content", "settings", "said"),
    [
        ("", {}, "is empty"),
        ("\n\n", {}, "is empty"),
        ('{"question": "Why?"}', {}, "No item of the benchmark"),
        ('{"ask": "x", "reply": "y"}', {}, "It has ask, reply. Set decontaminate.fields"),
        ('{"question": "Who wrote Hamlet?"}', {"fields": ["question", "anser"]}, "No benchmark has the field anser"),
        ('{"question": "Who wrote Hamlet?"}\n{"quest', {}, "unreadable at line or row 2"),
        ('{"question": ["Who wrote Hamlet?"]}', {}, "question"),
        (None, {}, "test.jsonl does not exist"),
    ],
)
def test_a_benchmark_that_would_find_nothing_is_refused(mill, tmp_path, content, settings, said):
    write_jsonl(mill.input / "a.jsonl", ["x"])
    if content is not None:
        (tmp_path / "test.jsonl").write_text(content)
    with pytest.raises(UserError, match=re.escape(said)):
        mill.stages(["plan"], decontaminate={"benchmarks": tmp_path / "test.jsonl", **settings})
