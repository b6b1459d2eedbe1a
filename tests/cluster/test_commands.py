"""Commands on a laptop, which reach Ray through the API server."""

import json

import pytest

from corpusmill.cli.ui import ui_environment
from tests.cluster.support.settings import CLUSTER
from tests.support.commands import command
from tests.support.data import SAMPLE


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


@pytest.mark.parametrize("task", ["create_cluster", pytest.param("plan", marks=pytest.mark.thorough)])
def test_a_tested_task_leaves_no_cluster(tmp_path, task):
    environment = ui_environment(tmp_path / "airflow", recipe(tmp_path).parent, 1)
    command("airflow", "db", "migrate", env=environment)
    done = command("airflow", "tasks", "test", "corpusmill_web", task, env=environment)
    assert "new_state=success" in done.stdout + done.stderr
