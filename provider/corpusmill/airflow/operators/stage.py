"""The operator that runs one stage of a recipe."""

from collections.abc import Mapping, Sequence
from typing import Any

from airflow.sdk import Asset, Context

from corpusmill.airflow import in_process
from corpusmill.airflow.failures import raise_if_failed, without_retry_for_user_errors
from corpusmill.airflow.links import RayDashboardLink, ReportLink
from corpusmill.airflow.metrics import export_volume
from corpusmill.airflow.notes import key_of, leave_note
from corpusmill.airflow.operators.cluster import CreateRayClusterOperator
from corpusmill.airflow.operators.job import RayJobOperator
from corpusmill.airflow.run_cluster import is_tested_alone
from corpusmill.airflow.run_recipe import RecipeTask, date_of, recipe_of
from corpusmill.airflow.triggers.polling import Event
from corpusmill.clusters.base import Cluster
from corpusmill.clusters.names import stable_name
from corpusmill.engine.protocol import Request, error_of, last_result, packed_tab
from corpusmill.errors import ClusterError
from corpusmill.recipe.cluster_kinds import parse_cluster
from corpusmill.recipe.loading import parse_recipe
from corpusmill.stages.graph import stages_of

RESULT_KEY = "result"


class CreateRecipeClusterOperator(RecipeTask, CreateRayClusterOperator):
    """Knows the run's input. A mistake in a recipe from the run's params so shows before there is a cluster."""


class StageTask(RecipeTask):
    """What a stage's Ray job and a container stage's pod share. It has to come first among a task's bases."""

    # The recipe is deliberately no template: a path that holds braces stays a path.
    template_fields: Sequence[str] = ("part",)
    cluster: dict[str, Any]

    def __init__(self, *, stage: str, prefix: str, has_pods: bool, part: Any = None, **kwargs: Any) -> None:
        """`prefix` is that of the group's task ids."""
        super().__init__(**kwargs)
        self.stage = stage
        self.prefix = prefix
        self.has_pods = has_pods
        self.part = part

    def _result_of(self, stage: str, context: Context, map_index: int | None = -1) -> dict[str, Any]:
        if stage == self.stage or is_tested_alone():
            return {}
        return context["ti"].xcom_pull(self.prefix + stage, key=RESULT_KEY, map_indexes=map_index) or {}

    def _request(self, context: Context, cluster: str) -> Request:
        return Request(
            [self.stage],
            # Groups that share a cluster must not share their events and leases.
            stable_name(self.dag_id, cluster, self.prefix) if self.prefix else cluster,
            recipe_of(self.recipe, context),
            self._result_of("plan", context).get("plan"),
            self.part,
            date_of(context),
            has_pods=self.has_pods,
            has_gpus=parse_cluster(self.cluster).has_gpus,
        )

    def _record(self, context: Context, result: dict[str, Any], tab: str | None = None) -> None:
        export_volume(context, self.stage, result.get("volume", {}))
        context["ti"].xcom_push(RESULT_KEY, result)
        counts = {name: value for name, value in result.items() if isinstance(value, int)}
        leave_note(key_of(context["ti"]), result=counts, tab=tab)


class StageOperator(StageTask, RayJobOperator):
    """Pushes the stage's result under `RESULT_KEY`. Returns its parts if others are mapped over it, else the result."""

    operator_extra_links = (RayDashboardLink(), ReportLink())

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(entrypoint="", **kwargs)

    @without_retry_for_user_errors
    def execute(self, context: Context) -> Any:
        # A DAG whose recipe is a function has every stage. To skip one would skip all that follow it.
        if self.stage not in (stage.name for stage in stages_of(parse_recipe(recipe_of(self.recipe, context)))):
            self.log.info("This run's recipe does not ask for %s", self.stage)
            return leave_note(key_of(context["ti"]), unwanted=True)
        return super().execute(context)

    def _submission(self, context: Context, cluster: Cluster) -> tuple[str, Mapping[str, bytes]]:
        planned = self._result_of("plan", context)
        # By every stage, since one that is cleared after the teardown starts on a new, small cluster.
        if planned and (size := cluster.grow(planned.get("input_bytes", 0))):
            self.log.info("%s", size)
        request = self._request(context, cluster.name)
        if cluster.name in in_process.clusters:
            in_process.last_requests[cluster.name] = request
        return request.submission(cluster.python)

    def _announce(self, context: Context, result: dict[str, Any]) -> None:
        extra = {key: result[key] for key in ("dataset", "documents", "tokens", "date", "new")}
        alias = self.outlets[0]
        context["outlet_events"][alias].add(Asset(recipe_of(self.recipe, context)["output"]), extra=extra)

    def _outcome(self, context: Context, cluster: Cluster, event: Event) -> Any:
        log = cluster.jobs().log(event["job_id"])
        result = last_result(log)
        if result and "error" in result:
            raise error_of(result)
        raise_if_failed(event)
        if result is None:
            raise ClusterError("The job left no result. Does the cluster run the same version of corpusmill?")
        parts = result.pop("parts", None)
        self._record(context, result, packed_tab(log))
        if "dataset" in result:
            self._announce(context, result)
        return result if parts is None else parts
