"""The operator that removes abandoned KubeRay clusters."""

from functools import partial
from typing import Any

from airflow.sdk import BaseOperator, Context

from corpusmill.airflow.failures import without_retry_for_user_errors
from corpusmill.airflow.hooks.kubernetes import kubernetes_for
from corpusmill.airflow.pools import LedgerInVariables
from corpusmill.airflow.run_cluster import UNNAMED_DEPLOYMENT, deployment_name
from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.reaper import reap


class ReapRayClustersOperator(BaseOperator):
    """Deletes this deployment's RayClusters whose lease has lapsed and whose run is over, and returns their names.

    :param namespace: by default the connection's.
    :param kubernetes_conn_id: by default ``kubernetes_default``.
    """

    def __init__(self, *, namespace: str | None = None, kubernetes_conn_id: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.namespace = namespace
        self.kubernetes_conn_id = kubernetes_conn_id

    @without_retry_for_user_errors
    def execute(self, context: Context) -> list[str]:
        def is_live(owner: Owner) -> bool:
            count = partial(context["ti"].get_dr_count, owner.dag_id, run_ids=[owner.run_id])
            if count() == 0:
                # Unless this Airflow has a name of its own, the run may be another unnamed one's.
                return owner.deployment == UNNAMED_DEPLOYMENT
            # A paused DAG's run stays "running" for ever. Its next task starts a cluster again.
            return count(states=["queued", "running"]) > 0 and not context["ti"].get_dag(owner.dag_id).is_paused

        reaped = reap(kubernetes_for(self.kubernetes_conn_id, self.namespace), deployment_name(), is_live)
        for name in reaped:
            LedgerInVariables().write(name, None)
        self.log.info("Deleted: %s", ", ".join(reaped) or "nothing")
        return reaped
