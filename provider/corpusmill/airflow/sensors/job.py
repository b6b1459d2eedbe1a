"""The sensor for a job."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import Context

from corpusmill.airflow.sensors.polling import ClusterPollingSensor
from corpusmill.airflow.triggers.job import RayJobTrigger
from corpusmill.airflow.triggers.polling import PollingTrigger


class RayJobSensor(ClusterPollingSensor):
    """Waits until a Ray job has succeeded, and fails if it ends otherwise. It never stops the job.

    :param submission_id: the job's id. Templated.
    :param cluster: a recipe's ``cluster`` section.
    :param ray_conn_id: a running cluster's connection, in place of ``cluster``.
    :param deferrable: whether to free the worker's slot while waiting.
    """

    template_fields: Sequence[str] = ("submission_id",)

    def __init__(self, *, submission_id: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.submission_id = submission_id

    def _begin(self, context: Context) -> PollingTrigger:
        return RayJobTrigger(job_id=self.submission_id, **self._trigger_arguments(context))
