"""The sensor for a cluster."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import Context

from corpusmill.airflow.callbacks import release_cluster
from corpusmill.airflow.metrics import export_times
from corpusmill.airflow.run_cluster import RunCluster, user_key
from corpusmill.airflow.run_recipe import RecipeTask
from corpusmill.airflow.sensors.polling import ClusterPollingSensor
from corpusmill.airflow.triggers.cluster import RayClusterTrigger
from corpusmill.airflow.triggers.polling import Event, PollingTrigger


class RayClusterSensor(ClusterPollingSensor):
    """Waits until the run's cluster can take jobs, within its own time limits, and logs what it waits for.

    :param cluster: a recipe's ``cluster`` section. If the cluster is not there, it is started for this task.
    :param ray_conn_id: a running cluster's connection, in place of ``cluster``.
    :param deferrable: whether to free the worker's slot while waiting.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.on_failure_callback = [release_cluster, *self.on_failure_callback]

    def _inputs(self, context: Context) -> Sequence[str]:
        return ()

    def _begin(self, context: Context) -> PollingTrigger:
        cluster = RunCluster.of(self.cluster, context).acquire(user_key(context), context, self._inputs(context))
        cluster.release(user_key(context, tries_ago=1))
        return RayClusterTrigger(user=user_key(context), **self._trigger_arguments(context, cluster.startup_timeout))

    def _end(self, context: Context, event: Event) -> None:
        export_times(context, event.get("seconds", {}))
        release_cluster(context)


class RecipeClusterSensor(RecipeTask, RayClusterSensor):
    """Knows the run's input, so that a cluster that it starts is near that, and prefetches no more."""
