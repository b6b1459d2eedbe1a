import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from corpusmill.store import models, outages
from corpusmill.store.folder import Folder
from corpusmill.store.outages import OutageError
from tests.support.data import write_jsonl

BUSY = "When creating key 'x' in bucket 'b': AWS Error SLOW_DOWN during PutObject operation: Please reduce your rate"


class Clock:
    """Time that passes only in pauses."""

    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def outage(mill, monkeypatch):
    """Makes the first write to a name that holds some text begin an outage of so many seconds."""
    monkeypatch.setattr(outages, "time", clock := Clock())
    write_jsonl(mill.input / "a.jsonl", ["one", "two"])
    write = Folder.write

    def begin(where, seconds, message=BUSY):
        def failing(folder, name, *chunks):
            if where in name and clock.now < seconds:
                raise OSError(message)
            write(folder, name, *chunks)

        monkeypatch.setattr(Folder, "write", failing)
        return clock

    return begin


@pytest.mark.parametrize(
    "where", [".leases/runs", "manifests/", "ingest/", "shard/", "summary.json", "events/", "report.json", "latest"]
)
def test_a_run_waits_for_a_busy_store_wherever_it_meets_it(mill, outage, where):
    clock = outage(where, 70)
    report = mill.curate().report
    assert (report["documents"]["kept"], 70 <= clock.now <= 100) == (2, True)
    assert [stage["pieces_reused"] for stage in report["stages"]] == [0] * len(report["stages"])


@pytest.mark.parametrize("where", ["manifests/", "ingest/"])
def test_it_waits_as_long_as_the_recipe_says_and_no_longer(mill, outage, where):
    clock = outage(where, 10_000)
    with pytest.raises(OutageError, match=r"within storage_timeout, 120 s: .*SLOW_DOWN"):
        mill.curate(storage_timeout="2m")
    assert clock.now == pytest.approx(120)


def test_another_fault_is_not_waited_for(mill, outage):
    clock = outage("ingest/", 10_000, "Couldn't deserialize thrift")
    with pytest.raises(Exception, match="thrift"):
        mill.curate()
    assert clock.now == 0


def test_the_setting_changes_no_data_set(mill):
    write_jsonl(mill.input / "a.jsonl", ["one"])
    assert mill.curate().path == mill.curate(storage_timeout=5).path


def test_the_workers_of_a_node_download_a_model_once(tmp_path, monkeypatch):
    name = models.keep_content(Folder(f"{tmp_path}/work"), b"weights")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(Folder, "local_path", lambda folder, name: None)
    downloads, copy, together = [], Folder.copy_from, threading.Barrier(4)

    def slowly(*arguments):
        downloads.append(time.sleep(0.1))
        copy(*arguments)

    def load(_):
        together.wait()
        return models.read(models.on_disk.__wrapped__(f"{tmp_path}/work", name))

    monkeypatch.setattr(Folder, "copy_from", slowly)
    with ThreadPoolExecutor(4) as pool:
        assert (list(pool.map(load, range(4))), len(downloads)) == ([b"weights"] * 4, 1)
