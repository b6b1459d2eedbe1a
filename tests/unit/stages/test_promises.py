"""What holds for every run: each record has one fate, texts stay whole, and the cluster's size changes nothing."""

import itertools
import sys
from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pytest

from corpusmill.errors import UserError
from corpusmill.report.fates import find
from corpusmill.runtime import parts
from corpusmill.stages.graph import stages_of
from corpusmill.stages.plan import run as plan
from corpusmill.stages.publish import placing
from corpusmill.store.folder import Folder
from tests.support.data import ARTICLES, SAMPLE, Dataset, prose, write_jsonl
from tests.support.inline import Mill

ON = dict.fromkeys(["dedup", "language", "quality", "pii", "tokenize"], True)


def test_each_line_of_the_input_has_one_fate_and_explain_finds_it(mill):
    dataset = mill.curate(input=SAMPLE, max_error_rate=0.05, **ON | {"language": {"keep": ["en", "ja", "zh"]}})
    fates = [(row["file"], row["position"], "unreadable") for row in dataset.rows("errors")]
    for folder, verdict in (("documents", "kept"), ("dropped", "dropped")):
        fates += [(row["source_file"], row["source_position"], verdict) for row in dataset.rows(folder)]
    lines = [(file.name, n) for file in SAMPLE.iterdir() for n in range(1, len(file.read_bytes().splitlines()) + 1)]
    assert sorted(fate[:2] for fate in fates) == sorted(lines)
    assert {row["stage"] for row in dataset.rows("dropped")} == {"exact_dedup", "fuzzy_dedup", "language", "filter"}
    for file, line, verdict in {fate[2]: fate for fate in fates}.values():
        assert [fate.verdict for fate in find(Folder(str(dataset.path)), f"{file}:{line}")] == [verdict]


@pytest.mark.parametrize("folder", ["documents", "dropped", "errors", "tokens", "index"])
def test_nothing_is_published_if_any_folder_is_a_record_short(mill, monkeypatch, folder):
    write_jsonl(mill.input / "a.jsonl", [prose(1), prose(1), {"text": 1}])

    def one_short(work, dataset, files):
        placed = placing.place(work, dataset, files)
        return [replace(one, records=0) if one.file.name.startswith(folder) else one for one in placed]

    monkeypatch.setattr("corpusmill.stages.publish.filling.place", one_short)
    with pytest.raises(UserError, match="do not balance"):
        mill.curate(dedup={"fuzzy": False}, tokenize=True, max_error_rate=0.5)
    assert not (mill.output / "latest.json").exists()


@pytest.mark.parametrize("name", ["a.jsonl", "a.arrow"])
def test_a_kept_text_is_its_authors_to_the_byte_but_for_what_was_redacted(mill, name):
    quirks = [
        "  Indented,\r\nwith\ttabs.  \n\n\n",
        "cafe\u0301 \ufb01n ＡＢ \u00ad\u200b\ufeff",
        "&amp; <b>x</b> cafÃ© \0 “a”",
    ]
    texts = [f"{quirk}{ARTICLES[f'en-{number}']} {quirk}" for number, quirk in enumerate(quirks, 1)]
    texts.append(f"{ARTICLES['de-1']} é ann@example.org\xa0é\n")
    if name == "a.jsonl":
        write_jsonl(mill.input / name, texts)
    else:
        with pa.ipc.new_file(mill.input / name, (table := pa.table({"text": texts})).schema) as writer:
            writer.write_table(table)
    published = mill.curate(**ON, filter=False).documents
    expected = [text.replace("ann@example.org", "<EMAIL_ADDRESS>") for text in texts]
    assert [published[f"{name}:{line}"]["text"] for line in range(1, 5)] == expected


def test_lines_are_cut_only_by_a_recipe_that_asks_for_it(mill):
    text = f"{ARTICLES['en-1']}\nMenu\nPlease enable javascript to go on.\n{ARTICLES['en-2']}"
    write_jsonl(mill.input / "a.jsonl", [text])
    kept = [
        mill.curate(quality={"rules": rules}, filter=False).rows("documents")[0]["text"] for rules in ("junk", "c4")
    ]
    assert (kept[0], "Menu" in kept[1]) == (text, False)


def test_any_number_of_cores_and_tasks_gives_the_same_shards_and_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "shard_size", lambda total: 6000)
    monkeypatch.setattr(parts, "_BYTES_PER_CPU", 1)
    settings = {"input": SAMPLE, "max_error_rate": 0.05, **ON, "language": {"keep": ["en", "de"]}}
    results = []
    for cpus in (1, 64):
        mill, returned = Mill(tmp_path / str(cpus)), {}
        monkeypatch.setattr(mill, "cpus", lambda cpus=cpus: cpus)
        for stage in stages_of(mill.recipe(**settings)):
            for part in reversed(returned[stage.mapped_over]["parts"]) if stage.mapped_over else [None]:
                returned |= mill.stages([stage.name], part=part, **settings)
        named_by_output = ("published", "recent_shards", "manifests")
        pieces = {file.name for file in mill.output.glob("work/[!.]*/*") if file.parent.name not in named_by_output}
        results.append((len(returned["plan"]["parts"]), pieces, Dataset(mill.output).content()))
    assert results[0][0] > results[1][0] == 1
    assert results[0][1:] == results[1][1:]


def test_the_driver_is_told_nothing_for_each_document(tmp_path):
    def marker_bytes(documents):
        mill = Mill(tmp_path / str(documents))
        texts = [text for n in range(documents) for text in (prose(n, 60), prose(n, 60), prose(n, 60) + " a", f"x{n}")]
        write_jsonl(mill.input / "a.jsonl", [*texts, *[{"text": 1}] * documents])
        mill.curate(**ON | {"language": False}, max_error_rate=0.5)
        return sum(
            (Counter({file.parent.name: file.stat().st_size}) for file in mill.output.glob("work/*/*.json")), Counter()
        )

    # Counts grow by a digit. A list of the documents would grow by thousands of bytes.
    growth = marker_bytes(400) - marker_bytes(40)
    assert {step: size for step, size in growth.items() if size > 200 and step not in ("histograms", "examples")} == {}


def test_python_does_no_work_for_each_word(tmp_path):
    def lines_run(words):
        mill, count = Mill(tmp_path / str(words)), itertools.count()
        write_jsonl(mill.input / "a.jsonl", [f"{ARTICLES['en-1']} {prose(n, words)}." for n in range(4)])

        def trace(frame, event, argument):
            next(count)
            return trace if "corpusmill" in frame.f_globals.get("__name__", "") else None

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            mill.curate(**ON | {"language": False, "toxicity": True}, filter=False)
        finally:
            sys.settrace(before)
        return next(count)

    Mill(tmp_path / "imports").curate(input=SAMPLE, max_error_rate=0.05, **ON, toxicity=True)
    few, many = lines_run(100), lines_run(10_000)
    assert many - few < 4 * 10_000 / 10
