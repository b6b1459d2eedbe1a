import io
import json

import numpy as np
import pytest
from rich.console import Console

from corpusmill.cli.explain import explain
from corpusmill.engine.cleaning import clean
from corpusmill.errors import UserError
from corpusmill.stages.semantic import run, search
from corpusmill.stages.shared import groups
from tests.support.data import ARTICLES, write_jsonl
from tests.support.word_vectors import at_angles, write_model


def dedup(mill, vectors, exact=False, fuzzy=False, **settings):
    model = write_model(mill.input.parent / "model", vectors)
    return {"exact": exact, "fuzzy": fuzzy, "semantic": {"model": model, "languages": "en", **settings}}


def twins(mill, texts, **settings):
    write_jsonl(mill.input / "a.jsonl", [{"id": n, "text": text} for n, text in enumerate(texts)])
    return {int(id): int(row["duplicate_of"]) for id, row in mill.curate(**settings).dropped.items()}


def words(count):
    return [f"w{number}" for number in range(count)]


def in_cells(monkeypatch, per_group):
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda total: total // 8)
    monkeypatch.setattr(groups, "DOCUMENTS_PER_GROUP", per_group)
    monkeypatch.setattr(run, "DOCUMENTS_PER_PIECE", 100)
    for name, value in {"SEARCHED_WHOLE": 100, "VECTORS_PER_CENTRE": 40, "ROWS_PER_TASK": per_group}.items():
        monkeypatch.setattr(search, name, value)


def test_a_chain_loses_only_what_is_close_to_a_survivor(mill):
    assert twins(mill, words(5), dedup=dedup(mill, at_angles(0, 20, 40, 60, 66))) == {1: 0, 3: 2}


def test_the_threshold_is_sharp(mill):
    edge = np.degrees(np.arccos(0.9))
    assert twins(mill, words(3), dedup=dedup(mill, at_angles(0, edge + 0.01, 0.01 - edge))) == {2: 0}
    assert twins(mill, ["w0", "w1", "w0 w0"], dedup=dedup(mill, at_angles(7, 7.5), threshold=1)) == {2: 0}


def test_cells_find_what_one_pass_over_all_pairs_finds(mill, monkeypatch):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(400, 32))[random.integers(400, size=1200)] + random.normal(0, 0.3, (1200, 32))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similar, expected = vectors @ vectors.T >= 0.9, {}
    for row in range(len(vectors)):
        if close := [twin for twin in np.flatnonzero(similar[row, :row]) if twin not in expected]:
            expected[row] = close[0]
    assert twins(mill, words(1200), dedup=dedup(mill, vectors)) == expected

    results = []
    for per_group in (300, 10_000):
        in_cells(monkeypatch, per_group)
        work = mill.input.parent / f"work-{per_group}"
        results.append(found := twins(mill, words(1200), dedup=dedup(mill, vectors), work=work))
        assert mill.count("cell_centres") == 1 and (mill.count("cell_pairs") > 1) == (per_group == 300)
        assert all(similar[row, twin] and twin not in found and twin < row for row, twin in found.items())
        assert len(found.keys() & expected.keys()) >= 0.98 * len(expected) > 300
    assert results[0] == results[1]


def test_a_crowd_keeps_one_survivor_and_makes_few_pairs(mill, monkeypatch):
    in_cells(monkeypatch, 500)
    vectors = np.random.default_rng(0).normal(1, 0.1, (1500, 32))
    assert twins(mill, words(1500), dedup=dedup(mill, vectors)) == dict.fromkeys(range(1, 1500), 0)
    markers = (mill.output / "work" / "cell_pairs").glob("*.json")
    assert sum(json.loads(marker.read_text())["result"]["rows"] for marker in markers) < 4 * 1500


def test_long_documents_have_to_be_alike_to_their_ends(mill):
    def text(*quarters, size=40):
        return " ".join(f"w{10 * quarter + word % 10}" for quarter in quarters for word in range(size))

    # All words mean the same, so only the quarters tell these apart.
    settings = dedup(mill, at_angles(*[0] * 40), max_tokens=64)
    texts = [text(0, 1, 0, 2), text(0, 1, 0, 3), text(3, 1, 0, 2), text(0, 1, 0, 2, size=50), "w0"]
    assert twins(mill, texts, dedup=settings) == {3: 0}
    assert twins(mill, [text(0, 1, 2, 3, size=15), text(0, 1, 2, 3, size=17)], dedup=settings) == {1: 0}


@pytest.mark.parametrize(("angle", "expected"), [(0, {1: 0, 2: 0, 3: 0, 4: 0}), (80, {2: 1, 3: 1, 4: 1})])
def test_the_survivor_of_near_duplicates_goes_only_if_they_all_can(mill, angle, expected):
    vectors = [*at_angles(0, *[20] * 100), 30 * np.array(at_angles(angle)[0])]
    second, nearly = " ".join(words(101)[1:]), " ".join(words(102)[1:])
    settings = dedup(mill, vectors, exact=True, fuzzy=True)
    assert twins(mill, ["w0", second, nearly, second, nearly], dedup=settings) == expected
    dataset = mill.curate(dedup=settings)
    assert dataset.reasons["2"] == ("near_duplicate" if angle else "semantic_duplicate")
    assert dataset.reasons["3"] == dataset.reasons["4"] == "exact_duplicate"
    assert dataset.documents[str(expected[2])]["duplicate_count"] == len(expected)


def test_no_other_setting_and_no_edited_input_embeds_a_document_again(mill):
    def embedded(**settings):
        dropped = mill.curate(dedup=dedup(mill, at_angles(0, 20, 40, 90, 140), **settings)).reasons
        return len(dropped), mill.results["semantic_dedup"]["embedded"]

    write_jsonl(mill.input / "a.jsonl", words(3))
    assert embedded() == (1, 3)
    assert embedded(threshold=0.7) == (2, 0) and mill.count("embeddings") == 0
    clean(str(mill.output), None, everything=False, dry_run=False, force=False)
    assert embedded(exact=True, fuzzy=True) == (1, 0)
    write_jsonl(mill.input / "0.jsonl", ["w3", "w3"])
    assert embedded(exact=True) == (2, 1)
    write_jsonl(mill.input / "a.jsonl", ["w4", *words(3)])
    assert embedded(exact=True) == (2, 1)


def test_what_the_model_cannot_read_stays_and_is_counted(mill):
    texts = ["w0", "w0 nothing known", "w0 unheard of", " ", ARTICLES["zh-1"], "w0 w0"]
    write_jsonl(mill.input / "a.jsonl", [{"id": n, "text": text} for n, text in enumerate(texts)])
    dataset = mill.curate(dedup=dedup(mill, at_angles(0)))
    assert (dataset.reasons, dataset.report["not_embedded"]) == ({"3": "empty", "5": "semantic_duplicate"}, 3)
    assert "3 documents were not searched for paraphrases" in (dataset.path / "report.html").read_text()
    assert mill.curate(dedup=dedup(mill, at_angles(0), languages="zh"), language=True).reasons == {"3": "empty"}


def test_chats_need_the_same_prompt_and_close_questions_and_answers(mill):
    def chat(*contents):
        turns = zip(["system", "user", "assistant"], contents, strict=True)
        return {"messages": [{"role": role, "content": content} for role, content in turns]}

    long = "w0 " * 50
    chats = [(long, "w0", "w0"), (long, "w2", "w0"), ("w0", "w1", "w0"), (long, "w0", "w2"), (long, "w1", "w0")]
    write_jsonl(mill.input / "a.jsonl", [chat(*contents) for contents in chats])
    dropped = mill.curate(dedup=dedup(mill, at_angles(0, 5, 90))).dropped
    assert {id: row["duplicate_of"] for id, row in dropped.items()} == {"a.jsonl:5": "a.jsonl:1"}


def test_the_report_and_explain_name_the_survivor_from_the_earlier_source(mill):
    sources = {
        name: {"input": write_jsonl(mill.input / f"{name}.jsonl", [text])}
        for name, text in zip("zab", words(3), strict=True)
    }
    dataset = mill.curate(sources=sources, dedup=dedup(mill, at_angles(0, 5, 10), exempt="b"))
    assert dataset.reasons == {"a.jsonl:1": "semantic_duplicate"}
    [example] = json.loads((dataset.path / "examples.json").read_text())["examples"]
    assert (example["text"], example["twin"]["text"]) == ("w1", "w0")
    explain(console := Console(file=io.StringIO(), width=200), str(mill.output), "a.jsonl:1")
    assert "Twin      z.jsonl:1, from z.jsonl:1, which was kept" in console.file.getvalue()


def test_a_quantized_vocabulary_is_read_with_its_weights(mill):
    settings = dedup(mill, at_angles(0, 90, 45))
    write_model(
        settings["semantic"]["model"],
        at_angles(0, 90, 45),
        mapping=np.array([1, 0, 1, 3]),
        weights=np.array([1, 0.1, 1, 1]),
    )
    assert twins(mill, ["w0", "w1 w2", "w1"], dedup=settings) == {1: 0}


def test_a_run_resumes_after_a_crash_at_any_piece(mill):
    settings, mill.crash_after = dedup(mill, at_angles(0, 20, 40)), 1
    write_jsonl(mill.input / "a.jsonl", words(3))
    while not mill.count("pair_verdicts"):
        with pytest.raises(KeyboardInterrupt):
            mill.curate(dedup=settings)
    mill.crash_after = None
    assert mill.curate(dedup=settings).reasons == {"a.jsonl:2": "semantic_duplicate"}
    assert mill.count("embeddings") == 0


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("model.safetensors", "words", "does not hold the embeddings"),
        ("model.safetensors", None, "has no model.safetensors"),
        ("config.json", "{", "config.json is not a JSON object"),
        ("config.json", "{}", "has no model.onnx. The exporter's Python, /missing/python, cannot be started"),
        ("tokenizer.json", None, "has no tokenizer.json"),
    ],
)
def test_plan_refuses(mill, own_model_cache, monkeypatch, file, content, said):
    monkeypatch.setenv("CORPUSMILL_EXPORT_PYTHON", "/missing/python")
    settings, _ = dedup(mill, at_angles(0)), write_jsonl(mill.input / "a.jsonl", ["w0"])
    path = settings["semantic"]["model"] / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(UserError, match=f"dedup.semantic.model: .*{said}"):
        mill.stages(["plan"], dedup=settings)
