"""Clean-up for the paths on which Airflow runs no teardown task, or a task never reaches its own end."""

from contextlib import suppress
from typing import Any

from airflow.sdk import DAG, Context

from corpusmill.airflow.run_cluster import RunCluster, task_key, user_key
from corpusmill.errors import CorpusmillError


def delete_cluster_on_failure(dag: DAG, settings: dict[str, Any]) -> None:
    """Join the DAG's own failure callbacks. They also run after `dagrun_timeout`, which skips the teardown."""

    def delete_ray_cluster(context: Context) -> None:
        RunCluster.of(settings, context).delete()

    own = dag.on_failure_callback or []
    # First, so that a user's slow callback cannot keep the cluster waiting.
    dag.on_failure_callback = [delete_ray_cluster, *(own if isinstance(own, list) else [own])]
    dag.has_on_failure_callback = True


def stop_own_job(context: Context) -> None:
    """After a task's last try. The cluster stays for as long as the run or a sibling uses it."""
    cluster = RunCluster.of(getattr(context["task"], "cluster"), context).open()  # noqa: B009 (not on BaseOperator)
    with suppress(CorpusmillError):
        cluster.jobs().stop_all({**cluster.job_metadata, "airflow_task": task_key(context)})
    cluster.release(user_key(context))


def release_cluster(context: Context) -> None:
    RunCluster.of(getattr(context["task"], "cluster"), context).open().release(user_key(context))  # noqa: B009
