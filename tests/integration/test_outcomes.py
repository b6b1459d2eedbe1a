"""A run that did not publish is no success, under a real scheduler. A stand-in plays Ray's Jobs API."""

import pytest

from tests.support.data import Dataset
from tests.support.waiting import until


@pytest.fixture
def ray(fake_ray):
    fake_ray.holds_stages = True
    yield fake_ray
    fake_ray.holds_stages = False
    until(lambda: not fake_ray.running)


def test_a_run_marked_failed_stays_failed_until_it_is_cleared(airflow, ray, data):
    run = airflow.trigger("alone")
    run.reaches("plan", "deferred")
    run.mark_run("failed")
    assert (run.ended(), run.task("delete_cluster")["state"]) == ("failed", "success")
    assert "Nothing was published" in run.log("check_published")
    assert not (data / "outcomes" / "latest.json").exists()

    ray.holds_stages = False
    airflow.call("POST", f"{run.path}/clear", json={"dry_run": False})
    assert (run.ended(), len(Dataset(data / "outcomes").documents)) == ("success", 2)


@pytest.mark.parametrize(
    ("dag_id", "conf", "task", "state"),
    [
        ("never_starts", {}, "create_cluster", "scheduled"),
        ("on_their_cluster", {}, "curate.plan", "deferred"),
        ("in_their_dag", {"choice": "download"}, "download", "running"),
    ],
)
def test_so_does_one_that_has_not_begun_or_is_part_of_a_users_dag(airflow, ray, dag_id, conf, task, state):
    run = airflow.trigger(dag_id, **conf)
    run.reaches(task, state)
    run.mark_run("failed")
    assert run.ended() == "failed"


@pytest.mark.parametrize(("task", "state"), [("plan", "failed"), ("plan", "skipped"), ("publish", "success")])
def test_no_mark_on_a_task_makes_a_success(airflow, ray, task, state):
    run = airflow.trigger("alone")
    run.reaches("plan", "deferred")
    run.mark(task, state)
    if task != "plan":
        run.mark("plan", "skipped")
    assert run.ended() == "failed"
    assert run.task("check_published")["state"] == ("skipped" if state == "failed" else "failed")


def test_a_run_that_times_out_fails(airflow, ray):
    assert airflow.trigger("timed_out").ended() == "failed"


@pytest.mark.parametrize("dag_id", ["no_input", "no_input_blocking"])
def test_a_date_without_input_is_a_success(airflow, ray, dag_id):
    ray.holds_stages = False
    run = airflow.trigger(dag_id)
    assert (run.ended(), run.task("publish")["state"]) == ("success", "skipped")
    assert "There is no input for" in run.log("plan")


@pytest.mark.parametrize("choice", ["nothing_new", "skip"])
def test_a_dag_may_skip_its_curation(airflow, ray, choice):
    run = airflow.trigger("in_their_dag", choice=choice)
    assert (run.ended(), run.task("curate.publish")["state"]) == ("success", "skipped")
