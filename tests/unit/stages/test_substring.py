import base64
import io
import json
import random
import re

import pytest
from rich.console import Console

from corpusmill.cli.explain import explain
from corpusmill.engine.forgetting.run import forget
from corpusmill.errors import UserError
from corpusmill.stages.substring import run as substring
from tests.support.data import ARTICLES, Dataset, prose, write_jsonl

LICENCE = prose("licence", 40)


def dedup(**settings):
    return {"exact": False, "fuzzy": False, "substring": settings}


def cut(mill, texts, **settings):
    write_jsonl(mill.input / "a.jsonl", [{"id": n, "text": text} for n, text in enumerate(texts)])
    documents = mill.curate(dedup=dedup(**settings)).documents
    return [documents.get(str(n), {}).get("text") for n in range(len(texts))]


def words_that_stay(texts, length):
    """By brute force: a word goes if each of its bytes is in a window that has stood before."""
    first = {}
    for number, text in enumerate(map(str.encode, texts)):
        repeated = [False] * len(text)
        for at in range(len(text) - length + 1):
            holder, start = first.setdefault(text[at : at + length], (number, at))
            if holder < number or start + length <= at:
                repeated[at : at + length] = [True] * length
        yield [word[0].decode() for word in re.finditer(rb"\S+", text) if not all(repeated[slice(*word.span())])]


def patchwork(generator, length):
    """Few words and many borrowings, so that matches of every length, chains and periods all occur."""
    vocabulary = ["a", "b", "ab", "é", "жук", "longer", "x" * 9, "🙂"][: generator.randint(2, 8)]
    texts = []
    for _ in range(40):
        words = []
        for _ in range(generator.randint(1, 5)):
            source, count = generator.choice([*texts, words]), generator.randint(1, length // 2)
            start = generator.randint(0, len(source))
            fresh = generator.choices(vocabulary, k=count)
            words += generator.choice([fresh, fresh, source[start : start + count], fresh[:2] * count])
        texts.append(words or ["a"])
    return [" ".join(words) for words in texts]


@pytest.mark.parametrize(("seed", "length"), list(enumerate([10, 11, 25, 40, 64, 200])))
def test_it_cuts_what_brute_force_cuts_in_any_partitioning(mill, monkeypatch, seed, length):
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda total: total // 6)
    monkeypatch.setattr(substring, "BYTES_PER_GROUP", [1 << 30, 20_000][seed % 2])
    texts = patchwork(random.Random(seed), length)
    expected = list(words_that_stay(texts, length))
    assert expected != list(map(str.split, texts))
    assert [(text or "").split() for text in cut(mill, texts, min_bytes=length, min_left_bytes=1)] == expected
    assert (mill.count("passage_matches") > 1) == bool(seed % 2)


def test_a_repeat_one_byte_too_short_stays(mill):
    texts = [f"{edge} {LICENCE[:97]}z {edge}" for edge in "123"]
    assert cut(mill, texts, min_bytes=101, min_left_bytes=1) == texts
    assert cut(mill, texts, min_bytes=100, min_left_bytes=1) == [texts[0], "2 2", "3 3"]


def test_a_passage_is_found_behind_an_earlier_text_that_shares_most_of_it(mill):
    assert cut(mill, [LICENCE[:190], LICENCE, f"{prose(1, 9)} {LICENCE}"])[1:] == [LICENCE, prose(1, 9) + " "]


@pytest.mark.parametrize(
    ("first", "later", "left"),
    [
        ("1\n\n{}\n\n1", "Before\n\n{}\n\nAfter", "Before\n\nAfter"),
        ("1 {}\n\n1", "Before {}\n\nAfter", "Before\n\nAfter"),
        ("1\n{} 1", "Before\n{} after", "Before\nafter"),
        ("{}\n\n1", "{}\n\nAfter", "After"),
        ("unwanted {} walking", "prewanted {} walker", "prewanted walker"),
        ("1 don't {} 1", "I won't {} go", "I won't go"),
        ("é{}è", "Ω©{}é", None),
        ("1中{}文1", "left中{}文right", "left中right"),
        ("1ก{}ก1", "ขข{}กิน", "ขขกิน"),
    ],
)
def test_a_cut_splits_no_word_joins_none_and_leaves_one_gap(mill, first, later, left):
    left = left or f"Ω©{LICENCE[:6]} {LICENCE[-6:]}é"
    assert cut(mill, [first.format(LICENCE), later.format(LICENCE)], min_left_bytes=1)[1] == left


def test_chinese_is_cut_between_characters(mill):
    passage = ARTICLES["zh-1"][:80]
    # The last bytes of 一 and 帀 are the same, and so are the first of 丁 and 七.
    assert cut(mill, [f"一{passage}丁", f"帀{passage}七"], min_left_bytes=1)[1] == "帀七"


def test_a_text_that_repeats_itself_keeps_the_first_occurrence(mill):
    assert cut(mill, [f"{LICENCE}\n" * 30, "=" * 399]) == [LICENCE + "\n", "=" * 399]


def test_a_document_that_is_left_too_short_is_dropped_for_the_first_holder(mill, monkeypatch):
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda total: 2000)
    texts = [f"{prose(n, 20)}\n{LICENCE}" for n in range(20)] + [f"Page 7\n{LICENCE}", "Short, but whole."]
    write_jsonl(mill.input / "a.jsonl", [{"id": n, "text": text} for n, text in enumerate(texts)])
    dataset = mill.curate(dedup=dedup(), quality=True, filter=False)
    assert [(row["id"], row["reason"], row["duplicate_of"]) for row in dataset.rows("dropped")] == [
        ("20", "substring_duplicate", "0")
    ]
    assert [row["repeated_from"] for row in dataset.rows("documents")] == [None, *"0" * 19, None]
    assert [dataset.documents[id]["word_count"] for id in "01"] == [60, 20]
    assert dataset.report["repeated"] == {"documents": 20, "passages": 20, "bytes": 20 * (len(LICENCE) + 1)}

    console = Console(file=io.StringIO(), width=200)
    explain(console, str(mill.output), "20")
    explain(console, str(mill.output), "19")
    assert "Twin      0, from a.jsonl:1, which was kept" in console.file.getvalue()
    assert console.file.getvalue().count("280 bytes of passages that are repeated from 0, from a.jsonl:1") == 2


def test_the_report_shows_the_passage_in_both_places_redacted(mill):
    passage = f"Write to anna@example.org. {LICENCE}"
    cut(mill, [f"{'é' * 9000} first {passage}", f"{prose(2, 2000)} second {passage}"])
    dataset = mill.curate(dedup=dedup())
    [example] = json.loads((dataset.path / "examples.json").read_text())["examples"]
    assert "second Write to <EMAIL_ADDRESS>. " + LICENCE[:50] in example["text"]
    assert "first Write to <EMAIL_ADDRESS>. " + LICENCE[:50] in example["twin"]["text"]
    page = (dataset.path / "report.html").read_text()
    assert "First in" in page and LICENCE[:50] in page and "anna@" not in page


def test_the_order_of_the_input_decides_across_languages_and_sources(mill):
    german, english = ARTICLES["de-1"], ARTICLES["en-1"]
    write_jsonl(mill.input / "z.jsonl", [{"id": "de", "text": f"{german}\n{LICENCE}"}])
    write_jsonl(mill.input / "a.jsonl", [{"id": "en", "text": f"{english}\n{LICENCE}"}])
    sources = {"first": {"input": mill.input / "z.jsonl"}, "second": {"input": mill.input / "a.jsonl"}}

    def holders(**settings):
        documents = mill.curate(**{"dedup": dedup(), "language": True, **settings}).documents
        return sorted(id for id, row in documents.items() if LICENCE in row["text"])

    both = [mill.input / "z.jsonl", mill.input / "a.jsonl"]
    assert holders(sources=sources) == holders(input=both) == ["de"]
    assert holders(input=both, language={"keep": "en"}) == ["en"]
    assert holders(sources=sources, dedup=dedup(exempt="second")) == ["de", "en"]
    with pytest.raises(UserError, match=r"exempt: unknown source 'secnd'; did you mean 'second'"):
        holders(sources=sources, dedup=dedup(exempt="secnd"))


def test_chats_and_source_trees_stay_whole(mill):
    write_jsonl(mill.input / "chats.jsonl", [{"instruction": f"Question {n}?", "output": LICENCE} for n in range(2)])
    (tree := mill.input / "tree").mkdir()
    (tree / "main.py").write_text(f"# {LICENCE}\nprint(1)\n")
    sources = {"chats": {"input": mill.input / "chats.jsonl"}, "code": {"input": tree, "code_files": True}}
    assert [LICENCE in row["text"] for row in mill.curate(sources=sources, dedup=dedup()).rows("documents")] == [
        True
    ] * 3


def test_a_benchmarks_question_is_found_although_it_was_cut(mill):
    quiz = write_jsonl(mill.input.parent / "quiz.jsonl", [{"question": LICENCE}])
    write_jsonl(mill.input / "a.jsonl", [f"{LICENCE} {prose(n, 30)}" for n in range(2)])
    dataset = mill.curate(dedup=dedup(), decontaminate={"benchmarks": quiz})
    assert list(dataset.reasons.values()) == ["contaminated"] * 2


def test_a_shard_sends_a_common_passage_once(mill):
    for name in "ab":
        write_jsonl(mill.input / name / "part.jsonl", [LICENCE] * 1000)
    dataset = mill.curate(sources={name: {"input": mill.input / name} for name in "ab"}, dedup=dedup())
    [marker] = (mill.output / "work" / "passage_candidates").glob("*.json")
    assert (len(dataset.documents), 2 <= json.loads(marker.read_text())["result"]["rows"] < 20) == (1, True)


def test_a_run_resumes_after_a_crash_at_any_piece(mill):
    write_jsonl(mill.input / "a.jsonl", [f"{prose(n, 20)} {LICENCE}" for n in range(3)])
    mill.crash_after = 1
    while not mill.count("passages_cut"):
        with pytest.raises(KeyboardInterrupt):
            mill.curate(dedup=dedup())
    mill.crash_after = None
    assert [LICENCE in row["text"] for row in mill.curate(dedup=dedup()).rows("documents")] == [True, False, False]
    assert not mill.count("passage_anchors")


def test_a_takedown_spares_the_holder_of_a_passage_and_drops_its_examples(mill):
    cut(mill, [f"{prose(1)} {LICENCE}", LICENCE, f"{prose(2)} {LICENCE}"])
    forget(str(mill.output), ["1", "2"], [], purge=False, force=False)
    dataset = Dataset(mill.output)
    assert list(dataset.documents) == ["0"]
    assert json.loads((dataset.path / "examples.json").read_text())["examples"] == []
    assert list(mill.curate(dedup=dedup()).documents) == ["0"]


@pytest.mark.parametrize("per_group", [1, 1 << 30])
def test_a_stub_names_no_other_stub(mill, monkeypatch, per_group):
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda total: 300)
    monkeypatch.setattr(substring, "BYTES_PER_GROUP", per_group)
    first, second = prose(1, 60), prose(2, 50)
    cut(mill, [first, second, f"{first} {second} x", f"{first[-119:]} {second[:119]}end"])
    assert {id: row["duplicate_of"] for id, row in Dataset(mill.output).dropped.items()} == {"2": "0", "3": "0"}


@pytest.mark.parametrize(
    ("shared", "own", "step"),
    [
        (" Phone: ", ["089 1234567", "089 7654321"], {"dedup": dedup(min_left_bytes=1)}),
        (" Call +1 415 ", ["555 2671", "867 5309"], {"dedup": dedup(min_left_bytes=1)}),
        (" Card 4111 1111 ", ["1111 1111", "4555 1142"], {"dedup": dedup(min_left_bytes=1)}),
        *(
            (
                "\n-----BEGIN RSA PRIVATE KEY-----\n",
                [f"{base64.b64encode(prose(n, 14).encode()).decode()}\n-----END RSA PRIVATE KEY-----" for n in (1, 2)],
                step,
            )
            for step in ({"dedup": dedup(min_left_bytes=1)}, {"boilerplate": {"min_documents": 2}})
        ),
    ],
)
def test_no_cut_hides_personal_data_from_redaction(mill, shared, own, step):
    opening = "\n".join(prose(f"line {n}", 12) for n in range(6))
    write_jsonl(mill.input / "a.jsonl", [f"{opening}{shared}{value}" for value in own])
    later = mill.curate(pii={"entities": ["SECRET", "PHONE_NUMBER", "CREDIT_CARD"]}, **step).rows("documents")[1]
    assert later["pii_count"] == 1 and own[1][:8] not in later["text"] and opening[:80] not in later["text"]


def test_personal_data_within_a_passage_goes_with_it(mill):
    write_jsonl(mill.input / "a.jsonl", [f"{n}\n{LICENCE} anna@example.org\n{n} bob@example.org" for n in (1, 2)])
    later = mill.curate(pii=True, dedup=dedup(min_left_bytes=1)).rows("documents")[1]
    assert later["text"] == "2\n2 <EMAIL_ADDRESS>"
