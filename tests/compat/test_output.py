"""Today's code on the outputs that a release wrote."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from corpusmill.cli.main import app
from corpusmill.recipe.loading import load_recipe
from corpusmill.report.integrity import verify
from corpusmill.store.folder import Folder
from tests.compat.releases import DATE
from tests.support.data import Dataset, prose, write_jsonl
from tests.support.inline import run_recipe


def corpusmill(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def bytes_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(autouse=True)
def published_sets_stay_byte_for_byte(sample):
    before = {dataset: bytes_in(dataset) for dataset in sample.glob("*/datasets/*")}
    assert len(before) == 2
    yield
    assert {dataset: bytes_in(dataset) for dataset in before} == before


@pytest.fixture
def texts(sample):
    lines = (sample / "days" / DATE / "notes.jsonl").read_text().splitlines()
    return {record["id"]: record["text"] for record in map(json.loads, lines)}


@pytest.mark.parametrize(
    ("output", "id", "words"),
    [
        ("plain", "pears", ["kept", "town.jsonl, line or row 2", "word_count"]),
        ("plain", "lock-copy", ["as exact_duplicate", "lock, from town.jsonl:1, which was kept"]),
        ("plain", "lock-near", ["as near_duplicate", "lock, from town.jsonl:1, which was kept"]),
        ("plain", "stub", ["dropped by filter as too_short", "is 2"]),
        ("plain", "quiz", ["as contaminated", "item 1 of"]),
        ("plain", "advert", ["dropped by ingest"]),
        ("plain", "town.jsonl:10", ["unreadable: invalid_json"]),
        ("daily", "clock", ["kept", "notes.jsonl, line or row 2"]),
    ],
)
def test_explain_tells_each_fate(sample, output, id, words):
    told = corpusmill("explain", sample / output, id)
    assert [word for word in words if word not in told] == [], told


def test_a_new_output_is_deduplicated_against_it(sample, texts, mill):
    new = {"same": texts["lock"], "near": texts["clock"] + " Thanks.", "other": prose(1)}
    write_jsonl(mill.input / "a.jsonl", [{"id": id, "text": text} for id, text in new.items()])
    dataset = mill.curate(dedup={"against": sample / "plain"})
    old = str(Dataset(sample / "plain").path)
    assert {id: (row["reason"], row["duplicate_of"], row["duplicate_in"]) for id, row in dataset.dropped.items()} == {
        "same": ("exact_duplicate", "lock", old),
        "near": ("near_duplicate", "clock", old),
    }
    assert list(dataset.documents) == ["other"]


def test_its_catalogue_takes_the_next_date(sample, texts):
    entry = (sample / "daily" / "catalogue" / f"{DATE}.json").read_bytes()
    records = [{"id": "again", "text": texts["lock"]}, {"id": "other", "text": prose(1)}]
    write_jsonl(sample / "days" / "2026-12-02" / "notes.jsonl", records)
    run_recipe(load_recipe(sample / "daily.yaml"), date="2026-12-02")
    dataset = Dataset(sample / "daily")
    assert {id: row["duplicate_of"] for id, row in dataset.dropped.items()} == {"again": "lock"}
    assert (dataset.report["date"], dataset.report["documents"]["kept"]) == ("2026-12-02", 1)
    assert (sample / "daily" / "catalogue" / f"{DATE}.json").read_bytes() == entry
    assert "kept" in corpusmill("explain", sample / "daily", "clock")


def test_clean_keeps_its_work_files_and_takes_what_nothing_needs(sample):
    output = sample / "plain"
    needed = [file for step in ("ingest", "shard", "filtered", "tokens") for file in output.glob(f"work/{step}/*")]
    assert len(needed) > 10
    litter = [output / "work" / "ingest" / f"{'0' * 32}.json", output / "datasets" / ("0" * 16) / "README.md"]
    for file in litter:
        file.parent.mkdir(exist_ok=True)
        file.write_text("{}")
    corpusmill("clean", output)
    assert [file for file in (*needed, *litter) if file.exists()] == needed
    corpusmill("clean", output, "--all")
    assert bytes_in(output / "work") == {}
    assert "kept" in corpusmill("explain", output, "pears")


def test_a_run_into_it_publishes_beside_the_old_set(sample):
    old = Dataset(sample / "plain")
    write_jsonl(sample / "input" / "village.jsonl", [{"id": "new", "text": "The baker opens at six. " + prose(1)}])
    run_recipe(load_recipe(sample / "plain.yaml"))
    corpusmill("clean", sample / "plain")
    new = Dataset(sample / "plain")
    assert new.path != old.path
    assert new.report["documents"]["read"] == old.report["documents"]["read"] + 1
    assert new.reasons.items() >= old.reasons.items()
    assert dict(new.texts_and_tokens()).items() >= dict(old.texts_and_tokens()).items()
    assert "kept" in corpusmill("explain", old.path, "pears")


def test_verify_checks_a_set_without_checksums_by_its_counts(sample, tmp_path):
    for output in ("plain", "daily"):
        assert "too old to have checksums" in " ".join(corpusmill("verify", sample / output).split())
        copy = shutil.copytree(Dataset(sample / output).path, tmp_path / output)
        for file in [file for file in copy.glob("*/**/*") if file.is_file() and file.suffix != ".metadata"]:
            content = file.read_bytes()
            file.write_bytes(b"")
            assert {name.partition("/")[0] for name in verify(Folder(str(copy))).faults} == {
                file.relative_to(copy).parts[0]
            }
            file.write_bytes(content)
