import random
import re

import pyarrow as pa
import pytest

from corpusmill.stages.dedup import fuzzy
from corpusmill.stages.shared import groups
from corpusmill.text.lsh import find_twins
from corpusmill.text.minhash import signatures
from tests.support.data import ARTICLES, prose, words, write_jsonl


def twins(mill, texts, **settings):
    write_jsonl(mill.input / "a.jsonl", [{"id": n, "text": text} for n, text in enumerate(texts)])
    dropped = mill.curate(**{"dedup": True, **settings}).dropped
    return {int(id): (row["reason"], row["duplicate_of"]) for id, row in dropped.items()}


def test_short_texts_share_no_signature(mill):
    assert twins(mill, ["cat", "dog", "cat", "Cat!"]) == {2: ("exact_duplicate", "0"), 3: ("near_duplicate", "0")}


def test_texts_without_words_are_not_twins(mill):
    assert twins(mill, ["", " \n", "!!!", "???"]) == {0: ("empty", None), 1: ("empty", None)}


def test_scripts_without_spaces_need_no_setting(mill):
    generator = random.Random(0)
    unrelated = ["".join(chr(generator.randrange(0x4E00, 0x5000)) for _ in range(80)) for _ in range(100)]
    edited = ARTICLES["zh-1"].replace("灯笼", "花朵")
    assert twins(mill, [ARTICLES["zh-1"], edited, *unrelated]) == {1: ("near_duplicate", "0")}


def test_an_exact_copy_of_a_near_duplicate_names_the_survivor(mill):
    texts = [prose(1), prose(1) + " more", prose(1) + " more"]
    assert twins(mill, texts) == {1: ("near_duplicate", "0"), 2: ("exact_duplicate", "0")}
    assert mill.curate(dedup=True).documents["0"]["duplicate_count"] == 2
    assert twins(mill, texts, dedup={"fuzzy": False}) == {2: ("exact_duplicate", "1")}
    assert twins(mill, texts, dedup={"exact": False}) == dict.fromkeys([1, 2], ("near_duplicate", "0"))


def test_the_input_listed_first_wins(mill):
    write_jsonl(mill.input / "z" / "part.jsonl", [prose(1)])
    write_jsonl(mill.input / "a" / "part.jsonl", [prose(2), prose(1)])
    dataset = mill.curate(input=[mill.input / "z", mill.input / "a"], dedup=True)
    assert {id: row["duplicate_of"] for id, row in dataset.dropped.items()} == {
        f"{mill.input}/a/part.jsonl:2": "part.jsonl:1"
    }
    assert [row["removal_rate"] for row in dataset.report["inputs"]] == [0, 0.5]


def test_duplicates_that_go_with_a_filtered_survivor_are_counted(mill):
    write_jsonl(mill.input / "a.jsonl", ["too short"] * 3)
    assert mill.curate(dedup=True, quality=True).report["duplicates_of_dropped"] == 2


@pytest.mark.parametrize("per_group", [25, 70, 10_000])
def test_any_partitioning_gives_the_result_of_one_pass(mill, monkeypatch, per_group):
    monkeypatch.setattr(groups, "DOCUMENTS_PER_GROUP", per_group)
    monkeypatch.setattr(fuzzy, "ROWS_PER_WALK", 5)
    generator = random.Random(per_group)
    chains = [" ".join(words(seed, 500)[n : n + 150]) for seed in range(3) for n in range(0, 300, 5)]
    texts = [*chains, *generator.sample(chains, 40), *map(prose, range(10, 30))]
    generator.shuffle(texts)
    for file in range(12):
        records = [{"id": n, "text": texts[n]} for n in range(file * 20, file * 20 + 20)]
        write_jsonl(mill.input / f"{file:02}.jsonl", records)

    distinct = list(dict.fromkeys(texts))
    one_pass = find_twins(signatures(pa.array(distinct)), 0.8)
    survivor = {text: distinct[twin] if twin >= 0 else text for text, twin in zip(distinct, one_pass, strict=True)}
    expected = {str(n): str(first) for n, text in enumerate(texts) if (first := texts.index(survivor[text])) != n}

    dataset = mill.curate(dedup=True)
    assert len(expected) > 100
    assert {id: row["duplicate_of"] for id, row in dataset.dropped.items()} == expected
    counts = {id: row["duplicate_count"] for id, row in dataset.documents.items()}
    assert counts == {id: list(expected.values()).count(id) for id in counts}
    assert mill.count("fuzzy_matches") == {25: 6, 70: 4, 10_000: 1}[per_group]


@pytest.mark.parametrize("letters", ["абвгдежзиклмнопрстуф", "कखगचजटडतदनपबमयरलािीु", "ابتثجحخدرزسشصطعفقكلم"])
def test_unrelated_paragraphs_in_other_alphabets_all_survive(mill, letters):
    spelling = str.maketrans("abcdefghijklmnopqrst", letters, "uvwxyz")
    assert twins(mill, [prose(seed, 30).translate(spelling) for seed in range(100)]) == {}


def test_a_page_template_and_a_chain_drop_nothing_that_is_unlike(mill):
    base = words(1, 1200)
    chain = [" ".join(base[start : start + 1000]) for start in (0, 70, 200)]
    pages = [prose("template", 150) + " " + prose(page, 80) for page in range(10, 210)]
    assert twins(mill, [*chain, *pages]) == {1: ("near_duplicate", "0")}


def test_near_copies_of_one_page_leave_one_survivor_and_few_edges(mill, monkeypatch):
    monkeypatch.setattr(groups, "DOCUMENTS_PER_GROUP", 1000)
    monkeypatch.setattr(fuzzy, "ROWS_PER_WALK", 500)
    page = prose(1, 150)
    for file in range(8):
        write_jsonl(mill.input / f"{file}.jsonl", [f"{page} {file}x{n}" for n in range(1000)])
    assert [row["duplicate_count"] for row in mill.curate(dedup=True).rows("documents")] == [7999]
    markers = [file for step in ("buckets", "links") for file in mill.output.glob(f"work/fuzzy_{step}/*.json")]
    edges = sum(sum(map(int, re.findall(r'"rows": (\d+)', marker.read_text()))) for marker in markers)
    assert 7999 <= edges < 14 * 8000
