"""Two recipes on one output at once, and an output that cannot be written."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from corpusmill.errors import UserError
from corpusmill.store.folder import Folder
from tests.support.data import Dataset, prose, write_jsonl
from tests.support.inline import Mill

RECIPES = [{"dedup": True}, {"dedup": {"fuzzy": False}, "output_format": "jsonl"}]


@pytest.fixture
def filled(mill):
    for file in range(3):
        write_jsonl(mill.input / f"{file}.jsonl", [prose(file), prose(0), prose(0) + " more"])
    return mill


def test_two_recipes_at_once_each_publish_what_they_would_alone(filled, tmp_path):
    alone = [Mill(tmp_path / f"alone{n}").curate(input=filled.input, **RECIPES[n]).content() for n in range(2)]
    together = threading.Barrier(2)

    def curate(number):
        mill = Mill(tmp_path / f"together{number}")
        mill.output = filled.output
        together.wait()
        return mill.curate(input=filled.input, **RECIPES[number])

    with ThreadPoolExecutor(2) as pool:
        datasets = list(pool.map(curate, range(2)))
    assert [dataset.content() for dataset in datasets] == alone
    assert Dataset(filled.output).path in [dataset.path for dataset in datasets]


def test_a_run_says_whose_set_it_has_replaced_as_the_latest(filled):
    filled.stages(["plan", "ingest", "split", "filter"], run="slow")
    quick = filled.curate(dedup=True)
    assert filled.results["publish"]["replaced"] is None
    assert filled.stages(["publish"], run="slow")["publish"]["replaced"] == str(quick.path)
    filled.curate(dedup=True)
    assert filled.results["publish"]["replaced"] is None


@pytest.mark.parametrize("where", [".leases", "ingest/", "documents/", "latest.json"])
def test_an_output_that_turns_read_only_is_not_retried_and_costs_nothing(filled, tmp_path, monkeypatch, where):
    place = Folder._place

    def read_only(folder, name, fill):
        if where in name:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), f"{folder.location}/{name}")
        place(folder, name, fill)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "_place", read_only)
        with pytest.raises(UserError, match=rf"Read-only file system: '{filled.output}.* make them writable"):
            filled.curate()
    assert not (filled.output / "latest.json").exists()
    assert filled.curate().content() == Mill(tmp_path / "clean").curate(input=filled.input).content()
