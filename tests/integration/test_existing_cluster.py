import json
import sys

import pytest

import corpusmill
from corpusmill.airflow import RayHook
from corpusmill.clusters.jobs_api import JobsClient
from tests.support.data import DEMO_COUNTS, SAMPLE
from tests.support.many_files import COUNT, write_many_files
from tests.support.waiting import until


def hook(monkeypatch, address, token):
    monkeypatch.setenv("AIRFLOW_CONN_RAY_DEFAULT", json.dumps({"conn_type": "ray", "host": address, "password": token}))
    return RayHook()


def test_the_hook_runs_and_stops_jobs(running_ray, monkeypatch):
    ray = hook(monkeypatch, **running_ray)
    assert ray.test_connection() == (True, "Connected to Ray 2.61.0")
    assert ray.get_job_state("greeting") == "MISSING"
    for greeting in ("hello", "again"):
        ray.submit_job("greeting", "echo $WORD; sleep 600", runtime_env={"env_vars": {"WORD": greeting}})
    until(lambda: "\nhello" in ray.get_job_log("greeting"))
    ray.stop_job("greeting")
    until(lambda: ray.get_job_state("greeting") == "STOPPED")


def test_a_wrong_token_is_named(running_ray, monkeypatch):
    works, message = hook(monkeypatch, running_ray["address"], "wrong-token").test_connection()
    assert (works, "refused the token" in message, "wrong-token" in message) == (False, True, False)


def test_a_run_leaves_the_cluster_and_its_other_jobs_alone(running_ray, monkeypatch, tmp_path):
    client = JobsClient(**running_ray)
    client.submit("neighbour", "sleep 600")
    cluster = {"kind": "existing", "address": running_ray["address"], "python": sys.executable}
    recipe = {"input": SAMPLE, "output": tmp_path, "max_error_rate": 0.05, "cluster": cluster}
    with pytest.raises(corpusmill.CorpusmillError, match="refused the token"):
        corpusmill.run(recipe)
    monkeypatch.setenv("RAY_AUTH_TOKEN", running_ray["token"])
    assert corpusmill.run(recipe)["documents"] == DEMO_COUNTS
    assert client.status("neighbour").state == "RUNNING"
    client.stop("neighbour")


def test_a_list_of_inputs_too_long_for_a_command_line(running_ray, monkeypatch, mill):
    monkeypatch.setenv("RAY_AUTH_TOKEN", running_ray["token"])
    cluster = {"kind": "existing", "address": running_ray["address"]}
    recipe = mill.recipe(input=write_many_files(mill.input), cluster=cluster)
    assert corpusmill.run(recipe.to_dict())["documents"]["kept"] == COUNT
