"""The provider and the bundle under a real scheduler and triggerer."""

import os
import re
import signal

import pytest

from tests.support.data import Dataset
from tests.support.live_airflow import Run, started
from tests.support.waiting import until


def test_a_broken_recipe_hides_no_other(airflow):
    until(lambda: airflow.http.get("/dags/corpusmill_good").is_success)
    assert "did you mean 'output'" in airflow.call("GET", "/dags/corpusmill_typo")["description"]
    assert airflow.call("GET", "/importErrors")["import_errors"] == []


def test_the_ui_can_write_while_a_task_does(airflow, tmp_path):
    run = airflow.trigger("chatter", until=str(tmp_path / "enough"))
    try:
        until(lambda: airflow.http.get(f"{run.path}/taskInstances/chatter/xcomEntries/0").is_success)
        answers = {airflow.http.patch(run.path, json={"note": str(number)}).status_code for number in range(60)}
    finally:
        (tmp_path / "enough").touch()
    assert (answers, run.ended()) == ({200}, "success")


@pytest.mark.thorough
def test_the_example_trains_on_what_it_has_curated(airflow, data):
    until(lambda: airflow.http.get("/dags/train").is_success)
    assert (airflow.trigger("curate").ended(), airflow.local_ray()) == ("success", [])
    [found] = until(lambda: airflow.call("GET", "/dags/train/dagRuns")["dag_runs"])
    training, dataset = Run(airflow, "train", found["dag_run_id"]), Dataset(data / "curated")
    assert training.ended() == "success"
    assert f"{dataset.report['tokens']:,} tokens are ready: --data-path {dataset.path}/tokens/" in training.log("train")


@pytest.mark.thorough
def test_chained_groups_keep_one_cluster_and_report_their_own_stages(airflow, data):
    run = airflow.trigger("chained")
    until(lambda: run.task("second.plan")["state"] == "success")
    assert re.findall("<h1>(.*)</h1>", run.tab()) == ["first", "second"]
    assert (run.ended(), airflow.local_ray()) == ("success", [])
    addresses = {
        re.search(r"Submitted the Ray job \S+ to (\S+)", run.log(f"{group}.plan"))[1] for group in ("first", "second")
    }
    assert len(addresses) == 1
    assert "does not ask for fuzzy_dedup" in (log := run.log("second.fuzzy_dedup")) and "Submitted" not in log
    reports = [Dataset(data / "chained", path).report for path in (data / "chained" / "datasets").iterdir()]
    assert {report["documents"]["kept"]: len(report["stages"]) for report in reports} == {2: 6, 1: 5}


def test_a_run_with_a_failed_stage_fails_although_its_cluster_is_deleted(airflow):
    run = airflow.trigger("corpusmill_good")
    assert (run.ended(), run.task("delete_cluster")["state"], airflow.local_ray()) == ("failed", "success", [])
    assert "a.jsonl does not exist" in run.log("plan")


def test_a_retry_attaches_to_the_job_of_a_worker_that_died(airflow, gate):
    run = started(airflow, "blocking", gate)
    os.kill(run.task("job")["pid"], signal.SIGKILL)
    until(lambda: run.task("job")["try_number"] == 2 and "Attaching" in run.log("job", 2))
    gate.open()
    assert (run.ended(), len(gate.starts)) == ("success", 1)
    assert "gate: open" in run.log("job", 2)


def test_a_retry_replaces_a_failed_job_and_quotes_its_last_words(airflow, gate):
    gate.open(3)
    run = airflow.trigger("blocking", gate=str(gate.folder))
    assert (run.ended(), len(gate.starts)) == ("failed", 2)
    assert re.search(r"ended FAILED.*exit code 3.*gate: open", run.log("job", 2))


@pytest.mark.parametrize(("dag_id", "state"), [("blocking", "running"), ("deferred", "deferred")])
def test_a_killed_task_stops_its_job(airflow, gate, dag_id, state):
    run = started(airflow, dag_id, gate)
    until(lambda: run.task("job")["state"] == state and "gate: waiting" in run.log("job"))
    run.mark("job", "failed")
    until(lambda: not gate.running)
    assert (run.ended(), len(gate.starts)) == ("failed", 1)


def test_a_cleared_task_ends_with_one_job_running(airflow, gate):
    run = started(airflow, "deferred", gate)
    until(lambda: "gate: waiting" in run.log("job"))
    run.clear("job", only_failed=False)
    until(lambda: run.task("job")["try_number"] == 2 and "gate: waiting" in run.log("job", 2))
    until(lambda: len(gate.running) == 1)
    gate.open()
    assert run.ended() == "success"


def test_execution_timeout_holds_while_deferred(airflow, gate):
    run = started(airflow, "task_timeout", gate)
    assert run.ended() == "failed"
    assert "did not end in time, and was stopped" in run.log("job")
    until(lambda: not gate.running)


def test_sensors_follow_a_job(airflow, gate):
    run = started(airflow, "sensors", gate)
    run.reaches("deferring", "deferred")
    run.reaches("poking", "running")
    gate.open()
    assert run.ended() == "success"


@pytest.mark.thorough
def test_a_failed_job_is_torn_down_and_gets_a_cluster_again_when_cleared(airflow, gate):
    gate.open(3)
    run = airflow.trigger("own_cluster", gate=str(gate.folder))
    assert (run.ended(), run.task("delete")["state"], airflow.local_ray()) == ("failed", "success", [])
    until((gate.folder / "called back").exists)
    gate.open(0)
    run.clear("job", only_failed=True)
    assert (run.ended(), len(gate.starts), airflow.local_ray()) == ("success", 2, [])


def test_the_failure_callback_deletes_the_cluster_when_teardown_is_skipped(airflow, gate):
    run = airflow.trigger("run_timeout", gate=str(gate.folder))
    until(airflow.local_ray)
    assert (run.ended(), run.task("delete")["state"]) == ("failed", "skipped")
    until(lambda: not airflow.local_ray())
