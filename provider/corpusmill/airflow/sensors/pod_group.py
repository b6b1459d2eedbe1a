"""The sensor for a Volcano PodGroup."""

from airflow.sdk import Context

from corpusmill.airflow.operators.pod_group import PodGroupTask
from corpusmill.airflow.sensors.polling import PollingSensor
from corpusmill.airflow.triggers.pod_group import PodGroupTrigger
from corpusmill.airflow.triggers.polling import PollingTrigger
from corpusmill.clusters.kubernetes.volcano import pod_group_name


class PodGroupSensor(PodGroupTask, PollingSensor):
    """Waits until Volcano has placed a RayCluster's gang, and logs why it has not. Fails if its queue never can.

    :param ray_cluster: the RayCluster's name. Templated.
    :param namespace: by default the connection's. Templated.
    :param kubernetes_conn_id: by default ``kubernetes_default``.
    :param deferrable: whether to free the worker's slot while waiting.
    """

    def _begin(self, context: Context) -> PollingTrigger:
        name = pod_group_name(self.ray_cluster)
        return PodGroupTrigger(name=name, namespace=self.namespace, conn_id=self.kubernetes_conn_id, **self._timing())
