"""From a cluster's settings to its handle."""

import os

from corpusmill.clusters.base import Cluster
from corpusmill.clusters.existing import ExistingCluster
from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.cluster import KubeRayCluster
from corpusmill.clusters.kubernetes.kubeconfig import from_kubeconfig
from corpusmill.clusters.local.cluster import LocalCluster
from corpusmill.clusters.pool.cluster import PoolCluster
from corpusmill.errors import UserError
from corpusmill.recipe.cluster import ClusterSettings, ExistingSettings, LocalSettings
from corpusmill.recipe.kuberay import KubeRaySettings
from corpusmill.recipe.pool import PoolSettings


def cluster_for(settings: ClusterSettings, name: str, *, owner_pid: int | None = None) -> Cluster:
    """For settings that name no Airflow connection. A local cluster ends with the process `owner_pid`."""
    if isinstance(settings, LocalSettings):
        return LocalCluster(name, settings, owner_pid)
    if isinstance(settings, ExistingSettings) and settings.address:
        return ExistingCluster(name, settings, JobsClient(settings.address, os.environ.get("RAY_AUTH_TOKEN")))
    if isinstance(settings, KubeRaySettings) and not settings.conn_id:
        return KubeRayCluster(name, settings, from_kubeconfig(settings.namespace), Owner())
    if isinstance(settings, PoolSettings):
        raise UserError("A pool's clusters are reached through Airflow's connections, and a direct run has no Airflow.")
    instead = "Give cluster.address" if isinstance(settings, ExistingSettings) else "Leave it out to use KUBECONFIG"
    raise UserError(f"cluster.conn_id names an Airflow connection, and a direct run has no Airflow. {instead}.")


def on_kubernetes(cluster: Cluster) -> KubeRayCluster:
    """For a `kuberay` cluster itself, and for a pool's the member that holds it now."""
    home = cluster.holder() if isinstance(cluster, PoolCluster) else cluster
    assert isinstance(home, KubeRayCluster)
    return home
