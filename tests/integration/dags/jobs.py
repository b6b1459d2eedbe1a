"""Airflow DAGs that use the operators alone, on a job that the test steers."""

from datetime import timedelta

from airflow.sdk import DAG

from corpusmill.airflow import RayClusterSensor, RayJobOperator, RayJobSensor
from tests.support.gate_dag import GATE, on_own_cluster

on_own_cluster("own_cluster", {"kind": "local"})
on_own_cluster("run_timeout", {"kind": "local"}, dagrun_timeout=timedelta(seconds=30))

with DAG("blocking"):
    RayJobOperator(task_id="job", entrypoint=GATE, retries=1, retry_delay=timedelta(0))

with DAG("deferred"):
    RayJobOperator(task_id="job", entrypoint=GATE, deferrable=True)

with DAG("task_timeout"):
    RayJobOperator(task_id="job", entrypoint=GATE, deferrable=True, execution_timeout=timedelta(seconds=25))

with DAG("sensors"):
    job = RayJobOperator(task_id="job", entrypoint=GATE, wait_for_completion=False)
    RayClusterSensor(task_id="cluster") >> job
    RayJobSensor(task_id="poking", submission_id=job.output, poke_interval=1)
    RayJobSensor(task_id="deferring", submission_id=job.output, deferrable=True)
