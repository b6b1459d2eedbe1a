"""Operators that create and delete the Ray cluster of a DAG run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from airflow.sdk import BaseOperator, Context

from corpusmill.airflow.callbacks import delete_cluster_on_failure
from corpusmill.airflow.failures import without_retry_for_user_errors
from corpusmill.airflow.run_cluster import RunCluster, cluster_settings
from corpusmill.errors import CorpusmillError

_ENDED = ("success", "failed", "skipped", "upstream_failed", "removed")
_GOING = ("running", "deferred")
_IDENTITY = ("kind", "name", "conn_id", "address", "namespace", "pool")

T = TypeVar("T", "CreateRayClusterOperator", "DeleteRayClusterOperator")


def _is_on(task: Any, cluster: Mapping[str, Any]) -> bool:
    own = getattr(task, "partial_kwargs", {}).get("cluster") or getattr(task, "cluster", None)
    return isinstance(own, dict) and all(own.get(key) == cluster.get(key) for key in _IDENTITY)


def _others(kind: type[T], task: "CreateRayClusterOperator | DeleteRayClusterOperator") -> list[T]:
    """The DAG's other tasks of that kind for the same cluster, but for those that have to wait for this one."""
    later = {task.task_id, *task.get_flat_relative_ids(upstream=False)}
    tasks = (other for other in task.dag.tasks if other.task_id not in later)
    return [other for other in tasks if isinstance(other, kind) and _is_on(other, task.cluster)]


def _user(set_up: BaseOperator) -> str:
    return f"set-up {set_up.task_id}"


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
            cluster.acquire(_user(self), context, self._inputs(context))
        except Exception:
            # No teardown task follows a failed set-up. If this fails too, the first failure is the one to report.
            with suppress(CorpusmillError):
                if _others(CreateRayClusterOperator, self):
                    cluster.open().release(_user(self))
                else:
                    cluster.delete()
            raise
        return cluster.name


class DeleteRayClusterOperator(BaseOperator):
    """Deletes the run's cluster if it is there. On an ``existing`` cluster it only stops the run's jobs.

    Where the DAG sets that cluster up several times, each teardown gives up the claim of the set-ups directly upstream
    of it, and the cluster goes when no set-up or job has one left.

    :param cluster: the settings that the cluster was created with.
    """

    def __init__(self, *, cluster: Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cluster = cluster_settings(cluster)

    def _states(self, context: Context, tasks: Sequence[Any]) -> list[str | None]:
        ids, run_id = [task.task_id for task in tasks if task.task_id != self.task_id], context["run_id"]
        states = context["ti"].get_task_states(self.dag_id, task_ids=ids, run_ids=[run_id]) if ids else {}
        return list(states.get(run_id, {}).values())

    def _is_the_last(self, context: Context) -> bool:
        """A task that was cleared after its own group's teardown may still be using the cluster."""
        teardowns = self._states(context, _others(DeleteRayClusterOperator, self))
        users = self._states(context, [task for task in self.dag.tasks if _is_on(task, self.cluster)])
        return bool(teardowns) and all(state in _ENDED for state in teardowns) and not set(users) & set(_GOING)

    @without_retry_for_user_errors
    def execute(self, context: Context) -> None:
        cluster, set_ups = RunCluster.of(self.cluster, context), _others(CreateRayClusterOperator, self)
        own = [task for task in set_ups if task.task_id in self.upstream_task_ids]
        # The last one also ends a job that nobody waited for.
        if 0 < len(own) < len(set_ups) and not self._is_the_last(context):
            for task in own:
                cluster.open().release(_user(task))
        else:
            cluster.delete()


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
