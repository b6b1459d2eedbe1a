"""A damaged file is never published or reused: it is noticed, and computed again."""

import json
import shutil
from collections import defaultdict

import pytest

from corpusmill import stage
from corpusmill.errors import StorageError, UserError
from corpusmill.stages.dedup import exact
from corpusmill.stages.ingest import reading
from corpusmill.stages.partition import survivors
from corpusmill.stages.plan import run as plan
from corpusmill.store.folder import Folder
from tests.support.damage import DAMAGE
from tests.support.data import ARTICLES, Dataset, prose, write_jsonl

ON = {"dedup": True, "language": {"keep": ["en", "de"]}, "quality": True, "tokenize": True, "max_error_rate": 0.5}
STAGES = ["plan", "ingest", "exact_dedup", "fuzzy_dedup", "language", "split", "annotate", "filter", "tokenize"]


@pytest.fixture
def filled(mill):
    texts = [ARTICLES[id] for id in ("en-1", "de-1", "ja-1", "en-1", "en-2")]
    write_jsonl(mill.input / "a.jsonl", [*texts, f"{texts[0]} More.", {"text": 1}])
    return mill


def one_of_each_kind(work):
    kinds = defaultdict(list)
    for file in sorted(file for file in work.glob("[!.]*/**/*") if file.is_file() and file.stat().st_size):
        folder = file.relative_to(work).parts[0]
        kinds[folder, file.name.partition(".")[0] if folder == "manifests" else "".join(file.suffixes)].append(file)
    return [files[0] for files in kinds.values()]


def test_each_kind_of_work_file_is_damaged_in_turn_and_the_same_set_is_published(filled, tmp_path):
    """A marker that is deleted makes its piece read its inputs again, so every file that is ever read is read."""
    clean = filled.curate(**ON)
    content, work = clean.content(), filled.output / "work"
    files = one_of_each_kind(work)
    assert len(files) > 40
    for number, file in enumerate(files):
        list(DAMAGE.values())[number % len(DAMAGE)](file)
        shutil.rmtree(clean.path)
        again = filled.curate(**ON)
        assert (again.path, again.content()) == (clean.path, content), file


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("last", ["ingest", "fuzzy_dedup", "annotate", "tokenize"])
def test_a_task_repairs_what_the_tasks_before_it_left(filled, tmp_path, last, damage):
    """Every file of data is damaged in the middle of a run, with the markers left to vouch for them."""
    clean = filled.curate(**ON).content()
    shutil.rmtree(filled.output)
    done = STAGES[: STAGES.index(last) + 1]
    key = filled.stages(done, **ON)["plan"]["plan"]
    for file in filled.output.glob("work/*/*"):
        if file.suffix in (".parquet", ".arrows", ".bin", ".idx"):
            DAMAGE[damage](file)
    for name in [*STAGES[len(done) :], "publish"]:
        filled.stages([name], plan=key, **ON)
    assert Dataset(filled.output).content() == clean
    assert any('"file_damaged"' in file.read_text() for file in filled.output.glob("events/*/*"))


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_rerun_restores_each_damaged_file_of_the_published_set(filled, damage):
    dataset = filled.curate(**ON)
    content = dataset.content()
    for name in content:
        DAMAGE[damage](dataset.path / name)
        assert filled.curate(**ON).content() == content, name
    for name in ("report.json", "report.html"):
        DAMAGE[damage](dataset.path / name)
        assert filled.curate(**ON).report["documents"] == dataset.report["documents"]
        assert (dataset.path / "report.html").read_text().rstrip().endswith("</html>")


def test_storage_that_damages_every_write_is_named(filled, monkeypatch):
    write = Folder.write
    monkeypatch.setattr(
        Folder, "write", lambda folder, name, *chunks: write(folder, name, *chunks, b"!" * name.endswith(".parquet"))
    )
    with pytest.raises(StorageError, match="although it was written again"):
        filled.curate(max_error_rate=0.5)
    assert not (filled.output / "latest.json").exists()


@pytest.mark.parametrize("step", [reading.ingest, exact.exact_matches, survivors.survivors], ids=lambda one: one.name)
def test_a_raised_version_redoes_the_step_behind_a_stored_manifest(filled, monkeypatch, step):
    filled.curate(**ON)
    monkeypatch.setattr(step, "version", step.version + 1)
    filled.curate(**ON)
    assert filled.count(step.name) == 1


def test_what_a_mended_step_returns_reaches_the_data_set(mill, monkeypatch):
    write_jsonl(mill.input / "a.jsonl", [prose(1), prose(1)])
    settings = {"dedup": {"fuzzy": False}}
    write_pairs = exact.write_pairs
    with monkeypatch.context() as faulty:
        faulty.setattr(exact, "write_pairs", lambda work, key, found, groups: write_pairs(work, key, found[:0], groups))
        assert len(mill.curate(**settings).documents) == 2
    monkeypatch.setattr(exact.exact_matches, "version", exact.exact_matches.version + 1)
    assert len(mill.curate(**settings).documents) == 1
    [newer] = mill.output.glob("work/manifests/*/duplicates.*.2.json")
    newer.unlink()
    assert len(mill.curate(**settings).documents) == 1


def test_a_count_that_was_changed_in_a_marker_or_manifest_is_not_believed(mill, monkeypatch):
    monkeypatch.setattr(plan, "shard_size", lambda total: 3000)
    write_jsonl(mill.input / "a.jsonl", [prose(number) for number in range(7)])
    clean = mill.curate()
    for file in mill.output.glob("work/**/*.json"):
        file.write_text(
            file.read_text().replace('"documents": ', '"documents": 1').replace('version": 1', 'version": 3')
        )
    shutil.rmtree(clean.path)
    assert json.dumps(mill.curate().report["documents"]) == json.dumps(clean.report["documents"])


def test_a_block_of_a_manifest_that_is_lost_during_a_run_is_written_again(mill):
    write_jsonl(mill.input / "a.jsonl", [prose(1)])
    key = mill.stages(["plan", "ingest", "split"])["plan"]["plan"]
    next(mill.output.glob("work/manifests/*/shards.*")).unlink()
    assert mill.stages(["filter"], plan=key)["filter"]["kept"] == 1


def test_many_damaged_files_of_the_running_stage_are_found_together(mill, monkeypatch, capsys):
    monkeypatch.setattr(plan, "shard_size", lambda total: 1000)
    write_jsonl(mill.input / "a.jsonl", [prose(number) for number in range(12)])
    content = mill.curate().content()
    lost = list(mill.output.glob("work/signatures/*.parquet"))
    for file in [*lost, *mill.output.glob("work/index/*")]:
        file.unlink()
    assert mill.curate().content() == content
    assert (len(lost), capsys.readouterr().out.count("computing it again")) == (12, 2)


EMPTIED = set()


@stage(edits_text=True, version=1)
def varies(batch):
    return {"text": ["" if text in EMPTIED else text for text in batch["text"].to_pylist()]}


def test_a_repair_that_gives_another_result_is_not_mixed_with_what_was_built_on_the_first(mill, monkeypatch):
    texts = {"first": "first", "a": prose(1), "copy": prose(1), "unique": prose(2)}
    write_jsonl(mill.input / "a.jsonl", [{"id": id, "text": text} for id, text in texts.items()])
    settings = {"dedup": {"fuzzy": False}, "language": True, "stages": [f"{__name__}:varies"]}
    key = mill.stages(["plan", "ingest", "exact_dedup"], **settings)["plan"]["plan"]
    for file in mill.output.glob("work/prepared/*.parquet"):
        file.unlink()
    monkeypatch.setitem(globals(), "EMPTIED", {"first"})
    for _attempt in range(2):
        with pytest.raises(UserError, match="came out differently"):
            mill.stages(["language"], plan=key, **settings)
    assert list(mill.curate(**settings).documents) == ["a", "unique"]


def test_a_piece_that_is_computed_again_from_known_rows_writes_the_same_bytes(filled):
    """Or a second attempt would look like damage to the readers of the first."""

    def files():
        return {
            file: file.read_bytes()
            for file in filled.output.glob("work/*/*")
            if file.is_file() and file.suffix != ".json"
        }

    settings = ON | {"pii": True, "toxicity": True, "repair": True}
    filled.curate(**settings)
    first = files()
    for marker in [*filled.output.glob("work/*/*.json"), *filled.output.glob("work/manifests/*/*")]:
        if marker.parent.name != "known_rows":
            marker.unlink()
    filled.curate(**settings)
    assert [file.parent.name for file, content in files().items() if content != first.get(file)] == []
