"""The operator that runs any Ray job."""

import shlex
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from airflow.sdk import BaseOperator, BaseOperatorLink, Context, conf

from corpusmill.airflow import in_process
from corpusmill.airflow.callbacks import release_cluster, stop_own_job
from corpusmill.airflow.failures import raise_if_failed, without_retry_for_user_errors
from corpusmill.airflow.links import RayDashboardLink
from corpusmill.airflow.notes import key_of, leave_note
from corpusmill.airflow.run_cluster import RunCluster, cluster_settings, task_key, user_key
from corpusmill.airflow.triggers.cluster import RayClusterTrigger
from corpusmill.airflow.triggers.job import RayJobTrigger
from corpusmill.airflow.triggers.polling import Event, PollingTrigger
from corpusmill.clusters.base import Cluster
from corpusmill.clusters.names import stable_name

_STATE_KEY = "ray_job"


class RayJobOperator(BaseOperator):
    """Runs a Ray job, copies its log into the task's, and returns its submission id.

    A retry attaches to the earlier try's job if that is running, accepts it if it succeeded, and replaces it if it
    failed. The job is stopped when the task is killed or passes its ``execution_timeout``, deferred or not.

    :param entrypoint: a shell command, or a list of words that no shell will interpret. Templated.
    :param cluster: a recipe's ``cluster`` section. If the cluster is not there, it is started for this job.
    :param ray_conn_id: a running cluster's connection, in place of ``cluster``. The default is ``ray_default``.
    :param runtime_env: Ray's runtime environment. Templated. Local folders are not uploaded.
    :param job_options: further fields of Ray's request, such as ``entrypoint_num_gpus``. Templated.
    :param wait_for_completion: if false, the task ends once the job is submitted.
    :param poll_interval: the longest pause between polls, in seconds.
    :param deferrable: whether to free the worker's slot while waiting.
    """

    template_fields: Sequence[str] = ("entrypoint", "runtime_env", "job_options")
    operator_extra_links: Sequence[BaseOperatorLink] = (RayDashboardLink(),)
    ui_color = "#d6ecfa"

    def __init__(
        self,
        *,
        entrypoint: str | Sequence[str],
        cluster: Mapping[str, Any] | None = None,
        ray_conn_id: str | None = None,
        runtime_env: Mapping[str, Any] | None = None,
        job_options: Mapping[str, Any] | None = None,
        wait_for_completion: bool = True,
        poll_interval: float = 10,
        deferrable: bool = conf.getboolean("operators", "default_deferrable", fallback=False),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.entrypoint = entrypoint
        self.cluster = cluster_settings(cluster, ray_conn_id)
        self.runtime_env = runtime_env
        self.job_options = job_options
        self.wait_for_completion = wait_for_completion
        self.poll_interval = poll_interval
        self.deferrable = deferrable
        self.on_failure_callback = [stop_own_job, *self.on_failure_callback]
        self._abandon: Callable[[], None] | None = None
        self._killed = False

    def _submission(self, context: Context, cluster: Cluster) -> tuple[str, Mapping[str, bytes]]:
        """The command, and the files that it names."""
        return self.entrypoint if isinstance(self.entrypoint, str) else shlex.join(map(str, self.entrypoint)), {}

    def _inputs(self, context: Context) -> Sequence[str]:
        return ()

    def _outcome(self, context: Context, cluster: Cluster, event: Event) -> Any:
        raise_if_failed(event)
        return event["job_id"]

    def _open(self, context: Context) -> Cluster:
        return RunCluster.of(self.cluster, context).open()

    def _trigger_arguments(self, context: Context, seconds: float | None) -> dict[str, Any]:
        return {
            "cluster": asdict(RunCluster.of(self.cluster, context)),
            "user": user_key(context),
            "poll_interval": self.poll_interval,
            "deadline": None if seconds is None else time.time() + seconds,
        }

    def _wait(self, context: Context, trigger: PollingTrigger, then: Callable[[Context, Event], Any]) -> Any:
        self._abandon = trigger.abandon
        if self.deferrable:
            self.defer(trigger=trigger, method_name=then.__name__)
        return then(context, trigger.within(context["ti"]).wait())

    @without_retry_for_user_errors
    def execute(self, context: Context) -> Any:
        self._abandon = lambda: release_cluster(context)
        cluster = RunCluster.of(self.cluster, context).acquire(user_key(context), context, self._inputs(context))
        cluster.release(user_key(context, tries_ago=1))
        if cluster.waiting_for() is None:
            return self._submit(context, {})
        trigger = RayClusterTrigger(**self._trigger_arguments(context, cluster.startup_timeout))
        return self._wait(context, trigger, self._submit)

    def _adopt(self, context: Context, cluster: Cluster, request: str) -> str | None:
        """The id of an earlier try's job, if that will do."""
        earlier = context["task_state_store"].get(_STATE_KEY)
        if not isinstance(earlier, dict):
            return None
        status = cluster.jobs().status(str(earlier["job_id"]))
        if earlier["request"] != request:
            cluster.jobs().stop(status.id)  # The task was changed since.
        elif status.succeeded or not status.ended:
            self.log.info("Attaching to the Ray job %s of attempt %s (%s)", status.id, earlier["try"], status.state)
            return status.id
        return None

    @without_retry_for_user_errors
    def _submit(self, context: Context, event: Event) -> Any:
        raise_if_failed(event)
        cluster = self._open(context)
        command, files = self._submission(context, cluster)
        options = {**(self.job_options or {}), **({"runtime_env": self.runtime_env} if self.runtime_env else {})}
        request = stable_name("", command, options)

        adopted = self._adopt(context, cluster, request)
        job_id = adopted or stable_name(self.task_id, uuid.uuid4().hex)
        # Stored before the job is submitted, so that no crash can leave a job that the next try does not know of.
        context["task_state_store"].set(
            _STATE_KEY, {"job_id": job_id, "request": request, "try": context["ti"].try_number}
        )
        seconds = self.execution_timeout.total_seconds() if self.execution_timeout else None
        trigger = RayJobTrigger(job_id=job_id, adopted=bool(adopted), **self._trigger_arguments(context, seconds))
        self._abandon = trigger.abandon
        if not adopted:
            metadata = {**options.pop("metadata", {}), **cluster.job_metadata, "airflow_task": task_key(context)}
            options = cluster.jobs().with_files(files, options)
            with in_process.starting_work:
                cluster.jobs().submit(job_id, command, metadata=metadata, **options)
            self.log.info("Submitted the Ray job %s to %s", job_id, cluster.jobs().address)
            leave_note(key_of(context["ti"]), doing="Waiting for Ray to start the job")
        RayDashboardLink().remember(context["ti"], f"{cluster.dashboard()}/#/jobs/{job_id}")
        if not self.wait_for_completion:
            context["task_state_store"].delete(_STATE_KEY)
            return job_id
        return self._wait(context, trigger, self._complete)

    @without_retry_for_user_errors
    def _complete(self, context: Context, event: Event) -> Any:
        if "state" not in event:
            raise_if_failed(event)  # The job's fate is unknown, so it is left for a retry to attach to.
        if event["adopted"] and event["state"] == "STOPPED" and not self._killed:
            self.log.info("The job was being stopped for the earlier attempt when this attempt attached to it")
            return self._submit(context, {})
        cluster = self._open(context)
        try:
            outcome = self._outcome(context, cluster, event)
        finally:
            cluster.release(user_key(context))
        context["task_state_store"].delete(_STATE_KEY)  # Clearing a task that succeeded means "run it again".
        return outcome

    def on_kill(self) -> None:
        self._killed = True
        if self._abandon:
            self._abandon()
