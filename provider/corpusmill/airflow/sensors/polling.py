"""What all sensors share: poking and deferring run the same trigger's check."""

import time
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from airflow.sdk import BaseSensorOperator, Context, conf
from airflow.sdk.exceptions import AirflowException, AirflowSensorTimeout

from corpusmill.airflow.failures import raise_if_failed, without_retry_for_user_errors
from corpusmill.airflow.run_cluster import RunCluster, cluster_settings
from corpusmill.airflow.triggers.polling import Event, PollingTrigger
from corpusmill.errors import ClusterError


class PollingSensor(BaseSensorOperator):
    def __init__(
        self,
        *,
        deferrable: bool = conf.getboolean("operators", "default_deferrable", fallback=False),
        poke_interval: float = 5,
        **kwargs: Any,
    ) -> None:
        super().__init__(poke_interval=poke_interval, **kwargs)
        self.deferrable = deferrable
        self._trigger: PollingTrigger | None = None

    @abstractmethod
    def _begin(self, context: Context) -> PollingTrigger: ...

    def _end(self, context: Context, event: Event) -> None:
        pass

    def _timing(self, limit: float | None = None) -> dict[str, Any]:
        return {"poll_interval": self.poke_interval, "deadline": time.time() + min(self.timeout, limit or self.timeout)}

    @without_retry_for_user_errors
    def poke(self, context: Context) -> bool:
        self._trigger = self._trigger or self._begin(context).within(context["ti"])
        event = self._trigger.step()
        if event is not None:
            self._complete(context, event)
        return event is not None

    @without_retry_for_user_errors
    def execute(self, context: Context) -> Any:
        if not self.deferrable:
            return super().execute(context)
        return self.defer(trigger=self._begin(context), method_name=self._complete.__name__)

    @without_retry_for_user_errors
    def _complete(self, context: Context, event: Event) -> None:
        self._end(context, event)
        # Airflow's `soft_fail` and `never_fail` know only its own exceptions.
        if event.get("timed_out"):
            raise AirflowSensorTimeout(event["error"])
        try:
            raise_if_failed(event)
        except ClusterError as error:
            raise AirflowException(str(error)) from None

    def on_kill(self) -> None:
        if self._trigger:
            self._trigger.abandon()


class ClusterPollingSensor(PollingSensor):
    def __init__(
        self, *, cluster: Mapping[str, Any] | None = None, ray_conn_id: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.cluster = cluster_settings(cluster, ray_conn_id)

    def _trigger_arguments(self, context: Context, limit: float | None = None) -> dict[str, Any]:
        return {"cluster": asdict(RunCluster.of(self.cluster, context)), **self._timing(limit)}
