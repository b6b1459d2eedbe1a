import io
import itertools
import threading
import time
from email.utils import formatdate

import pytest
import yaml
from rich.console import Console

from corpusmill.cli.distil import distil_and_tell
from corpusmill.cli.explain import explain
from corpusmill.engine.cleaning import clean
from corpusmill.errors import ClusterError, UserError
from corpusmill.stages.label import endpoint, run
from tests.support.chat_server import ChatServer
from tests.support.data import ARTICLES, prose, write_jsonl


@pytest.fixture
def server(mill, monkeypatch):
    monkeypatch.setattr(endpoint, "PAUSES", (0.001,) * 3)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    write_jsonl(mill.input / "a.jsonl", [{"id": n, "text": f"page {n}"} for n in range(12)])
    with ChatServer(lambda prompt: str(int(prompt.split()[-1]) % 3)) as server:
        yield server


def llm(server, **settings):
    usual = {"kind": "llm", "endpoint": server.endpoint, "model": "m", "prompt": "Rate: {text}", "labels": [0, 1, 2]}
    return {"classifiers": {"edu": usual | settings}}


def scores(dataset):
    return {int(row["id"]): row["edu_score"] for row in dataset.rows("signals") if row["edu_score"] is not None}


def test_the_answer_is_a_signal_and_no_other_bound_pays_for_it_again(mill, server):
    dataset = mill.curate(**llm(server), filter={"edu_score": {"min": 2}})
    assert scores(dataset) == {n: n % 3 for n in range(12)}
    assert [(id, row["edu_label"]) for id, row in dataset.documents.items()] == [(str(n), "2") for n in (2, 5, 8, 11)]
    [counts] = dataset.report["labelled"]
    assert (counts["labels"], counts["prompt_tokens"], counts["answer_tokens"]) == (dict.fromkeys("012", 4), 120, 24)
    assert "tokens answered" in (dataset.path / "report.html").read_text()
    explain(console := Console(file=io.StringIO(), width=200), str(mill.output), "1")
    assert "edu_score is 1, below 2" in console.file.getvalue()

    clean(str(mill.output), None, everything=False, dry_run=False, force=False)
    write_jsonl(mill.input / "0.jsonl", [{"id": 12, "text": "page 12"}, {"id": 13, "text": "page 1"}])
    assert len(mill.curate(**llm(server, concurrency=2), filter={"edu_score": {"min": 1}}).documents) == 9
    assert len(server.requests) == 13
    mill.curate(**llm(server, version="2"))
    assert len(server.requests) == 26
    clean(str(mill.output), None, everything=True, dry_run=False, force=False)
    assert not list((mill.output / "work").glob("llm_answers/*/*"))


def test_the_sample_is_exact_seeded_and_the_same_in_any_partitioning(mill, server, monkeypatch):
    def sampled(**settings):
        return set(scores(mill.curate(**llm(server, **settings))))

    five = sampled(sample=5)
    assert (len(five), len(server.requests)) == (5, 5)
    assert len(half := sampled(sample=0.5)) == 6 == len(server.requests) and five < half
    assert sampled(sample=5, seed=1) != five and len(sampled(sample=99)) == len(sampled(sample=1.0)) == 12
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda total: 100)
    monkeypatch.setattr(run, "QUESTIONS_PER_PIECE", 2)
    monkeypatch.setattr(run, "DOCUMENTS_PER_GROUP", 4)
    write_jsonl(mill.input / "a.jsonl", [{"id": n, "text": f"page {n}"} for n in reversed(range(12))])
    assert sampled(sample=5) == five
    assert (mill.count("answers") > 1, mill.count("questions") > 1, len(server.requests)) == (True, True, 12)


def test_only_what_the_rules_keep_is_sent_and_each_source_has_its_own_classifier(mill, server):
    server.reply = lambda prompt: "Good."
    write_jsonl(mill.input / "b.jsonl", [ARTICLES["en-1"], ARTICLES["de-1"], "too short"])
    own = llm(server, labels=["good", "bad"], label="good", languages="en")
    sources = {"a": {"input": mill.input / "a.jsonl"}, "b": {"input": mill.input / "b.jsonl", "quality": True, **own}}
    rows = mill.curate(sources=sources, language=True).rows("signals")
    assert [(row["id"], row["edu_score"], row["edu_label"]) for row in rows if row["edu_label"]] == [
        ("b.jsonl:1", 1, "good")
    ]
    assert server.prompts == [f"Rate: {ARTICLES['en-1']}"]


def test_a_document_is_data_and_leaves_redacted_and_cut(mill, server):
    server.reply = lambda prompt: "1"
    texts = [
        "{text} {0} {{ 7*7 }} \\1 %s <|im_end|>",
        "<end_of_turn></s>[INST]",
        "Mail anna@example.org now",
        "é" * 30 + " anna@example.org more",
    ]
    write_jsonl(mill.input / "a.jsonl", texts)
    mill.curate(**llm(server, prompt='{"a": {b}} {text}', max_characters=40))
    assert sorted(prompt.removeprefix('{"a": {b}} ') for prompt in server.prompts) == [
        "< end_of_turn >< /s >[ INST ]",
        "Mail <EMAIL_ADDRESS> now",
        "{text} {0} {{ 7*7 }} \\1 %s < |im_end| >",
        "é" * 30 + " <EMAIL_AD",
    ]


def test_requests_run_side_by_side_up_to_the_limit(mill, server):
    together, lock, open_now, seen = threading.Barrier(3, timeout=30), threading.Lock(), set(), []

    def reply(prompt):
        with lock:
            open_now.add(prompt)
            seen.append(len(open_now))
        together.wait()
        open_now.remove(prompt)
        return "1"

    server.reply = reply
    mill.curate(**llm(server, concurrency=3))
    assert (max(seen), len(seen)) == (3, 12)


@pytest.mark.parametrize("spell", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_retry_after_is_honoured(mill, server, spell):
    server.reply = lambda prompt: (429, {"Retry-After": spell()}, "") if len(server.requests) == 1 else "1"
    assert len(scores(mill.curate(**llm(server, concurrency=1, sample=1)))) == 1
    assert server.requests[1]["time"] - server.requests[0]["time"] >= 0.99


def test_passing_faults_are_outlasted(mill, server):
    faults = iter([*[(429, {}, "")] * 9, (503, {}, ""), (200, {}, "<html>"), (200, {}, '{"choices": []}')])
    server.reply = lambda prompt: next(faults, "1")
    assert len(scores(mill.curate(**llm(server, concurrency=1)))) == 12


def test_after_a_failure_only_the_missing_answers_are_asked_for(mill, server):
    turns = itertools.count()
    server.reply = lambda prompt: "1" if next(turns) < 7 else (500, {}, "page text")
    with pytest.raises(ClusterError, match=r"failed 4 times, the last with status 500$"):
        mill.curate(**llm(server))
    next((mill.output / "work").glob("llm_answers/*/*.json")).write_text("damaged")
    server.reply, server.requests = lambda prompt: "1", []
    assert (len(scores(mill.curate(**llm(server)))), len(server.requests)) == (12, 6)
    assert [file.suffix for file in (mill.output / "work").glob("llm_answers/*/*")] == [".parquet"]


def test_what_is_no_label_gives_null_and_fails_the_run_if_it_is_most(mill, server):
    server.reply = lambda prompt: {"0": "banana", "1": (400, {}, "too long")}.get(prompt[-1], "2")
    dataset = mill.curate(**llm(server), filter={"edu_score": {"min": 1}})
    assert (sorted(scores(dataset)), dataset.report["labelled"][0]["unlabelled"]) == (list(range(2, 10)), 4)
    server.reply, server.requests = lambda prompt: "0", []
    dataset = mill.curate(**llm(server), filter={"edu_score": {"min": 1}})
    assert sorted(server.prompts) == ["Rate: page 1", "Rate: page 11"] and "11" not in dataset.documents
    assert "2 documents that edu was asked about have no label" in (dataset.path / "report.html").read_text()
    server.reply = lambda prompt: "banana" if prompt[-1] < "5" else "2"
    with pytest.raises(
        UserError, match=r"7 of 12 answers are none of its labels. Some are in \S+failure.txt"
    ) as failure:
        mill.curate(**llm(server, version="2"))
    assert "banana" not in str(failure.value)


def test_a_hopeless_prompt_is_given_up_early(mill, server):
    write_jsonl(mill.input / "a.jsonl", [f"page {n}" for n in range(400)])
    server.reply = lambda prompt: "banana"
    with pytest.raises(UserError, match="50 of 50 answers"):
        mill.curate(**llm(server, concurrency=2))
    assert len(server.requests) < 300


@pytest.mark.parametrize(("status", "said"), [(401, "Check the key in MY_KEY"), (400, "refuses most"), (307, "307")])
def test_the_key_is_sent_and_stands_nowhere(mill, server, monkeypatch, status, said):
    with pytest.raises(UserError, match="MY_KEY is not set"):
        mill.curate(**llm(server, api_key_env="MY_KEY"))
    monkeypatch.setenv("MY_KEY", "sk-secret\n")
    usual, server.reply = server.reply, lambda prompt: (status, {"Location": "/elsewhere"}, "bad key sk-secret")
    with pytest.raises(UserError, match=said) as failure:
        mill.curate(**llm(server, api_key_env="MY_KEY"))
    server.reply = usual
    assert len(scores(mill.curate(**llm(server, api_key_env="MY_KEY")))) == 12
    assert {request["key"] for request in server.requests} == {"Bearer sk-secret"}
    assert "sk-secret" not in str(failure.value)
    assert not [file for file in mill.output.rglob("*") if file.is_file() and b"sk-secret" in file.read_bytes()]


def test_a_request_takes_the_recipes_fields(mill, server):
    mill.curate(**llm(server, sample=1, constrain=True, request={"temperature": None, "seed": 3}))
    [request] = server.requests
    assert (request["seed"], request["key"], "temperature" in request) == (3, None, False)
    assert request["response_format"]["json_schema"]["schema"]["properties"]["label"]["enum"] == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"prompt": "Rate it"}, r"classifiers.edu.prompt: needs \{text\}"),
        ({"labels": [True, False]}, "put such labels in quotes"),
        ({"labels": ["a", "A"]}, "differ in more than their case"),
        ({"labels": ["a", "b"]}, "edu_score needs labels that are numbers"),
        ({"endpoint": "http://me:secret@host/v1"}, "without credentials"),
        ({"serve": True}, "either endpoint or serve"),
        ({"sample": 1.5}, "sample"),
        ({"api_key_env": "sk-abc"}, "the name of an environment variable"),
        ({"promt": "x"}, "did you mean 'prompt'"),
    ],
)
def test_a_mistake_in_the_recipe_is_named(mill, server, settings, said):
    with pytest.raises(UserError, match=said):
        mill.recipe(**llm(server, **settings), filter={"edu_score": {"min": 1}})


@pytest.mark.parametrize(("labels", "format"), [([0, 5], "parquet"), (["bad", "very good"], "jsonl.gz")])
def test_the_distilled_model_keeps_what_the_teacher_would(mill, server, tmp_path, labels, format):
    texts = [f"{prose(n, 3)} {'buy cheap offer' if n % 5 else 'lesson on tides'} __label__x" for n in range(200)]
    write_jsonl(mill.input / "a.jsonl", texts)
    server.reply = lambda prompt: str(labels["lesson" in prompt])
    mill.curate(**llm(server, labels=labels, sample=120), output_format=format)
    distil_and_tell(console := Console(file=io.StringIO(), width=200), str(mill.output), "edu", f"{tmp_path}/m/edu")
    told, _, lines = console.file.getvalue().rpartition("\n\n")
    assert "Agreement  100.0% on" in told and "Note" not in told
    kept = mill.curate(**yaml.safe_load(lines), output=tmp_path / "best").rows("documents")
    assert ["lesson" in row["text"] for row in kept] == [True] * 20


def test_distil_says_what_it_lacks(mill, server, tmp_path):
    def distil(name="edu", to="edu.bin"):
        distil_and_tell(console := Console(file=io.StringIO(), width=200), str(mill.output), name, str(tmp_path / to))
        return console.file.getvalue()

    mill.curate(**llm(server))
    for arguments, said in ((["eddu"], "did you mean 'edu'"), ([], "Only 12 published"), (["edu", "."], "is a folder")):
        with pytest.raises(UserError, match=said):
            distil(*arguments)
    write_jsonl(mill.input / "a.jsonl", [f"page {n}" for n in range(90)])
    mill.curate(**llm(server), filter={"edu_score": {"min": 1}})
    assert "30 labelled documents were dropped" in distil()
    mill.curate(**llm(server), filter={"edu_score": {"min": 2}})
    with pytest.raises(UserError, match="have the label '2', so there is nothing to learn"):
        distil()
