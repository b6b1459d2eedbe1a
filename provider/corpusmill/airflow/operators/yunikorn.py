"""The operator that hands any RayCluster to YuniKorn. A cluster of ours gets there without it."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context

from corpusmill.airflow.failures import without_retry_for_user_errors
from corpusmill.airflow.hooks.kubernetes import kubernetes_for
from corpusmill.clusters.kubernetes.api import RAY_CLUSTERS
from corpusmill.clusters.kubernetes.yunikorn import APPLICATION, YuniKorn
from corpusmill.errors import UserError


class SubmitToYuniKornOperator(BaseOperator):
    """Makes a hard gang of a RayCluster that has ``suspend: true``, resumes it, and returns its application id.

    :param ray_cluster: the RayCluster's name. Templated.
    :param namespace: by default the connection's. Templated.
    :param kubernetes_conn_id: by default ``kubernetes_default``. Templated.
    :param yunikorn_queue: by default the cluster's label ``yunikorn.apache.org/queue``. Templated.
    """

    template_fields: Sequence[str] = ("ray_cluster", "namespace", "kubernetes_conn_id", "yunikorn_queue")

    def __init__(
        self,
        *,
        ray_cluster: str,
        namespace: str | None = None,
        kubernetes_conn_id: str | None = None,
        yunikorn_queue: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.ray_cluster = ray_cluster
        self.namespace = namespace
        self.kubernetes_conn_id = kubernetes_conn_id
        self.yunikorn_queue = yunikorn_queue

    @without_retry_for_user_errors
    def execute(self, context: Context) -> str:
        api, name = kubernetes_for(self.kubernetes_conn_id, self.namespace), self.ray_cluster
        while (cluster := api.get(RAY_CLUSTERS, name)) and cluster["spec"].get("suspend"):
            YuniKorn(self.yunikorn_queue).start(api, cluster)
        if cluster is None:
            raise UserError(f"There is no RayCluster {name} in the namespace {api.namespace}")
        if APPLICATION not in cluster["metadata"].get("labels", {}):
            raise UserError(f"The RayCluster {name} is already creating its pods. Create it with suspend: true.")
        return str(cluster["metadata"]["labels"][APPLICATION])
