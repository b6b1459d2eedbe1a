"""Commands on a laptop, which reach Ray through the API server."""

import json

import pytest

from corpusmill.clusters.kubernetes import sizing
from corpusmill.engine.direct import run_direct
from corpusmill.recipe.loading import load_recipe
from tests.cluster.support import curation
from tests.cluster.support.settings import CLUSTER, RAYLESS
from tests.support.airflow_commands import airflow_command
from tests.support.commands import command
from tests.support.data import ARTICLES, SAMPLE, Dataset, write_jsonl
from tests.support.gate import Gate
from tests.support.many_files import COUNT, write_many_files


def recipe(folder, **cluster):
    settings = {"input": str(SAMPLE), "output": "out", "tokenize": False, "cluster": CLUSTER | cluster}
    (folder / "web.yaml").write_text(json.dumps(settings))
    return folder / "web.yaml"


@pytest.mark.thorough
def test_a_direct_run_says_what_it_waits_for_and_removes_its_cluster_when_a_stage_fails(tmp_path):
    done = command("corpusmill", "run", "--direct", recipe(tmp_path))
    assert done.returncode == 2
    assert "The cluster is starting. " in done.stderr
    assert "Error: 1 of 40 records are unreadable" in done.stderr


@pytest.mark.thorough
def test_a_direct_run_grows_once_it_knows_its_long_list_of_inputs(tmp_path, admin, monkeypatch):
    monkeypatch.setattr(sizing, "_BYTES_PER_CORE", 1)
    workers = CLUSTER["workers"] | {"replicas": "auto", "max_replicas": 2}
    paths = {"input": write_many_files(tmp_path / "in"), "output": tmp_path / "out"}
    settings = {**paths, **curation.OFF, "cluster": CLUSTER | {"workers": workers}}
    pods = []
    result = run_direct(load_recipe(settings), lambda line: pods.append(len(admin.list("pods"))))
    assert (list(dict.fromkeys(count for count in pods if count > 1)), result["documents"]["kept"]) == ([2, 3], COUNT)


@pytest.mark.thorough
def test_a_container_stage_gets_its_pod_in_a_run_and_when_tested_alone(tmp_path):
    write_jsonl(tmp_path / "in" / "a.jsonl", [ARTICLES["en-1"]])
    (gate := Gate(tmp_path / "gate")).open()
    file = tmp_path / "recipes" / "web.yaml"
    file.parent.mkdir()
    file.write_text(json.dumps(curation.recipe(tmp_path) | curation.OFF | {"cluster": RAYLESS}, default=str))
    done = command("corpusmill", "run", file)
    assert done.returncode == 0, done.stderr
    assert [row["size"] for row in Dataset(tmp_path / "out").documents.values()] == [len(ARTICLES["en-1"])]

    alone = "tasks", "test", "corpusmill_web", "container_size", "--map-index", "0"
    printed = airflow_command(tmp_path / "airflow", file.parent, *alone)
    assert ("new_state=success" in printed, len(gate.starts)) == (True, 2)


@pytest.mark.parametrize("task", ["create_cluster", pytest.param("plan", marks=pytest.mark.thorough)])
def test_a_tested_task_leaves_no_cluster(tmp_path, admin, task):
    file = recipe(tmp_path, **RAYLESS)
    printed = airflow_command(tmp_path / "airflow", file.parent, "tasks", "test", "corpusmill_web", task)
    assert "new_state=success" in printed
    assert [cluster for cluster in admin.list("rayclusters") if "deletionTimestamp" not in cluster["metadata"]] == []
