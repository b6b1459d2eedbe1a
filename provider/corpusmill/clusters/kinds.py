"""From a cluster's settings to its handle."""

import os

from corpusmill.clusters.base import Cluster
from corpusmill.clusters.existing import ExistingCluster
from corpusmill.clusters.jobs_api import JobsClient
from corpusmill.clusters.local.cluster import LocalCluster
from corpusmill.errors import UserError
from corpusmill.recipe.cluster import ClusterSettings, ExistingSettings, LocalSettings


def cluster_for(settings: ClusterSettings, name: str, *, owner_pid: int | None = None) -> Cluster:
    """For settings that name no Airflow connection. A local cluster ends with the process `owner_pid`."""
    if isinstance(settings, LocalSettings):
        return LocalCluster(name, settings, owner_pid)
    if isinstance(settings, ExistingSettings) and settings.address:
        return ExistingCluster(name, settings, JobsClient(settings.address, os.environ.get("RAY_AUTH_TOKEN")))
    raise UserError(
        "cluster.conn_id names an Airflow connection, and a direct run has no Airflow. Give cluster.address."
    )
