"""The task that keeps the runs of an incremental recipe in the order of their dates."""

from typing import Any

from airflow.sdk import BaseOperator, Context

from corpusmill.airflow.failures import raise_if_failed
from corpusmill.airflow.triggers.date_order import RunEndedTrigger
from corpusmill.airflow.triggers.polling import Event


class EarlierDatesOperator(BaseOperator):
    """Waits while a run of an earlier date is running. A backfill starts many at once, whatever the DAG's own limit.

    A queued run is not waited for, since it may be waiting for this run's place.
    """

    def __init__(self, *, deferrable: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.deferrable = deferrable

    def execute(self, context: Context, event: Event | None = None) -> None:
        raise_if_failed(event or {})
        while earlier := context["ti"].get_previous_dagrun(state="running"):
            trigger = RunEndedTrigger(dag_id=self.dag_id, run_id=earlier.run_id, poll_interval=30, deadline=None)
            if self.deferrable:
                self.defer(trigger=trigger, method_name="execute")
            raise_if_failed(trigger.within(context["ti"]).wait())
