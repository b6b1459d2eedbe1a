"""DAGs around the job that a test steers."""

from pathlib import Path

from airflow.sdk import DAG

from corpusmill.airflow import CreateRayClusterOperator, DeleteRayClusterOperator, RayJobOperator

GATE = ["python", str(Path(__file__).parent / "gate.py"), "{{ dag_run.conf.gate }}"]


def _own_callback(context):
    Path(context["dag_run"].conf["gate"], "called back").touch()


def on_own_cluster(dag_id, cluster, *, deferrable=True, **arguments):
    with DAG(dag_id, on_failure_callback=_own_callback, **arguments):
        create = CreateRayClusterOperator(task_id="create", cluster=cluster)
        job = RayJobOperator(task_id="job", entrypoint=GATE, cluster=cluster, deferrable=deferrable, poll_interval=1)
        create >> job >> DeleteRayClusterOperator(task_id="delete", cluster=cluster).as_teardown(setups=create)
