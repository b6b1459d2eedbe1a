"""`airflow tasks test`, by the steps in docs/airflow.md. It exits 0 whatever happens, so outputs are checked."""

import json

import pytest

from tests.support.airflow_commands import airflow_command, airflow_commands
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
    return home


@pytest.fixture
def cli(home, state):
    def run(*arguments):
        printed = airflow_command(home, home / "recipes", *arguments)
        assert processes_in(state) == []
        return printed

    return run


def test_airflow_lists_the_provider(cli):
    assert "airflow-provider-corpusmill" in cli("providers", "list", "-o", "plain")


@pytest.mark.thorough
def test_a_task_without_its_input_names_the_task_to_run_first(cli, tmp_path):
    params = {"input": str(write_jsonl(tmp_path / "a.jsonl", ["x"])), "output": str(tmp_path / "out")}
    assert "Run the task 'plan' first" in cli("tasks", "test", "corpusmill_adhoc", "split", "-t", json.dumps(params))


def test_a_mapped_task_runs_alone(cli, mill):
    write_jsonl(mill.input / "a.jsonl", ["x"])
    mill.stages(["plan"], dedup=True, language=True, pii=True, toxicity=True, tokenize=True)
    params = json.dumps({"input": str(mill.input), "output": str(mill.output)})
    assert '"read": 1' in cli("tasks", "test", "corpusmill_adhoc", "ingest", "--map-index", "0", "-t", params)


@pytest.mark.thorough
def test_every_task_in_turn_makes_the_data_set(state, home, fake_ray, monkeypatch):
    connection = {"conn_type": "ray", "host": fake_ray.address}
    monkeypatch.setenv("AIRFLOW_CONN_R", json.dumps(connection))
    # One task of each kind gets a Ray of its own. To save time, the others get a stand-in for its Jobs API.
    local = ("create_cluster", "wait_for_cluster", "ingest", "delete_cluster")
    mapped = ("ingest", "language", "annotate", "filter", "tokenize")
    commands = []
    for task in (
        *("create_cluster", "wait_for_cluster", "plan", "ingest", "exact_dedup", "fuzzy_dedup", "language", "split"),
        *("annotate", "filter", "tokenize", "publish", "delete_cluster", "check_published"),
    ):
        dag_id = "corpusmill_local" if task in local else "corpusmill_shared"
        commands.append(["tasks", "test", dag_id, task, *(["--map-index", "0"] if task in mapped else [])])
    for arguments, log in zip(commands, airflow_commands(home, home / "recipes", commands), strict=True):
        assert "Traceback" not in log and "new_state=success" in log, (arguments, log)
    assert processes_in(state) == []
    dataset = Dataset(home / "recipes" / "out")
    assert dataset.report["documents"] == {"read": 3, "kept": 2, "dropped": 1, "errors": 0}
