"""Waits until another run of the DAG is no longer running."""

from typing import Any

from corpusmill.airflow.triggers.polling import Event, PollingTrigger


class RunEndedTrigger(PollingTrigger):
    def __init__(self, *, dag_id: str, run_id: str, **kwargs: Any) -> None:
        super().__init__(dag_id=dag_id, run_id=run_id, **kwargs)
        self._dag_id, self._run_id = dag_id, run_id

    def check(self) -> Event | None:
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        if RuntimeTaskInstance.get_dr_count(self._dag_id, run_ids=[self._run_id], states=["running"]):
            self.say(f"Waiting for the run of an earlier date, {self._run_id}")
            return None
        return {"ended": True}

    def missed(self) -> str:
        return f"The run {self._run_id} did not end in time"
