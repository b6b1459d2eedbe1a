"""What a task does about its job from one try to the next, against a stand-in for Ray's Jobs API."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from airflow.sdk import DAG
from airflow.sdk.bases.xcom import BaseXCom
from airflow.sdk.exceptions import TaskDeferred

from corpusmill.airflow import CurationDag, RayJobOperator
from corpusmill.airflow.callbacks import stop_own_job
from corpusmill.errors import ClusterError


class Store(dict):
    set, delete = dict.__setitem__, dict.__delitem__


class Task:
    """One task instance, whose state store lasts from try to try."""

    def __init__(self, ray, task_id="job"):
        self.cluster, self.task_id = {"kind": "existing", "address": ray.address}, task_id
        self.store, self.tries = Store(), 0

    def start(self, entrypoint="train", operator=None):
        """The next try, up to its deferral."""
        self.tries += 1
        self.operator = operator or RayJobOperator(
            task_id=self.task_id, entrypoint=entrypoint, cluster=self.cluster, deferrable=True, dag=DAG("d")
        )
        ti = Mock(dag_id="d", task_id=self.task_id, run_id="run", map_index=-1, try_number=self.tries)
        run = SimpleNamespace(logical_date=datetime(2026, 1, 1, tzinfo=UTC))
        self.context = {"dag": self.operator.dag, "run_id": "run", "dag_run": run, "task": self.operator, "ti": ti}
        self.context["task_state_store"] = self.store
        with pytest.raises(TaskDeferred) as deferred:
            self.operator.execute(self.context)
        self.deferral = deferred.value

    def finish(self):
        event = self.deferral.trigger.step()
        assert event, "its job has not ended"
        return getattr(self.operator, self.deferral.method_name)(self.context, event)


@pytest.fixture
def task(ray, monkeypatch):
    monkeypatch.setattr(BaseXCom, "set", Mock())
    return Task(ray)


def statuses(ray):
    return [job.status for job in ray.jobs.values()]


@pytest.mark.parametrize(
    ("earlier", "afterwards"),
    [
        ("PENDING", ["PENDING"]),
        ("RUNNING", ["RUNNING"]),
        ("SUCCEEDED", ["SUCCEEDED"]),
        ("FAILED", ["FAILED", "RUNNING"]),
        ("STOPPED", ["STOPPED", "RUNNING"]),
    ],
)
def test_a_retry_submits_only_if_the_earlier_job_came_to_nothing(ray, task, earlier, afterwards):
    task.start()
    ray.running[0].status = earlier
    task.start()
    assert statuses(ray) == afterwards
    ray.jobs[last := list(ray.jobs)[-1]].status = "SUCCEEDED"
    assert task.finish() == last


def test_a_jobs_id_is_stored_before_ray_hears_of_it(ray, task):
    stored = []
    ray.on_submit = lambda job: stored.extend(entry["job_id"] for entry in task.store.values())
    task.start()
    assert stored == list(ray.jobs)


def test_a_task_that_was_changed_stops_the_job_of_its_earlier_try(ray, task):
    task.start("train --old")
    task.start("train --new")
    assert statuses(ray) == ["STOPPED", "RUNNING"]


def test_a_task_that_is_cleared_after_its_success_runs_again(ray, task):
    task.start()
    ray.running[0].status = "SUCCEEDED"
    task.finish()
    task.start()
    assert statuses(ray) == ["SUCCEEDED", "RUNNING"]


def test_a_job_that_is_stopped_under_its_task_fails_it_unless_an_earlier_try_did_that(ray, task):
    task.start()
    ray.running[0].status = "STOPPED"
    with pytest.raises(ClusterError, match="ended STOPPED"):
        task.finish()
    task.start()
    task.start()
    ray.running[0].status = "STOPPED"
    with pytest.raises(TaskDeferred):
        task.finish()
    assert statuses(ray) == ["STOPPED", "STOPPED", "RUNNING"]


def test_a_task_that_has_failed_for_good_stops_its_own_job_only(ray, task):
    task.start()
    Task(ray, "sibling").start()
    assert stop_own_job in task.operator.on_failure_callback
    stop_own_job(task.context)
    assert statuses(ray) == ["STOPPED", "RUNNING"]


def test_the_trigger_itself_stops_a_job_that_passes_the_execution_timeout(ray, task):
    settings = {"cluster": task.cluster, "deferrable": True, "execution_timeout": timedelta(milliseconds=1)}
    task.start(operator=RayJobOperator(task_id="job", entrypoint="train", dag=DAG("d"), **settings))
    assert "did not end in time" in task.deferral.trigger.wait()["error"]
    assert statuses(ray) == ["STOPPED"]


def test_100_000_inputs_reach_the_job_beside_its_command_and_a_retry_still_attaches(ray, task):
    inputs = [f"s3://crawl/segment-{number // 100}/{number}.warc.gz" for number in range(100_000)]
    plan = CurationDag("d", recipe={"input": inputs, "output": "/out"}, cluster=task.cluster).get_task("plan")
    ray.holds_stages = True
    task.start(operator=plan)
    task.start(operator=plan)
    [job] = ray.jobs.values()
    assert ray.request_of(job).recipe["input"] == inputs
    assert len(str(job.submission)) + len(str(task.store)) + len(str(task.deferral.trigger.serialize())) < 2000
