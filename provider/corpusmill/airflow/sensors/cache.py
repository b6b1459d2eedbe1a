"""The sensors for a Fluid cache."""

import time

from airflow.sdk import Context

from corpusmill.airflow.operators.fluid import FluidTask
from corpusmill.airflow.sensors.polling import ClusterPollingSensor, PollingSensor
from corpusmill.airflow.triggers.cache import ClusterCacheTrigger, FluidCacheTrigger
from corpusmill.airflow.triggers.polling import PollingTrigger


class FluidCacheSensor(FluidTask, PollingSensor):
    """Waits until a Dataset is bound and its DataLoad has ended, well or not, and logs the share that is cached.

    :param name: that of the DataLoad, or of a Dataset without one. Templated.
    :param namespace: by default the connection's. Templated.
    :param kubernetes_conn_id: by default ``kubernetes_default``. Templated.
    :param deferrable: whether to free the worker's slot while waiting.
    """

    def _begin(self, context: Context) -> PollingTrigger:
        return FluidCacheTrigger(
            name=self.name, namespace=self.namespace, conn_id=self.kubernetes_conn_id, **self._timing()
        )


class ClusterCacheSensor(ClusterPollingSensor):
    """The same for the cache of the run's cluster, wherever a pool has put it."""

    def _begin(self, context: Context) -> PollingTrigger:
        until = time.time() + self.cluster["cache"]["fluid"]["prefetch_timeout"]
        return ClusterCacheTrigger(until=until, **self._trigger_arguments(context))
