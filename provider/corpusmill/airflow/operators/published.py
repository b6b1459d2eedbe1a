"""The task that keeps a run that did not publish from being a success."""

from collections.abc import Iterable
from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from corpusmill.airflow.operators.stage import RESULT_KEY
from corpusmill.airflow.run_cluster import is_tested_alone
from corpusmill.airflow.skips import Skips

_FAILED = ("failed", "upstream_failed")


class CheckPublishedOperator(BaseOperator):
    """Fails the run unless `publish` has published, the run's date has no input, or the DAG itself skipped the group.

    Marking a run as failed skips its waiting tasks and leaves its state open until its teardowns have run. Airflow
    then judges it by its last tasks, where a skip counts as a success. Only a teardown still runs, so this is one.
    """

    def __init__(self, *, publish: BaseOperator, own_task_ids: Iterable[str], **kwargs: Any) -> None:
        # It judges its own run alone. Runs from before this task existed would otherwise hold it up for ever.
        super().__init__(depends_on_past=False, wait_for_downstream=False, **kwargs)
        self._publish_id = publish.task_id
        self._own_ids = frozenset(own_task_ids)
        publish >> self.as_teardown(on_failure_fail_dagrun=True)

    def _states(self, context: Context, task_ids: Iterable[str]) -> set[str | None]:
        ids, run_id = list(task_ids), context["run_id"]
        states = context["ti"].get_task_states(self.dag_id, task_ids=ids, run_ids=[run_id]) if ids else {}
        return set(states.get(run_id, {}).values())

    def _has_published(self, context: Context) -> bool:
        """A task that was marked as a success has no result."""
        has_succeeded = self._states(context, [self._publish_id]) == {"success"}
        return has_succeeded and context["ti"].xcom_pull(self._publish_id, key=RESULT_KEY) is not None

    def _run_fails_anyway(self, context: Context) -> bool:
        """A second failed task would hide the first from the DAG's callbacks, which are told of the last one."""
        later = self.dag.get_task(self._publish_id).get_flat_relatives(upstream=False)
        last = [task.task_id for task in later if not task.downstream_task_ids and not task.is_teardown]
        return not self._states(context, last).isdisjoint(_FAILED)

    def execute(self, context: Context) -> None:
        if is_tested_alone() or self._has_published(context):
            return
        if Skips(context, self._own_ids).was_meant(self._publish_id):
            raise AirflowSkipException("The run's date has no input, or an earlier task has skipped the curation")
        if self._run_fails_anyway(context):
            raise AirflowSkipException("Nothing was published, and a failed task already fails the run")
        raise AirflowFailException(
            "Nothing was published: a task failed, or the run or one of its tasks was marked by hand. "
            "Clear the run to resume it."
        )
