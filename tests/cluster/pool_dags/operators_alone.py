"""An Airflow DAG of the operators for placement, Fluid and YuniKorn, around a RayCluster that is not ours."""

from airflow.sdk import DAG, task

from corpusmill.airflow import (
    ChooseClusterOperator,
    CreateFluidCacheOperator,
    DeleteFluidCacheOperator,
    FluidCacheSensor,
    SubmitToYuniKornOperator,
)
from corpusmill.airflow.hooks.kubernetes import kubernetes_for
from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.api import RAY_CLUSTERS
from corpusmill.clusters.kubernetes.ray_cluster import ray_cluster
from corpusmill.recipe.cluster_kinds import parse_cluster
from tests.cluster.support.settings import UNPULLABLE


@task
def create(chosen):
    cluster = ray_cluster("theirs", parse_cluster(UNPULLABLE), Owner())
    cluster["spec"]["suspend"] = True
    kubernetes_for(chosen["conn_id"], chosen["namespace"]).create(RAY_CLUSTERS, cluster)


@task
def delete(chosen, application):
    api = kubernetes_for(chosen["conn_id"], chosen["namespace"])
    spec = api.get(RAY_CLUSTERS, "theirs")["spec"]
    api.delete(RAY_CLUSTERS, "theirs")
    assert (spec["suspend"], spec["headGroupSpec"]["template"]["metadata"]["labels"]["applicationId"]) == (
        False,
        application,
    )


with DAG("operators_alone"):
    needs = {"kind": "pool", "pool": "main", "team": "wide", "image": "worker"}
    chosen = ChooseClusterOperator(task_id="choose", cluster=needs).output
    where = {"kubernetes_conn_id": chosen["conn_id"], "namespace": chosen["namespace"]}
    (
        CreateFluidCacheOperator(task_id="cache", name="mine", fluid={"mount": "/no/files"}, **where)
        >> FluidCacheSensor(task_id="prefetched", name="mine", poke_interval=1, deferrable=True, **where)
        >> DeleteFluidCacheOperator(task_id="uncache", name="mine", **where)
    )
    submit = SubmitToYuniKornOperator(task_id="submit", ray_cluster="theirs", yunikorn_queue="root.a", **where)
    create(chosen) >> submit
    delete(chosen, submit.output)
