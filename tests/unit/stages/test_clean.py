import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from corpusmill.engine import cleaning
from corpusmill.errors import CorpusmillError, UserError
from corpusmill.runtime import measuring
from corpusmill.store import events, leases
from corpusmill.store.folder import Folder
from tests.support.data import ARTICLES, Dataset, prose, write_jsonl
from tests.support.inline import Mill

ON = dict.fromkeys(["dedup", "language", "quality", "tokenize"], True)


@pytest.fixture
def filled(mill):
    write_jsonl(mill.input / "a.jsonl", [ARTICLES[id] for id in ("en-1", "en-2", "de-1", "en-1")])
    return mill


def clean(mill, work=None, everything=False, dry_run=False, force=False):
    return cleaning.clean(str(mill.output), work, everything=everything, dry_run=dry_run, force=force)


def files(folder):
    return {file for file in folder.rglob("*") if file.is_file()}


def test_what_a_published_set_was_made_of_stays_and_the_rest_goes(filled):
    first = filled.curate(**ON)
    needed = files(filled.output / "work")
    assert clean(filled) == []
    write_jsonl(filled.input / "b.jsonl", [ARTICLES["fr-1"]])
    second = filled.curate(**ON)
    (second.path / "report.json").unlink()  # As if its run had died just before the end.
    before = files(filled.output)
    would = clean(filled, dry_run=True)
    assert files(filled.output) == before
    assert clean(filled) == would
    assert (files(filled.output / "work"), files(second.path)) == (needed, set())
    (filled.input / "b.jsonl").unlink()
    assert (filled.curate(**ON).path, filled.calls) == (first.path, [])


def test_all_leaves_only_the_data_set_and_strangers_files(filled, tmp_path):
    work = tmp_path / "scratch"
    strangers = {
        write_jsonl(work / name, ["x"]) for name in ("notes.jsonl", "ingest/mine.json", f"raw/{'a' * 32}.jsonl")
    }
    content = filled.curate(**ON, work=work).content()
    clean(filled, everything=True)
    assert (files(work), Dataset(filled.output).content()) == (strangers, content)
    assert filled.curate(**ON, work=work).content() == content


def test_a_shared_work_folder_keeps_the_other_outputs_files_until_its_set_is_gone(filled, tmp_path):
    other, work = Mill(tmp_path / "other"), tmp_path / "scratch"
    write_jsonl(other.input / "a.jsonl", [prose(1)])
    filled.curate(work=work)
    own = files(work)
    theirs = other.curate(work=work)
    assert clean(filled) == []
    shutil.rmtree(theirs.path)
    clean(filled)
    assert files(work) == own


def test_a_run_between_two_tasks_is_never_harmed(filled, monkeypatch):
    filled.stages(["plan"], run="slow")
    before = files(filled.output)
    with pytest.raises(CorpusmillError, match=r"slow may still be running.*--force"):
        clean(filled)
    assert files(filled.output) == before
    now = time.time()
    monkeypatch.setattr(leases.time, "time", lambda: now + 25 * 3600)
    assert clean(filled, dry_run=True)
    monkeypatch.undo()
    clean(filled, force=True)
    assert files(filled.output / "work") == files(filled.output / ".leases") == set()


def test_a_run_of_another_output_in_this_ones_work_folder_is_seen(filled, tmp_path):
    filled.curate()
    Mill(tmp_path / "other").stages(["plan"], run="guest", input=filled.input, work=filled.output / "work")
    with pytest.raises(CorpusmillError, match="guest may still be running"):
        clean(filled)


def test_clean_knows_every_kind_of_work_file(filled):
    filled.curate(**ON)
    clean(filled, everything=True)
    assert files(filled.output / "work") == set()


def test_clean_is_refused_at_every_piece_of_a_run(filled):
    run, refusals = filled.run, []

    def run_beside_clean(what, calls, gpus):
        for result in run(what, calls, gpus):
            with pytest.raises(CorpusmillError, match="may still be running"):
                refusals.append(clean(filled, everything=True))
            refusals.append(what)
            yield result

    filled.run = run_beside_clean
    assert filled.curate(**ON).report["documents"]["kept"] == 3
    assert len(refusals) == len(filled.calls)


def test_a_run_waits_for_a_clean_that_has_begun(filled, monkeypatch):
    cleaner = leases.Lease(Folder(str(filled.output)), "cleaners", "someone")
    cleaner.take(300)
    waits = []
    monkeypatch.setattr(
        cleaning.time, "sleep", lambda _: (waits.append(set(filled.output.glob("work/[!.]*"))), cleaner.release())
    )
    filled.curate()
    assert waits == [set()]


def test_an_interrupted_clean_leaves_nothing_that_misleads_a_run(filled, monkeypatch):
    content, delete = filled.curate(**ON).content(), Folder.delete
    for share in (0.2, 0.5, 0.95):
        # Counted each time, because a rerun does not write again what none of its steps needs.
        doomed = sum(freed.files for freed in clean(filled, everything=True, dry_run=True))
        budget = threading.Semaphore(int(share * doomed))

        def delete_some(folder, name, budget=budget):
            if not name.startswith(".leases") and not budget.acquire(blocking=False):
                raise OSError("gone")
            delete(folder, name)

        with monkeypatch.context() as patch, pytest.raises(OSError, match="gone"):
            patch.setattr(Folder, "delete", delete_some)
            clean(filled, everything=True)
        shutil.rmtree(filled.output / "datasets")
        assert filled.curate(**ON).content() == content


def test_a_folder_that_is_no_output_is_refused(filled):
    with pytest.raises(UserError, match="not the output of a run"):
        clean(filled)


def test_runs_on_one_output_do_not_harm_each_other(filled, tmp_path):
    choices = [{}, {}, {"filter": {"word_count": {"min": 10_000}}}]
    alone = [
        Mill(tmp_path / f"alone{n}").curate(input=filled.input, **ON, **own).content() for n, own in enumerate(choices)
    ]

    def curate(number):
        mill = Mill(tmp_path / f"beside{number}")
        mill.output = filled.output
        return mill.curate(input=filled.input, **ON, **choices[number]).content()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(curate, range(3))) == alone
    assert Dataset(filled.output).content() in alone
    assert len(list(filled.output.glob("datasets/*"))) == 2


def test_the_event_log_tells_of_each_piece_while_its_job_runs(filled, monkeypatch):
    monkeypatch.setattr(events, "_SECONDS_BETWEEN_FILES", -1)
    filled.crash_after = 3
    with pytest.raises(KeyboardInterrupt):
        filled.curate(**ON)
    logged = [json.loads(line) for file in filled.output.glob("events/*/*") for line in file.read_text().splitlines()]
    started, done = ({e["piece"]: e for e in logged if e["event"] == kind} for kind in ("piece_started", "piece_done"))
    assert set(started) == set(done) == set(filled.calls)
    ingest = done[filled.calls[0]]
    assert (ingest["counts"]["read"], ingest["cpu_seconds"] > 0, ingest["time"] > started[ingest["piece"]]["time"]) == (
        4,
        True,
        True,
    )
    filled.crash_after = None
    assert [stage["reused"] for stage in filled.curate(**ON).report["stages"]][:4] == [True, True, True, False]


def test_a_pieces_peak_memory_is_its_own():
    large, small = (measuring.measured(lambda size=size: len(b"x" * size)).peak_memory_bytes for size in (200 << 20, 1))
    assert large - small > 150 << 20
