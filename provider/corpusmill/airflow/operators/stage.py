"""The operator that runs one stage of a recipe."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import Asset, Context

from corpusmill.airflow.failures import raise_if_failed
from corpusmill.airflow.links import RayDashboardLink, ReportLink
from corpusmill.airflow.metrics import export_volume
from corpusmill.airflow.notes import key_of, leave_note
from corpusmill.airflow.operators.cluster import CreateRayClusterOperator
from corpusmill.airflow.operators.job import RayJobOperator
from corpusmill.airflow.run_cluster import is_tested_alone
from corpusmill.airflow.run_recipe import RecipeTask, date_of, recipe_of
from corpusmill.airflow.triggers.polling import Event
from corpusmill.clusters.base import Cluster
from corpusmill.engine.protocol import Request, error_of, last_result, packed_tab
from corpusmill.errors import ClusterError

RESULT_KEY = "result"


class CreateRecipeClusterOperator(RecipeTask, CreateRayClusterOperator):
    """Knows the run's input. A mistake in a recipe from the run's params so shows before there is a cluster."""


class StageOperator(RecipeTask, RayJobOperator):
    """Pushes the stage's result under `RESULT_KEY`. Returns its parts if others are mapped over it, else the result."""

    # The recipe is deliberately no template: a path that holds braces stays a path.
    template_fields: Sequence[str] = ("part",)
    operator_extra_links = (RayDashboardLink(), ReportLink())

    def __init__(
        self,
        *,
        stage: str,
        plan_task_id: str,
        part: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(entrypoint="", **kwargs)
        self.stage = stage
        self.plan_task_id = plan_task_id
        self.part = part

    def _command(self, context: Context, cluster: Cluster) -> str:
        follows_plan = self.stage != "plan" and not is_tested_alone()
        planned = follows_plan and context["ti"].xcom_pull(self.plan_task_id, key=RESULT_KEY, map_indexes=-1)
        plan = planned["plan"] if planned else None
        # By every stage, since one that is cleared after the teardown starts on a new, small cluster.
        if planned and (size := cluster.grow(planned.get("input_bytes", 0))):
            self.log.info("%s", size)
        recipe, date = recipe_of(self.recipe, context), date_of(context)
        return Request([self.stage], cluster.name, recipe, plan, self.part, date).command(cluster.python)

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
        export_volume(context, self.stage, result.get("volume", {}))
        parts = result.pop("parts", None)
        context["ti"].xcom_push(RESULT_KEY, result)
        counts = {name: value for name, value in result.items() if isinstance(value, int)}
        leave_note(key_of(context["ti"]), result=counts, tab=packed_tab(log))
        if "dataset" in result:
            self._announce(context, result)
        return result if parts is None else parts
