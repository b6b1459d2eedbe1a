"""Operators for the Volcano PodGroup of any RayCluster. A `kuberay` cluster of ours gets its PodGroup without them."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context

from corpusmill.airflow.failures import without_retry_for_user_errors
from corpusmill.airflow.hooks.kubernetes import kubernetes_for
from corpusmill.clusters.kubernetes.api import POD_GROUPS, RAY_CLUSTERS
from corpusmill.clusters.kubernetes.volcano import Volcano, pod_group_name
from corpusmill.errors import UserError


class PodGroupTask(BaseOperator):
    """How the operators and the sensor are told which PodGroup is meant."""

    template_fields: Sequence[str] = ("ray_cluster", "namespace")

    def __init__(
        self, *, ray_cluster: str, namespace: str | None = None, kubernetes_conn_id: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.ray_cluster = ray_cluster
        self.namespace = namespace
        self.kubernetes_conn_id = kubernetes_conn_id


class CreatePodGroupOperator(PodGroupTask):
    """Gang-schedules a RayCluster that was created with ``suspend: true``, resumes it, and returns the PodGroup's name.

    The PodGroup is sized from the cluster and owned by it. If the cluster has its PodGroup already, nothing changes.

    :param ray_cluster: the RayCluster's name. Templated.
    :param namespace: by default the connection's. Templated.
    :param kubernetes_conn_id: by default ``kubernetes_default``.
    :param volcano_queue: by default the cluster's label ``volcano.sh/queue-name``, or else ``default``. Templated.
    :param priority_class: by default the cluster's label ``ray.io/priority-class-name``. Templated.
    """

    template_fields: Sequence[str] = (*PodGroupTask.template_fields, "volcano_queue", "priority_class")

    def __init__(self, *, volcano_queue: str | None = None, priority_class: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.volcano_queue = volcano_queue
        self.priority_class = priority_class

    @without_retry_for_user_errors
    def execute(self, context: Context) -> str:
        api, name = kubernetes_for(self.kubernetes_conn_id, self.namespace), self.ray_cluster
        volcano, cluster = Volcano(self.volcano_queue, self.priority_class), api.get(RAY_CLUSTERS, name)
        if cluster is None:
            raise UserError(f"There is no RayCluster {name} in the namespace {api.namespace}")
        if api.get(POD_GROUPS, pod_group_name(name)) is None:
            if not cluster["spec"].get("suspend"):
                raise UserError(f"The RayCluster {name} is already creating its pods. Create it with suspend: true.")
            cluster = volcano.enrol(cluster)
            volcano.check(api, cluster)
            changes = {"metadata": {"labels": cluster["metadata"]["labels"]}, "spec": cluster["spec"]}
            api.patch(RAY_CLUSTERS, name, changes)
        volcano.submit(api, cluster)
        return pod_group_name(name)


class DeletePodGroupOperator(PodGroupTask):
    """Deletes a RayCluster's PodGroup if it is there, as when the cluster is suspended. Deleting the cluster does too.

    :param ray_cluster: the RayCluster's name. Templated.
    :param namespace: by default the connection's. Templated.
    :param kubernetes_conn_id: by default ``kubernetes_default``.
    """

    @without_retry_for_user_errors
    def execute(self, context: Context) -> None:
        kubernetes_for(self.kubernetes_conn_id, self.namespace).delete(POD_GROUPS, pod_group_name(self.ray_cluster))
