"""The operator that runs a container stage in a pod. Importing it takes seconds, so only a recipe with one does."""

import inspect
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import Context

from corpusmill.airflow.failures import raise_if_failed, without_retry_for_user_errors
from corpusmill.airflow.links import ReportLink
from corpusmill.airflow.operators.stage import StageTask
from corpusmill.airflow.pod_stages import BEFORE_PODS
from corpusmill.airflow.run_cluster import RunCluster, task_key, user_key
from corpusmill.airflow.run_recipe import recipe_of
from corpusmill.airflow.triggers.polling import Event
from corpusmill.airflow.triggers.stage_pod import StagePodTrigger
from corpusmill.clusters.kinds import on_kubernetes
from corpusmill.clusters.kubernetes.annotations import annotations_of
from corpusmill.clusters.kubernetes.api import PODS, Kubernetes, Object, is_ending
from corpusmill.clusters.kubernetes.cluster import KubeRayCluster
from corpusmill.clusters.kubernetes.pod_template import overlay
from corpusmill.clusters.kubernetes.stage_pod import COMMAND, STORE, stage_pod
from corpusmill.clusters.kubernetes.stage_pod_status import endings, has_ended, has_succeeded
from corpusmill.clusters.names import stable_name
from corpusmill.engine.protocol import Progress, error_of, last_result, result_line
from corpusmill.errors import ClusterError, CorpusmillError, UserError
from corpusmill.recipe.loading import parse_recipe
from corpusmill.runtime.declaration import POD_PREFIX

_WORK = "corpusmill/work"
_LOG_LINES = 50
# All are given outright, or the `default_args` of a DAG's own pods would change ours.
_POD_ARGUMENTS: dict[str, Any] = {
    name: parameter.default
    for name, parameter in inspect.signature(KubernetesPodOperator.__init__).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
} | {"base_container_name": STORE, "random_name_suffix": False, "poll_interval": 10}


def _delete_own_pod(context: Context) -> None:
    """After a task's last try."""
    getattr(context["task"], "trigger_for")(context).abandon()  # noqa: B009 (not on BaseOperator)


class ContainerOperator(StageTask, KubernetesPodOperator):
    """Runs one container stage over one part. A retry attaches to the earlier try's pod, unless that has failed."""

    template_fields: Sequence[str] = ("part",)
    operator_extra_links = (ReportLink(),)

    def __init__(self, *, cluster: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**_POD_ARGUMENTS | kwargs)
        self.cluster = cluster
        self.container = self.stage.removeprefix(POD_PREFIX)
        self.on_failure_callback = [_delete_own_pod, *self.on_failure_callback]
        self._trigger: StagePodTrigger | None = None

    def _home(self, context: Context) -> KubeRayCluster:
        return on_kubernetes(RunCluster.of(self.cluster, context).open())

    def _pod_name(self, context: Context) -> str:
        """The same for every try, so that two pods never do one task's work."""
        return stable_name(self.container, RunCluster.of(self.cluster, context).name, task_key(context))

    def trigger_for(self, context: Context) -> StagePodTrigger:
        return StagePodTrigger(
            pod=self._pod_name(context),
            user=user_key(context),
            cluster=asdict(RunCluster.of(self.cluster, context)),
            poll_interval=self.poll_interval,
            deadline=time.time() + self.execution_timeout.total_seconds() if self.execution_timeout else None,
        )

    def _has_work(self, context: Context) -> bool:
        annotated = self._result_of(BEFORE_PODS, context, context["ti"].map_index)
        # A task that was cleared may have other settings than `annotate` saw.
        pending = annotated.get("pending", {}).get(self.container) if context["ti"].try_number == 1 else None
        return annotated.get("documents") != 0 and pending != 0

    @without_retry_for_user_errors
    def execute(self, context: Context) -> None:
        self.log.info("%s", Progress(self.stage).line())
        if not self._has_work(context):
            return self._succeed(context, {"reused": True})
        self._trigger = self.trigger_for(context)
        cluster = RunCluster.of(self.cluster, context).acquire(user_key(context), context, self._inputs(context))
        cluster.release(user_key(context, tries_ago=1))
        home = on_kubernetes(cluster)
        settings = parse_recipe(recipe_of(self.recipe, context)).containers[self.container]
        request = self._request(context, cluster.name).for_a_pod()
        pod = stage_pod(home.keep_alive(), home.settings, self.container, settings, request)
        self.pod_template_dict, self.annotations = pod, {_WORK: stable_name("", pod)}
        self.name, self.namespace = self._pod_name(context), home.api.namespace
        self.kubernetes_conn_id = home.settings.conn_id
        return self.execute_async(context)

    def get_or_create_pod(self, pod_request_obj: Any, context: Context) -> Any:
        """Not by the provider's client, which logs the whole pod, variables and all, when that is refused."""
        api, name = self._home(context).api, self._pod_name(context)
        found = api.get(PODS, name)
        if found and self._will_do(found):
            self.log.info("Attaching to the pod %s of an earlier attempt", name)
            return pod_request_obj
        if found:
            api.delete(PODS, name, propagation="Background")
            api.wait_until_gone(PODS, name)
        # The provider's model leaves out keys that it does not know, which the API server is to refuse.
        built = self.client.api_client.sanitize_for_serialization(pod_request_obj)
        self._create(self._home(context), overlay(self.pod_template_dict, built))
        self.log.info("Created the pod %s in the namespace %s", name, api.namespace)
        return pod_request_obj

    def _create(self, home: KubeRayCluster, pod: Object) -> None:
        """A quota has room again when other tasks' pods have ended."""
        deadline = time.monotonic() + home.settings.queue_timeout
        while True:
            try:
                home.api.create(PODS, pod)
                return
            except UserError as error:
                if "exceeded quota" not in str(error) or time.monotonic() > deadline:
                    raise self._failure(error) from None
                self.log.info("The pod is queued. %s", error)
            home.keep_alive()
            time.sleep(self.poll_interval)

    def _will_do(self, pod: Object) -> bool:
        is_sound = not is_ending(pod) and (has_succeeded(pod) or not has_ended(pod))
        return is_sound and annotations_of(pod).get(_WORK) == self.annotations[_WORK]

    def invoke_defer_method(self, last_log_time: Any = None, context: Context | None = None) -> None:
        assert context and self._trigger
        if self.deferrable:
            self.defer(trigger=self._trigger, method_name=self._complete.__name__)
        self._complete(context, self._trigger.within(context["ti"]).wait())

    def _failure(self, error: CorpusmillError) -> CorpusmillError:
        named = f"The container {self.container} failed"
        return error if named in str(error) else type(error)(f"{named}. {error}")

    def _command_failure(self, ending: Object) -> ClusterError:
        """What it printed may be documents' text, so that reaches no log unless the recipe makes it the message."""
        words = f"Its command ended with code {ending['exitCode']} ({ending.get('reason')})."
        if not ending.get("message"):
            return ClusterError(f"{words} To see what it printed, set terminationMessagePolicy: FallbackToLogsOnError.")
        self.log.info("The command's termination message: %s", ending["message"])
        return ClusterError(f"{words} The task's log has its termination message.")

    def _outcome(self, api: Kubernetes, name: str) -> dict[str, Any]:
        if (pod := api.get(PODS, name)) is None:
            raise ClusterError(f"Its pod {name} was deleted")
        if has_succeeded(pod):  # Even if its node cannot give us the log with the counts.
            return last_result(api.log(name, STORE, _LOG_LINES)) or {}
        failed = next(((step, ending) for step, ending in endings(pod).items() if ending["exitCode"]), None)
        # The containers of an evicted pod end too, through no fault of theirs.
        if pod["status"].get("reason") or not failed:
            raise ClusterError(f"Its pod was ended. {pod['status'].get('reason')}: {pod['status'].get('message')}")
        step, ending = failed
        if step == COMMAND:
            raise self._command_failure(ending)
        log = api.log(name, step, _LOG_LINES)
        if "error" in (result := last_result(log) or {}):
            raise error_of(result)
        self.log.info("The last lines of the container %s:\n%s", step, log or ending.get("message", ""))
        raise ClusterError(
            f"The step {step} of its pod ended with code {ending['exitCode']} ({ending.get('reason')}). "
            "The task's log has its last lines."
        )

    @without_retry_for_user_errors
    def _complete(self, context: Context, event: Event) -> None:
        try:
            raise_if_failed(event)  # The pod may be running, and is then left for a retry to attach to.
            try:
                result = self._outcome(self._home(context).api, event["pod"])
            finally:
                self.trigger_for(context).abandon()
        except CorpusmillError as error:
            raise self._failure(error) from None
        self._succeed(context, result)

    def _succeed(self, context: Context, result: dict[str, Any]) -> None:
        # The parts of a stage are summed up, so each needs the same counts.
        result = {"documents": 0, "reused": False, **result, "stage": self.stage}
        self.log.info("%s", result_line(self.stage, result))
        self._record(context, result)

    def on_kill(self) -> None:
        if self._trigger:
            self._trigger.abandon()
