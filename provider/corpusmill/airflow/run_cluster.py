"""The cluster of one DAG run, as tasks, triggers and callbacks each find it again."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from airflow.sdk import Context, conf

from corpusmill.airflow import in_process
from corpusmill.airflow.form import ADHOC_DAG_ID, cluster_from
from corpusmill.airflow.hooks.kubernetes import kubernetes_for
from corpusmill.airflow.hooks.passwords import password_of
from corpusmill.airflow.hooks.ray import RayHook, client_for
from corpusmill.airflow.hooks.storage import storage_variables
from corpusmill.airflow.pools import LedgerInVariables, members_of
from corpusmill.clusters.base import Cluster
from corpusmill.clusters.existing import ExistingCluster
from corpusmill.clusters.kinds import cluster_for
from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.cluster import KubeRayCluster
from corpusmill.clusters.names import stable_name
from corpusmill.clusters.pool.cluster import PoolCluster
from corpusmill.clusters.pool.ledger import LedgerInMemory
from corpusmill.errors import UserError
from corpusmill.recipe.cluster import ExistingSettings
from corpusmill.recipe.cluster_kinds import parse_cluster, with_data
from corpusmill.recipe.kuberay import KubeRaySettings
from corpusmill.recipe.pool import PoolSettings

UNNAMED_DEPLOYMENT = "airflow"
_REMOTE_EXECUTORS = re.compile(r"(?i)celery|kubernetes|edge|ecs|batch|lambda")

_placed_in_this_process = LedgerInMemory()


def cluster_settings(cluster: Mapping[str, Any] | None, ray_conn_id: str | None = None) -> dict[str, Any]:
    """An operator's arguments, checked while the DAG is parsed."""
    if cluster is not None and ray_conn_id is not None:
        raise UserError("Give either cluster or ray_conn_id, not both")
    given = {"kind": "existing", "conn_id": ray_conn_id or RayHook.default_conn_name} if cluster is None else cluster
    return parse_cluster(given).model_dump(mode="json")


def deployment_name() -> str:
    return conf.get("corpusmill", "deployment", fallback="") or UNNAMED_DEPLOYMENT


def adhoc_cluster() -> dict[str, Any]:
    given = conf.getjson("corpusmill", "adhoc_cluster", fallback=None)
    return given if isinstance(given, dict) else {}


def is_tested_alone() -> bool:
    return os.environ.get("AIRFLOW_TEST_MODE") == "True"


def _is_in_one_process(context: Context) -> bool:
    """A callback's context may hold no more than the DAG and the run's id."""
    if is_tested_alone():
        return True
    if run := context.get("dag_run"):
        return getattr(run, "triggering_user_name", None) == "dag_test"
    return (context["dag"].dag_id, context["run_id"]) in in_process.runs


@dataclass(frozen=True)
class RunCluster:
    """Holds no secret, so it can be stored as a trigger's argument."""

    settings: dict[str, Any]
    name: str
    owner: dict[str, str]

    @classmethod
    def of(cls, settings: dict[str, Any], context: Context) -> "RunCluster":
        """The name comes from the DAG and the run, never from XCom, which a failed set-up would not have left."""
        deployment = "" if _is_in_one_process(context) else deployment_name()
        owner = Owner(deployment, context["dag"].dag_id, context["run_id"])
        if owner.dag_id == ADHOC_DAG_ID:
            settings = cluster_from(settings, context.get("params") or {})
        # Two Airflows can have runs of the same name, and a tested task must spare a live run's cluster.
        airflow = os.environ.get("AIRFLOW_HOME") if settings["kind"] == "local" else owner.deployment
        tester = os.getpid() if is_tested_alone() else None
        return cls(settings, stable_name(owner.dag_id, owner.run_id, settings["name"], airflow, tester), asdict(owner))

    def _secrets(self) -> dict[str, str] | None:
        settings = parse_cluster(self.settings)
        keys = storage_variables(settings.storage.conn_id) if settings.storage.conn_id else {}
        return keys | {name: password_of(conn_id) for name, conn_id in settings.env_from_connections.items()} or None

    def open(self, owner_pid: int | None = None, inputs: Sequence[str] = ()) -> Cluster:
        settings = with_data(parse_cluster(self.settings), inputs)
        if isinstance(settings, PoolSettings):
            ledger = LedgerInVariables() if self.owner["deployment"] else _placed_in_this_process
            members = members_of(self.name, settings, Owner(**self.owner))
            return PoolCluster(self.name, settings, members, ledger, self._secrets)
        if isinstance(settings, KubeRaySettings):
            api = kubernetes_for(settings.conn_id, settings.namespace)
            return KubeRayCluster(self.name, settings, api, Owner(**self.owner))
        if isinstance(settings, ExistingSettings) and settings.conn_id:
            return ExistingCluster(self.name, settings, client_for(RayHook.get_connection(settings.conn_id)))
        return cluster_for(settings, self.name, owner_pid=owner_pid)

    def acquire(self, user: str, context: Context, inputs: Sequence[str] = ()) -> Cluster:
        in_one_process = not self.owner["deployment"]
        executor = context["task"].executor or conf.get("core", "executor").partition(",")[0]
        if self.settings["kind"] == "local" and not in_one_process and _REMOTE_EXECUTORS.search(executor):
            raise UserError(
                f"A local cluster needs all tasks on one host, which {executor} does not guarantee. "
                "Use LocalExecutor, or another kind of cluster."
            )
        cluster = self.open(os.getpid() if in_one_process else None, inputs)
        with in_process.starting_work:
            if in_one_process:
                in_process.runs.add((self.owner["dag_id"], self.owner["run_id"]))
                in_process.clusters[self.name] = cluster
            cluster.acquire(user, self._secrets())
        return cluster

    def delete(self) -> None:
        """The one delete that the teardown task, the DAG's failure callback and a failed set-up share."""
        self.open().delete()
        in_process.clusters.pop(self.name, None)


def task_key(context: Context) -> str:
    ti = context["ti"]
    return f"{ti.task_id}[{-1 if ti.map_index is None else ti.map_index}]"


def user_key(context: Context, tries_ago: int = 0) -> str:
    """How one try of a task counts among a cluster's users."""
    return f"{task_key(context)}#{context['ti'].try_number - tries_ago}"
