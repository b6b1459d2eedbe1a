import pytest

from corpusmill.runtime import manifests
from corpusmill.runtime.manifests import Manifest, NotReadyError
from corpusmill.store.work import WorkFolder


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.setattr(manifests, "ENTRIES_PER_BLOCK", 10)
    return lambda: Manifest(WorkFolder(str(tmp_path)), "ingest", "manifests/key")


def test_a_reader_fetches_only_the_blocks_of_its_range(opened, monkeypatch):
    opened().write("shards", 0, list(range(1000)))
    fetched, read = [], WorkFolder.read
    monkeypatch.setattr(WorkFolder, "read", lambda work, name: fetched.append(name) or read(work, name))
    assert opened().read("shards", range(495, 512)) == list(range(495, 512))
    assert len(fetched) == 3


def test_tasks_may_divide_the_shards_otherwise_and_the_later_entry_wins(opened):
    opened().write("shards", 0, ["a"] * 25)
    opened().write("shards", 25, ["b"] * 5)
    opened().write("shards", 20, ["c"] * 7)
    assert opened().read("shards", range(30)) == ["a"] * 20 + ["c"] * 7 + ["b"] * 3


def test_a_gap_names_the_stage_to_run(opened):
    opened().write("shards", 0, [1, 2])
    opened().write("shards", 3, [4])
    with pytest.raises(NotReadyError, match="Run the task 'ingest' first"):
        opened().read("shards", range(4))
