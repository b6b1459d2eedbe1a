"""Airflow DAGs that use the operators alone on Kubernetes."""

from datetime import timedelta

from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor
from airflow.sdk import DAG

from corpusmill.airflow import CreatePodGroupOperator, CreateRayClusterOperator, DeletePodGroupOperator, PodGroupSensor
from tests.cluster.support.settings import CLUSTER, NAMESPACE, RAYLESS, UNPULLABLE
from tests.support.gate_dag import on_own_cluster

NARROW = {**RAYLESS, "queue": "narrow"}
AT_ONCE = {"retries": 2, "retry_delay": timedelta(0)}

on_own_cluster("deferred", RAYLESS)
on_own_cluster("narrow", NARROW)
on_own_cluster("retrying", CLUSTER, deferrable=False, default_args=AT_ONCE)
on_own_cluster("slow_job", {**RAYLESS, "run_timeout": 10}, default_args=AT_ONCE)
on_own_cluster("wrong_image", {**UNPULLABLE, "startup_timeout": 8}, default_args=AT_ONCE)
on_own_cluster("waiting", {**UNPULLABLE, "lease": 0.001})
on_own_cluster("run_timeout", UNPULLABLE, dagrun_timeout=timedelta(seconds=35))
on_own_cluster("bad_set_up", {**UNPULLABLE, "namespace": "team-b", "queue": "team-b"})

with DAG("paused"):
    create = CreateRayClusterOperator(task_id="create", cluster={**UNPULLABLE, "lease": 0.001})
    create >> TimeDeltaSensor(task_id="other_work", delta=timedelta(days=1), deferrable=True)

with DAG("pod_group"):
    theirs = {"ray_cluster": "theirs", "namespace": NAMESPACE}
    create = CreatePodGroupOperator(task_id="create", volcano_queue="team-a", **theirs)
    create >> PodGroupSensor(task_id="placed", deferrable=True, **theirs)

with DAG("no_pod_group"):
    DeletePodGroupOperator(task_id="delete", **theirs)
