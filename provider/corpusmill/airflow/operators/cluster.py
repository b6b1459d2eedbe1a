"""Operators that create and delete the Ray cluster of a DAG run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from airflow.sdk import BaseOperator, Context

from corpusmill.airflow.callbacks import delete_cluster_on_failure
from corpusmill.airflow.failures import without_retry_for_user_errors
from corpusmill.airflow.run_cluster import RunCluster, cluster_settings
from corpusmill.errors import CorpusmillError


class CreateRayClusterOperator(BaseOperator):
    """Starts the run's cluster, without waiting for it, and has the DAG delete it if the run fails.

    :param cluster: a recipe's ``cluster`` section. Tasks of one run with the same ``name`` in it share a cluster.
    """

    def __init__(self, *, cluster: Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cluster = cluster_settings(cluster)
        if self.has_dag() and not kwargs.get("_airflow_from_mapped"):
            delete_cluster_on_failure(self.dag, self.cluster)

    def _inputs(self, context: Context) -> Sequence[str]:
        return ()

    @without_retry_for_user_errors
    def execute(self, context: Context) -> str:
        cluster = RunCluster.of(self.cluster, context)
        try:
            cluster.acquire("set-up", context, self._inputs(context))
        except Exception:
            # No teardown task follows a failed set-up. If this fails too, the first failure is the one to report.
            with suppress(CorpusmillError):
                cluster.delete()
            raise
        return cluster.name


class DeleteRayClusterOperator(BaseOperator):
    """Deletes the run's cluster if it is there. On an ``existing`` cluster it only stops the run's jobs.

    :param cluster: the settings that the cluster was created with.
    """

    def __init__(self, *, cluster: Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cluster = cluster_settings(cluster)

    @without_retry_for_user_errors
    def execute(self, context: Context) -> None:
        RunCluster.of(self.cluster, context).delete()


class GrowRayClusterOperator(BaseOperator):
    """Grows the run's cluster, if it has a group with ``replicas: auto``, to the size for an input. It does not wait.

    :param cluster: the settings that the cluster was created with.
    :param input_bytes: templated.
    """

    template_fields: Sequence[str] = ("input_bytes",)

    def __init__(self, *, cluster: Mapping[str, Any], input_bytes: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cluster = cluster_settings(cluster)
        self.input_bytes = input_bytes

    @without_retry_for_user_errors
    def execute(self, context: Context) -> None:
        size = RunCluster.of(self.cluster, context).open().grow(int(self.input_bytes))
        self.log.info("%s", size or "The cluster has no group with replicas: auto")
