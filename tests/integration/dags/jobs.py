"""Airflow DAGs that use the operators alone, on a job that the test steers."""

from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG

from corpusmill.airflow import (
    CreateRayClusterOperator,
    DeleteRayClusterOperator,
    RayClusterSensor,
    RayJobOperator,
    RayJobSensor,
)

GATE = ["python", str(Path(__file__).parents[2] / "support" / "gate.py"), "{{ dag_run.conf.gate }}"]
LOCAL = {"kind": "local"}


def own_callback(context):
    Path(context["dag_run"].conf["gate"], "called back").touch()


def on_own_cluster(dag_id, **arguments):
    with DAG(dag_id, on_failure_callback=own_callback, **arguments):
        create = CreateRayClusterOperator(task_id="create", cluster=LOCAL)
        job = RayJobOperator(task_id="job", entrypoint=GATE, cluster=LOCAL, deferrable=True)
        create >> job >> DeleteRayClusterOperator(task_id="delete", cluster=LOCAL).as_teardown(setups=create)


on_own_cluster("own_cluster")
on_own_cluster("run_timeout", dagrun_timeout=timedelta(seconds=30))

with DAG("blocking"):
    RayJobOperator(task_id="job", entrypoint=GATE, retries=1, retry_delay=timedelta(0))

with DAG("deferred"):
    RayJobOperator(task_id="job", entrypoint=GATE, deferrable=True)

with DAG("task_timeout"):
    RayJobOperator(task_id="job", entrypoint=GATE, deferrable=True, execution_timeout=timedelta(seconds=10))

with DAG("sensors"):
    job = RayJobOperator(task_id="job", entrypoint=GATE, wait_for_completion=False)
    RayClusterSensor(task_id="cluster") >> job
    RayJobSensor(task_id="poking", submission_id=job.output, poke_interval=1)
    RayJobSensor(task_id="deferring", submission_id=job.output, deferrable=True)
