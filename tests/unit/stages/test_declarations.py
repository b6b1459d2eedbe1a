"""What follows from a stage's declaration, shown on the stage that the manual's walk adds."""

import re
import sys
from dataclasses import replace
from importlib import import_module

import pytest

from corpusmill.report.fates import find
from corpusmill.stages import graph
from corpusmill.store.folder import Folder
from tests.support.data import ROOT, write_jsonl


@pytest.fixture
def add_stage(mill, tmp_path, monkeypatch):
    write_jsonl(mill.input / "a.jsonl", ["one\ntwo\nthree", "four"])
    manual = (ROOT / "docs" / "architecture.md").read_text()
    (folder := tmp_path / "line_breaks").mkdir()
    for name, source in re.findall(r"```python\n# stages/line_breaks/(\S+)\n(.*?)```", manual, re.DOTALL):
        (folder / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    usual = graph.STAGES

    def add(**changes):
        at = [stage.name for stage in usual].index("filter")
        stage = replace(import_module("line_breaks").STAGE, **changes)
        monkeypatch.setattr(graph, "STAGES", [*usual[:at], stage, *usual[at:]])

    yield add
    for name in ("line_breaks", "line_breaks.run"):
        sys.modules.pop(name, None)


def test_a_folder_and_a_line_add_a_stage_that_is_run_reused_reported_and_explained(mill, add_stage):
    add_stage()
    dataset = mill.curate(quality=True, filter=False)
    assert [row["line_break_count"] for row in dataset.rows("documents")] == [2, 0]
    assert "line_breaks" in [stage["name"] for stage in dataset.report["stages"]]
    assert "line_break_count" in (dataset.path / "report.html").read_text()
    assert "line_break_count" in repr(find(Folder(str(dataset.path)), "a.jsonl:1"))
    mill.curate(quality=True, filter=False)
    assert mill.redone() == []
    linked = {stage.name: stage for stage in graph.stages_of(mill.recipe(quality=True))}
    assert (linked["line_breaks"].mapped_over, linked["filter"].after) == ("split", ("annotate", "line_breaks"))


def test_a_stage_cannot_read_a_setting_that_it_does_not_declare(mill, add_stage, monkeypatch):
    add_stage(settings=("language.keep",))
    module, seen = import_module("line_breaks.run"), []

    def run(job):
        seen.append(job.recipe.language.keep)
        return job.recipe.language.min_score

    monkeypatch.setattr(module, "run", run)
    with pytest.raises(AttributeError, match="min_score"):
        mill.curate(language={"keep": "de"})
    assert seen == [("de",)]


def test_a_stage_cannot_read_a_manifest_that_it_does_not_declare(mill, add_stage, monkeypatch):
    add_stage()
    entries = import_module("corpusmill.stages.shared.entries")
    monkeypatch.setattr(import_module("line_breaks.run"), "run", lambda job: job.read(entries.Ingested))
    with pytest.raises(AssertionError, match="does not declare that it reads documents"):
        mill.curate()
