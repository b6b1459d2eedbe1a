import json
import shutil
from contextlib import suppress

import pytest

from corpusmill.errors import UserError
from corpusmill.stages.filter import run as filter
from corpusmill.stages.partition import run as split
from corpusmill.stages.plan import run as plan
from corpusmill.store.folder import Folder
from corpusmill.store.work import WorkFolder
from tests.support.data import ARTICLES, Dataset, prose, write_jsonl
from tests.support.inline import Mill

ON = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], True)
TEXTS = [ARTICLES[id] for id in ("en-1", "en-7", "de-1", "de-2", "ja-1", "en-1")]
COUNTS = {"ingest": "read", "signatures": "documents", "language": "documents"}


@pytest.fixture
def filled(mill):
    for file in range(3):
        write_jsonl(mill.input / f"{file}.jsonl", TEXTS[file::3])
    return mill


def test_a_second_run_reuses_every_stage_and_leaves_the_data_set_alone(filled):
    first = filled.curate(**ON)
    times = {file: file.stat().st_mtime_ns for file in first.path.rglob("*")}
    assert not any(stage["reused"] for stage in first.report["stages"])
    assert filled.curate(**ON).path == first.path
    assert (filled.redone(), filled.calls) == ([], [])
    assert {file: file.stat().st_mtime_ns for file in first.path.rglob("*")} == times


def test_a_threshold_redoes_only_what_follows_it(filled):
    first = filled.curate(**ON)
    second = filled.curate(**ON, filter={"word_count": {"languages": {"en": {"min": 80}}}})
    assert [stage["name"] for stage in second.report["stages"] if not stage["reused"]] == [
        "filter",
        "tokenize",
        "publish",
    ]
    assert (filled.count("filtered"), filled.count("tokens")) == (1, 1)
    assert (len(first.documents), len(second.documents)) == (5, 4)


def documents_worked_on(mill):
    """By the last run's pieces."""
    results = [
        (key, json.loads((mill.output / "work" / f"{key}.json").read_text())["result"])
        for key in mill.calls
        if key.startswith(tuple(COUNTS))
    ]
    return {
        step: sum(result[count] for key, result in results if key.startswith(f"{step}/"))
        for step, count in COUNTS.items()
    }


@pytest.mark.parametrize("name", ["0.jsonl", "00.jsonl"], ids=["rewritten", "added"])
def test_one_new_file_is_the_only_one_ingested_and_signed(filled, name):
    filled.curate(**ON)
    write_jsonl(filled.input / name, [ARTICLES["fr-1"]])
    assert filled.curate(**ON).documents[f"{name}:1"]["language"] == "fr"
    # In documents, since a single piece may hold every file.
    assert documents_worked_on(filled) == {"ingest": 1, "signatures": 1, "language": 1}


def test_a_file_among_many_small_ones_costs_only_those_that_share_its_piece(mill, monkeypatch):
    monkeypatch.setattr(plan, "shard_size", lambda total: 6 * plan._LEAST_FILE_BYTES)
    for file in range(40):
        write_jsonl(mill.input / f"{file:02}.jsonl", [prose(file, 20)])
    mill.curate(dedup=True, language=True)
    assert mill.count("ingest") < 20
    write_jsonl(mill.input / "00b.jsonl", [prose(40, 20)])
    assert len(mill.curate(dedup=True, language=True).documents) == 41
    assert all(1 <= count <= 7 for count in documents_worked_on(mill).values())


def test_a_run_stopped_at_any_piece_resumes_to_the_same_data_set(filled, tmp_path):
    clean = filled.curate(**ON).content()
    pieces = len(filled.calls)
    for stop in range(0, pieces, 5):
        mill = Mill(tmp_path / str(stop))
        mill.crash_after = stop
        with pytest.raises(KeyboardInterrupt):
            mill.curate(input=filled.input, **ON)
        assert not (mill.output / "latest.json").exists()
        mill.crash_after = None
        assert mill.curate(input=filled.input, **ON).content() == clean
        assert len(mill.calls) <= pieces - stop + 1  # The copying into the data set starts over.


def test_a_deleted_data_set_is_published_again(filled):
    first = filled.curate()
    content = first.content()
    shutil.rmtree(first.path)
    assert filled.curate().content() == content


def test_nothing_is_published_unless_the_files_balance(filled, monkeypatch):
    """The fault is in a step, so the file that lacks a row has the right checksum."""
    store_table = WorkFolder.store_table

    def lose_a_row(work, name, table, **options):
        is_kept = name.startswith("filtered/") and name.count(".") == 1
        return store_table(work, name, table.slice(1) if is_kept else table, **options)

    monkeypatch.setattr(WorkFolder, "store_table", lose_a_row)
    filled.stages(["plan", "ingest", "split", "filter"])
    with pytest.raises(UserError, match="6 records were read, but the files hold 5 kept"):
        filled.stages(["publish"])
    assert not (filled.output / "latest.json").exists()


def test_a_stage_without_its_input_names_the_task_to_run_first(filled):
    order = ["plan", "ingest", "exact_dedup", "fuzzy_dedup", "language", "split", "annotate", "filter", "tokenize"]
    for stage in order:
        with pytest.raises(UserError, match=f"Run the task '{stage}' first"):
            filled.stages(["publish"], **ON)
        filled.stages([stage], **ON)
    with pytest.raises(UserError, match="There is no map index 9"):
        filled.stages(["filter"], part={"index": 9}, **ON)


def test_files_do_not_grow_as_languages_times_shards(tmp_path):
    def files(shards, languages):
        mill = Mill(tmp_path / f"{shards}x{languages}")
        ids = ["en-1", "de-1", "fr-1", "ru-1", "ja-1", "ko-1", "ar-1", "th-1"][:languages]
        for shard in range(shards):
            write_jsonl(mill.input / f"{shard}.jsonl", [f"{ARTICLES[id]} {shard}" for id in ids])
        assert len(mill.curate(**ON | {"dedup": {"fuzzy": False}}).report["languages"]) == languages
        return sum(file.is_file() for file in mill.output.rglob("*"))

    assert files(10, 8) - files(2, 8) == files(10, 2) - files(2, 2)


def test_split_keeps_the_inputs_order_across_blocks_and_lists_no_range_in_a_marker(mill, monkeypatch):
    monkeypatch.setattr(split, "SHARDS_PER_BLOCK", 4)
    for shard in range(10):
        records = [{"id": f"{id} {shard}", "text": f"{ARTICLES[id]} {shard}"} for id in ("en-1", "de-1", "ja-1")]
        write_jsonl(mill.input / f"{shard}.jsonl", records[: 1 + shard % 3])
    documents = mill.curate(language=True).documents
    assert [id[-1] for id in documents if id.startswith("de")] == list("124578")
    assert (len(documents), mill.count("shard_lists"), mill.count("shard")) == (19, 3, 9)
    sizes = [marker.stat().st_size for marker in mill.output.glob("work/survivors/*.json")]
    assert max(sizes) - min(sizes) < 5


def test_a_store_from_a_newer_release_is_refused(mill):
    write_jsonl(mill.input / "a.jsonl", [prose(1)])
    mill.curate()
    (mill.output / "latest.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UserError, match="written by a newer corpusmill"):
        mill.curate()


def test_a_run_stopped_inside_a_piece_resumes_to_the_same_data_set(mill, tmp_path, monkeypatch):
    """Each try gets one file further than the last, so every gap between two of a piece's files is met."""
    write_jsonl(mill.input / "a.jsonl", [{"text": text, "n": 1} for text in (prose(1), prose(1), prose(2))])
    settings = {"dedup": {"fuzzy": False}, "tokenize": True, "report": {"examples": False}}
    clean = Mill(tmp_path / "clean").curate(input=mill.input, **settings).content()
    write, stopped_at = Folder.write, set()

    def write_or_stop(folder, name, *chunks):
        if folder.location.endswith("/work") and not name.startswith((".", "models")) and name not in stopped_at:
            stopped_at.add(name)
            raise KeyboardInterrupt
        write(folder, name, *chunks)

    monkeypatch.setattr(Folder, "write", write_or_stop)
    for stage in ("plan", "ingest", "exact_dedup", "split", "filter", "tokenize", "publish"):
        stops = None
        while stops != (stops := len(stopped_at)):
            with suppress(KeyboardInterrupt):
                mill.stages([stage], **settings)
    assert len(stopped_at) > 25
    assert Dataset(mill.output).content() == clean


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"dedup": {"fuzzy": {"threshold": 0.95}}}, {"dedup": {"fuzzy": {"threshold": 0.5}}}),
        ({"language": True}, {"language": {"keep": "de"}}),
        ({"boilerplate": {"min_documents": 9}}, {"boilerplate": {"min_documents": 2}}),
        ({"pii": {"entities": "IP_ADDRESS"}}, {"pii": {"entities": "EMAIL_ADDRESS"}}),
        ({"tokenize": True}, {"tokenize": {"bos_token": "<|endoftext|>"}}),
        ({"columns": {"id": "key"}}, {"columns": {"id": "other"}}),
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_changed_setting_gives_what_it_gives_in_a_new_output(mill, tmp_path, before, after):
    texts = [f"{ARTICLES['en-1']} {prose(n, 12)}\nWrite to ann@example.org" for n in range(2)] + [ARTICLES["de-1"]]
    write_jsonl(mill.input / "a.jsonl", [{"text": text, "key": n, "other": -n - 1} for n, text in enumerate(texts)])
    first = mill.curate(**before).content()
    assert mill.curate(**after).content() == Mill(tmp_path / "new").curate(input=mill.input, **after).content() != first


def test_a_raised_version_redoes_the_step(mill, monkeypatch):
    write_jsonl(mill.input / "a.jsonl", [prose(1)])
    mill.curate()
    monkeypatch.setattr(filter.filtered, "version", filter.filtered.version + 1)
    mill.curate()
    assert mill.redone() == ["filter", "publish"]
