import json
import re
from html.parser import HTMLParser

import pytest

from corpusmill.engine.protocol import packed_tab, result_line, tab_line, unpack_tab
from corpusmill.report.page import Curation, render
from corpusmill.stages.graph import REASONS
from tests.support.data import ARTICLES, SAMPLE, prose, write_jsonl

ON = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], True)
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)<script>{{ 6 * 7 }}"


def page_of(dataset):
    return (dataset.path / "report.html").read_text()


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_the_page_has_the_reports_counts_and_needs_nothing_else(mill):
    dataset = mill.curate(input=SAMPLE, max_error_rate=0.05, **ON)
    page = page_of(dataset)
    shown = {name: int(count.replace(",", "")) for name, count in re.findall(r'data-count="(\w+)">([\d,]+)', page)}
    assert shown.items() >= (dataset.report["documents"] | {"tokens": dataset.report["tokens"]}).items()
    assert [own.get("href") or own["src"] for _, own in tags(page) if {"href", "src"} & set(own)] == ["data:,"]
    assert [row["reason"] for row in dataset.report["removed"] if row["reason"] not in page] == []
    assert dataset.report["errors_by_file"][0]["file"] in page


def test_text_ids_and_file_names_stay_text(mill):
    records = [{"id": MARKUP, "text": f"{MARKUP} {prose(1)}"}] * 2 + [{"id": "bad", "text": 1}]
    write_jsonl(mill.input / f"{MARKUP}.jsonl", records)
    (mill.input / f"{MARKUP}.bin").touch()
    page = page_of(mill.curate(dedup=True, max_error_rate=0.5))
    assert {tag for tag, _ in tags(page)}.isdisjoint({"img", "script"})
    assert page.count("&lt;script&gt;{{ 6 * 7 }}") >= 6


def test_examples_are_short_and_redacted_whatever_the_recipe_redacts(mill):
    text = f"Write to ann@example.org or pay DE89370400440532013000. {prose(1, 2000)}"
    write_jsonl(mill.input / "a.jsonl", [text, text + " more"])
    dataset = mill.curate(dedup=True)
    (example,) = json.loads((dataset.path / "examples.json").read_text())["examples"]
    assert (example["id"], example["twin"]["id"]) == ("a.jsonl:2", "a.jsonl:1")
    assert re.match(r"Write to <\w+> or pay <\w+>\. ", example["text"]) and len(example["text"]) < 500
    assert "ann@" not in page_of(dataset) and prose(1, 5) in page_of(dataset)


def test_a_recipe_can_switch_the_examples_off(mill):
    write_jsonl(mill.input / "a.jsonl", [prose(1)] * 2)
    dataset = mill.curate(dedup=True, report={"examples": False})
    assert prose(1, 3) not in page_of(dataset)
    assert not (dataset.path / "examples.json").exists()


def test_what_travels_to_airflow_holds_no_text_and_makes_the_same_page(mill):
    dataset = mill.curate(input=SAMPLE, max_error_rate=0.05, **ON)
    result = mill.results["publish"]
    travelling = json.dumps(result, ensure_ascii=False)
    examples = json.loads((dataset.path / "examples.json").read_text())["examples"]
    # Spelt as JSON spells them, or a text with a line break or a quote could never be found.
    quoted = [json.dumps(one["text"][1:20], ensure_ascii=False)[1:-1] for one in examples if len(one["text"]) > 20]
    assert (len(quoted) > 3, [text for text in quoted if text in travelling]) == (True, [])
    tab = unpack_tab(packed_tab(f"noise\n{tab_line(result.pop('tab'))}\n{result_line('publish', result)}"))
    assert render([Curation(report=tab["report"], dataset=tab["dataset"], examples=examples)], REASONS) == page_of(
        dataset
    )
    assert "Airflow cannot read the data set" in render([Curation(report=tab["report"])], REASONS)


@pytest.mark.parametrize("preset", ["default", "fineweb2"])
def test_each_other_limit_keeps_what_a_run_with_it_keeps(mill, preset):
    settings = {"input": SAMPLE, "max_error_rate": 0.05, "preset": preset, "quality": True}
    settings["language"] = {"model": "cld2"}
    report = mill.curate(**settings).report
    kept = report["documents"]["kept"]
    moves = [(s["signal"], o) for s in report["signals"] for o in s["other_bounds"] if o["kept"] != kept]
    assert {other["kept"] > kept for _, other in moves} == {True, False}
    for signal, other in moves[:: len(moves) // 4]:
        bounds = {signal: {other["side"]: False if other["limit"] is None else other["limit"]}}
        assert mill.curate(**settings, filter=bounds).report["documents"]["kept"] == other["kept"], bounds


def test_a_histogram_counts_each_document_on_its_side_of_the_limit(mill):
    write_jsonl(mill.input / "a.jsonl", [prose(count, count) for count in (49, 50, 51, 300)])
    report = mill.curate(quality=True, filter={"word_count": {"min": 50}}).report
    signal = next(signal for signal in report["signals"] if signal["signal"] == "word_count")
    cut = signal["edges"].index(50)
    totals = list(
        map(sum, zip(signal["kept"], signal["removed_by_this_alone"], signal["removed_by_others"], strict=True))
    )
    assert (sum(totals[:cut]), sum(totals[cut:]), sum(signal["kept"][:cut])) == (1, 3, 0)


def test_clusters_and_tokens_are_told_by_survivor_and_by_input(mill):
    first = write_jsonl(mill.input / "a.jsonl", [ARTICLES["en-1"], ARTICLES["de-1"], ARTICLES["en-1"]])
    second = write_jsonl(mill.input / "b.jsonl", [ARTICLES["de-1"], ARTICLES["en-2"], ARTICLES["de-1"]])
    dataset = mill.curate(input=[first, second], dedup=True, language=True, tokenize=True)
    clusters = [(row["id"], row["duplicate_count"]) for row in dataset.report["largest_clusters"]]
    assert clusters == [("a.jsonl:2", 2), ("a.jsonl:1", 1)]
    tokens = {text: len(ids) for text, ids in dataset.texts_and_tokens()}
    assert [row["tokens"] for row in dataset.report["inputs"]] == [
        tokens[ARTICLES["en-1"]] + tokens[ARTICLES["de-1"]],
        tokens[ARTICLES["en-2"]],
    ]


def test_a_run_that_keeps_nothing_has_a_page(mill):
    write_jsonl(mill.input / "a.jsonl", ["too short"])
    assert "No document was kept" in page_of(mill.curate(**ON))


def test_the_clusters_variables_are_not_shown(mill):
    write_jsonl(mill.input / "a.jsonl", ["one"])
    cluster = {"kind": "kuberay", "image": "worker", "env": {"A": "hunter2"}, "head": {"env": {"B": "hunter2"}}}
    shown = page_of(mill.curate(cluster=cluster)) + json.dumps(mill.results["publish"])
    assert "kuberay" in shown and "hunter2" not in shown


def test_documents_that_were_dropped_for_personal_data_are_counted_with_it(mill):
    write_jsonl(mill.input / "a.jsonl", ["Write to ann@example.org.", "Do not."])
    assert "Documents that were dropped for it: 1." in page_of(mill.curate(pii={"action": "drop"}))


def test_twins_that_look_alike_say_so(mill):
    write_jsonl(mill.input / "a.jsonl", [prose(1, 2000), prose(1, 2000) + " more"])
    assert "They differ further on" in page_of(mill.curate(dedup=True))
