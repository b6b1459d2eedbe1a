"""The operator that only chooses a cluster, for work that is not a Ray job of ours."""

from collections.abc import Mapping
from typing import Any

from airflow.sdk import BaseOperator, Context

from corpusmill.airflow.failures import without_retry_for_user_errors
from corpusmill.airflow.pools import listed_pools, members_of
from corpusmill.airflow.run_cluster import cluster_settings
from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.pool.policy import in_words
from corpusmill.errors import UserError
from corpusmill.recipe.pool import PoolSettings


class ChooseClusterOperator(BaseOperator):
    """Logs how each cluster in a pool ranks, and creates nothing.

    It returns the best one's ``name``, ``conn_id``, ``scheduler``, ``namespace`` and ``queue``.

    :param cluster: a ``cluster`` section of the kind ``pool``.
    """

    def __init__(self, *, cluster: Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(**{"multiple_outputs": True, **kwargs})
        self.cluster = cluster_settings(cluster)
        if self.cluster["kind"] != "pool":
            raise UserError(f"There is nothing to choose: the cluster's kind is {self.cluster['kind']}, not pool")

    @without_retry_for_user_errors
    def execute(self, context: Context) -> dict[str, Any]:
        settings = PoolSettings.model_validate(self.cluster)
        ranked = members_of("choice", settings, Owner()).choose(settings.data)
        for line in in_words(ranked):
            self.log.info("%s", line)
        chosen = settings.at(listed_pools()[settings.pool][ranked[0].name])
        return {
            "name": ranked[0].name,
            **{key: getattr(chosen, key) for key in ("conn_id", "scheduler", "namespace", "queue")},
        }
