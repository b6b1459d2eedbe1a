"""The sensor for a cluster."""

from typing import Any

from airflow.sdk import Context

from corpusmill.airflow.run_cluster import RunCluster, user_key
from corpusmill.airflow.sensors.polling import PollingSensor
from corpusmill.airflow.triggers.cluster import RayClusterTrigger
from corpusmill.airflow.triggers.polling import PollingTrigger
from corpusmill.clusters.base import Cluster


class RayClusterSensor(PollingSensor):
    """Waits until the run's cluster can take jobs, for at most its ``startup_timeout``, and logs what it waits for.

    :param cluster: a recipe's ``cluster`` section. If the cluster is not there, it is started for this task.
    :param ray_conn_id: a running cluster's connection, in place of ``cluster``.
    :param deferrable: whether to free the worker's slot while waiting.
    """

    def _make_trigger(self, context: Context, **arguments: Any) -> PollingTrigger:
        return RayClusterTrigger(user=user_key(context), **arguments)

    def _seconds(self) -> float:
        return float(min(self.timeout, self.cluster["startup_timeout"]))

    def _open(self, context: Context) -> Cluster:
        return RunCluster.of(self.cluster, context).acquire(user_key(context), context)

    def _close(self, context: Context) -> None:
        super()._open(context).release(user_key(context))
