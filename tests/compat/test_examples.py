"""A release's example package, example DAGs and bundle, unchanged. A loop in this process stands in for Ray."""

import runpy
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from airflow.sdk import DAG, Asset
from airflow.serialization.serialized_objects import DagSerialization
from hatchling.builders.wheel import WheelBuilder

from corpusmill.engine import direct
from corpusmill.recipe.loading import parse_recipe
from tests.support.data import ARTICLES, DEMO_COUNTS, Dataset, write_jsonl
from tests.support.inline import run_recipe


@pytest.fixture
def raw(tmp_path, monkeypatch):
    monkeypatch.setenv("EXAMPLE_DATA", str(tmp_path))
    return write_jsonl(tmp_path / "raw" / "a.jsonl", [ARTICLES[f"en-{number}"] for number in range(1, 6)])


@pytest.fixture
def dags_in(monkeypatch):
    """A file's DAGs, once Airflow has checked and serialized them."""

    def load(file):
        dags, enter = [], DAG.__enter__
        monkeypatch.setattr(DAG, "__enter__", lambda dag: dags.append(dag) or enter(dag))
        runpy.run_path(str(file))
        for dag in dags:
            dag.validate()
            DagSerialization.to_dict(dag)
        return {dag.dag_id: dag for dag in dags}

    return load


def test_the_example_package_installs_and_adds_its_signal(release, mill, tmp_path, monkeypatch):
    [wheel] = WheelBuilder(str(release.folder / "examples/readability")).build(
        directory=tmp_path, versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site-packages")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    write_jsonl(mill.input / "a.jsonl", ["a b c lengthy", "lengthy wording"])
    try:
        dataset = mill.curate(stages=["readability"], filter={"long_word_fraction": {"max": 0.5}})
    finally:
        sys.modules.pop("corpusmill_readability", None)
    assert {id: row["long_word_fraction"] for id, row in dataset.documents.items()} == {"a.jsonl:1": 0.25}


def test_the_tuning_script_redoes_only_the_last_stages(release, raw, monkeypatch, capsys):
    monkeypatch.setattr(direct, "run_direct", lambda recipe, *_, **__: run_recipe(recipe))
    runpy.run_path(str(release.folder / "examples/tune_threshold.py"))
    kept = [line.partition("keeps ")[2] for line in capsys.readouterr().out.splitlines()]
    assert kept == ["5", "4; redone: filter, publish", "3; redone: filter, publish"]


def test_the_trainer_finds_the_token_files_of_the_curation(release, raw, dags_in):
    dags = dags_in(release.folder / "examples/curate_then_train.py")
    recipe = parse_recipe(dags["curate"].get_task("corpus.publish").recipe)
    event = SimpleNamespace(timestamp=0, extra=run_recipe(recipe))
    [prefix] = dags["train"].get_task("train").python_callable({Asset(recipe.output): [event]})
    assert dags["train"].schedule == [Asset(recipe.output)]
    assert Path(f"{prefix}.bin").stat().st_size == 2 * event.extra["tokens"] > 0


def test_the_gang_scheduled_job_keeps_its_tasks_and_cluster(release, dags_in):
    dag = dags_in(release.folder / "examples/gang_scheduled_job.py")["gang_scheduled_job"]
    upstream = {task.task_id: task.upstream_task_ids for task in dag.tasks}
    assert upstream == {"create": set(), "job": {"create"}, "delete": {"create", "job"}}
    cluster = dag.get_task("job").cluster
    assert (cluster["scheduler"], cluster["queue"], cluster["workers"][0]["replicas"]) == ("volcano", "team-a", 2)


def test_the_bundle_curates_its_demo(release, dags_in, tmp_path):
    dag = dags_in(release.folder / "dags/recipe_dags.py")["corpusmill_demo"]
    recipe = parse_recipe(dag.get_task("publish").recipe | {"output": str(tmp_path)})
    assert recipe.input == (str(release.folder / "dags/recipes/sample"),)
    assert run_recipe(recipe)["documents"] == DEMO_COUNTS


def test_the_ad_hoc_dag_curates_what_its_form_names(release, dags_in, sample):
    dag = dags_in(release.folder / "dags/adhoc.py")["corpusmill_adhoc"]
    form = {"input": "days", "output": "adhoc", "tokenizer": "tokenizer.json"}
    dag.params.update({name: str(sample / value) for name, value in form.items()} | {"languages": ["en"], "limit": 1})
    run_recipe(parse_recipe(dag.get_task("publish").recipe(dag.params.validate())))
    assert list(Dataset(sample / "adhoc").documents) == ["lock"]
