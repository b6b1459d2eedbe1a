"""`airflow tasks test`, by the steps in docs/airflow.md. It exits 0 whatever happens, so outputs are checked."""

import json

import pytest

from corpusmill.cli.ui import ui_environment
from tests.support.commands import command
from tests.support.data import ARTICLES, Dataset, write_jsonl
from tests.support.waiting import processes_in


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    write_jsonl(home / "recipes" / "a.jsonl", [ARTICLES["en-1"], ARTICLES["en-1"], ARTICLES["en-2"]])
    (home / "recipes" / "local.yaml").write_text("{input: a.jsonl, output: out}")
    (home / "recipes" / "shared.yaml").write_text(
        "{input: a.jsonl, output: out, cluster: {kind: existing, conn_id: r}}"
    )
    assert command("airflow", "db", "migrate", env=ui_environment(home, None, 1)).returncode == 0
    return home


@pytest.fixture
def airflow(home, state):
    def run(*arguments):
        done = command("airflow", *arguments, env=ui_environment(home, home / "recipes", 1))
        assert processes_in(state) == []
        return done.stdout + done.stderr

    return run


def test_airflow_lists_the_provider(airflow):
    assert "airflow-provider-corpusmill" in airflow("providers", "list", "-o", "plain")


def test_a_task_without_its_input_names_the_task_to_run_first(airflow, tmp_path):
    params = {"input": str(write_jsonl(tmp_path / "a.jsonl", ["x"])), "output": str(tmp_path / "out")}
    assert "Run the task 'plan' first" in airflow(
        "tasks", "test", "corpusmill_adhoc", "split", "-t", json.dumps(params)
    )


def test_a_mapped_task_runs_alone(airflow, mill):
    write_jsonl(mill.input / "a.jsonl", ["x"])
    mill.stages(["plan"], language=True, toxicity=True, tokenize=True)
    params = json.dumps({"input": str(mill.input), "output": str(mill.output)})
    assert '"read": 1' in airflow("tasks", "test", "corpusmill_adhoc", "ingest", "--map-index", "0", "-t", params)


@pytest.mark.thorough
def test_every_task_in_turn_makes_the_data_set(airflow, home, running_ray, monkeypatch):
    connection = {"conn_type": "ray", "host": running_ray["address"], "password": running_ray["token"]}
    monkeypatch.setenv("AIRFLOW_CONN_R", json.dumps(connection))
    # One task of each kind gets a Ray of its own. To save time, the others share one.
    local = ("create_cluster", "wait_for_cluster", "ingest", "delete_cluster")
    mapped = ("ingest", "language", "annotate", "filter", "tokenize")
    for task in (
        *("create_cluster", "wait_for_cluster", "plan", "ingest", "exact_dedup", "fuzzy_dedup", "language", "split"),
        *("annotate", "filter", "tokenize", "publish", "delete_cluster"),
    ):
        dag_id = "corpusmill_local" if task in local else "corpusmill_shared"
        log = airflow("tasks", "test", dag_id, task, *(["--map-index", "0"] if task in mapped else []))
        assert "Traceback" not in log, log
        assert "new_state=success" in log
    dataset = Dataset(home / "recipes" / "out")
    assert dataset.report["documents"] == {"read": 3, "kept": 2, "dropped": 1, "errors": 0}
