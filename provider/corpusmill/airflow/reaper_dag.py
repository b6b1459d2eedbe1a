"""The DAG that removes abandoned clusters from every namespace that the bundle knows of."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG, conf

from corpusmill.airflow.operators.reaper import ReapRayClustersOperator
from corpusmill.airflow.pools import listed_pools
from corpusmill.airflow.recipe_folder import REAPER_DAG_ID, recipe_files
from corpusmill.airflow.run_cluster import adhoc_cluster
from corpusmill.clusters.names import label_value
from corpusmill.errors import UserError
from corpusmill.recipe.loading import read_settings


def _places(recipes: Path) -> set[tuple[str, str]]:
    """Connections and namespaces, each empty for the default."""
    clusters = [adhoc_cluster()]
    for file in recipe_files(recipes):
        # Unchecked: a recipe that is broken during its run loses its teardown, and needs the reaper most.
        with suppress(UserError):
            clusters.append(read_settings(file).get("cluster", {}))
    places = {
        (str(cluster.get("conn_id") or ""), str(cluster.get("namespace") or ""))
        for cluster in clusters
        if isinstance(cluster, dict) and cluster.get("kind") == "kuberay"
    }
    # A broken file fails each run that uses it, with the cause, and must not hide the other DAGs.
    with suppress(UserError):
        members = [member for pool in listed_pools().values() for member in pool.values()]
        places |= {(member.conn_id, team.namespace) for member in members for team in member.teams.values()}
    listed = conf.get("corpusmill", "reaper_namespaces", fallback="").replace(",", " ").split()
    return places | {(place.rpartition("/")[0], place.rpartition("/")[2]) for place in listed}


def reaper_dag(recipes: Path) -> DAG | None:
    """None where nothing runs on Kubernetes."""
    places = _places(recipes)
    if not places:
        return None
    dag = DAG(
        REAPER_DAG_ID,
        description="Delete the RayClusters that a dead Airflow left behind",
        schedule=timedelta(minutes=15),
        catchup=False,
        max_active_runs=1,
        dagrun_timeout=timedelta(minutes=15),
        is_paused_upon_creation=False,
        tags={"corpusmill"},
    )
    for conn_id, namespace in sorted(places):
        task_id = ".".join(label_value(name) for name in ("reap", conn_id, namespace) if name)
        while task_id in dag.task_ids:
            task_id += "_"
        ReapRayClustersOperator(
            task_id=task_id, kubernetes_conn_id=conn_id or None, namespace=namespace or None, dag=dag
        )
    return dag
