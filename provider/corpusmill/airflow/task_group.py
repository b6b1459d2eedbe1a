"""From a recipe to the tasks of the stage graph."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import AssetAlias, TaskGroup, task_group
from airflow.sdk.definitions.xcom_arg import PlainXComArg

from corpusmill.airflow.operators.cluster import CreateRayClusterOperator, DeleteRayClusterOperator
from corpusmill.airflow.operators.date_order import EarlierDatesOperator
from corpusmill.airflow.operators.published import CheckPublishedOperator
from corpusmill.airflow.operators.stage import CreateRecipeClusterOperator, StageOperator
from corpusmill.airflow.pod_stages import is_pod, stages_in_airflow
from corpusmill.airflow.run_cluster import cluster_settings
from corpusmill.airflow.run_recipe import RecipeFromParams
from corpusmill.airflow.sensors.cache import ClusterCacheSensor
from corpusmill.airflow.sensors.cluster import RecipeClusterSensor
from corpusmill.recipe.cluster_kinds import parse_cluster
from corpusmill.recipe.loading import RecipeSource, load_recipe
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.declaration import Stage
from corpusmill.stages.graph import STAGES

# A stage resumes from its finished pieces, so a retry is cheap. A DAG's own default_args win over these.
_DEFAULT_ARGS = {"retries": 2, "retry_delay": timedelta(seconds=15)}
_PART_LABEL = "{{ task.part.label | default(task.part.index) }}"


class _Parts(PlainXComArg):
    """The parts that a stage returned. A task that is tested alone has no XCom, and gets its map index instead."""

    def resolve(self, context: Mapping[str, Any]) -> Any:
        return super().resolve(context) or [{"index": index} for index in range(context["ti"].map_index + 1)]


def resolve_recipe(recipe: RecipeSource | RecipeFromParams | Recipe, dag_file: str) -> Recipe | RecipeFromParams:
    """Airflow's working directory means nothing to a DAG's author, so relative paths start at the DAG's file."""
    return (
        recipe if isinstance(recipe, Recipe) or callable(recipe) else load_recipe(recipe, folder=Path(dag_file).parent)
    )


def _operator_for(stage: Stage) -> type[Any]:
    if not is_pod(stage):
        return StageOperator
    from corpusmill.airflow.operators.container import ContainerOperator

    return ContainerOperator


def add_curation_tasks(
    group: TaskGroup,
    recipe: Recipe | RecipeFromParams,
    cluster: Mapping[str, Any] | CreateRayClusterOperator | None,
    deferrable: bool,
) -> None:
    """To be called within the DAG's or the group's `with` block."""
    other_ids = set(group.dag.task_ids)
    fixed = recipe if isinstance(recipe, Recipe) else None
    if isinstance(cluster, CreateRayClusterOperator):
        theirs, settings = cluster, cluster.cluster
    else:
        theirs, settings = None, cluster_settings(cluster or (fixed.to_dict()["cluster"] if fixed else {}))
        settings["name"] = settings["name"] or group.group_id or ""
    stages = stages_in_airflow(fixed, parse_cluster(settings)) if fixed else STAGES
    given = {**group.dag.default_args, **group.default_args}
    common: dict[str, Any] = {
        "cluster": settings,
        **{key: value for key, value in _DEFAULT_ARGS.items() if key not in given},
    }

    retrying = {key: value for key, value in common.items() if key != "cluster"}
    given_recipe = recipe if callable(recipe) else recipe.to_dict()

    def arguments(stage: Stage) -> dict[str, Any]:
        return {
            "stage": stage.name,
            "recipe": given_recipe,
            "prefix": group.child_id("plan").removesuffix("plan"),
            "has_pods": any(map(is_pod, stages)),
            "deferrable": deferrable,
            "doc_md": stage.description,
            **({"map_index_template": _PART_LABEL} if stage.mapped_over else {}),
            # An alias, because a function's recipe has no output until it runs, and another DAG may declare the asset.
            "outlets": [AssetAlias(f"{group.dag_id}.{group.child_id('publish')}")] if stage.name == "publish" else [],
            **common,
        }

    create = theirs or CreateRecipeClusterOperator(task_id="create_cluster", recipe=given_recipe, **common)
    ready = RecipeClusterSensor(
        task_id="wait_for_cluster", recipe=given_recipe, deferrable=deferrable, poke_interval=2, **common
    )
    tasks: dict[str, Any] = {}

    def add_language_tasks(first: str, part: Any) -> None:
        for stage in per_language[first]:
            tasks[stage.name] = _operator_for(stage)(task_id=group.child_id(stage.name), part=part, **arguments(stage))

    # A stage that needs all languages, as `rank` does, ends one mapped group, and the stages after it form another.
    in_a_row = [list(own) for over, own in groupby(stages, lambda stage: stage.mapped_over) if over == "split"]
    per_language = {own[0].name: own for own in in_a_row}
    for stage in stages:
        if stage.mapped_over is None:
            tasks[stage.name] = StageOperator(task_id=stage.name, **arguments(stage))
        elif stage.mapped_over != "split":
            mapped = StageOperator.partial(task_id=stage.name, **arguments(stage))
            tasks[stage.name] = mapped.expand(part=_Parts(tasks[stage.mapped_over]))
        elif stage.name in per_language:
            # In a mapped group, one language's `filter` waits only for its own `annotate`. The group adds no prefix.
            name = "per_language" if stage is in_a_row[0][0] else f"per_language_from_{stage.name}"
            mapped_group = task_group(group_id=name, prefix_group_id=False)(add_language_tasks)
            mapped_group.partial(first=stage.name).expand(part=_Parts(tasks[stage.mapped_over]))
        for upstream in stage.after:
            if tasks[upstream].task_id not in tasks[stage.name].upstream_task_ids:
                tasks[upstream] >> tasks[stage.name]

    starts: list[Any] = [ready]
    if settings.get("cache") and settings["cache"]["fluid"]["prefetch"]:
        starts.append(ClusterCacheSensor(task_id="wait_for_cache", deferrable=deferrable, **common))
    create >> starts >> tasks["plan"]
    if fixed and fixed.incremental:
        earlier = EarlierDatesOperator(task_id="wait_for_earlier_dates", deferrable=deferrable, **retrying)
        earlier >> (starts if theirs else create)
    if not theirs:
        delete = DeleteRayClusterOperator(task_id="delete_cluster", **common)
        tasks["publish"] >> delete.as_teardown(setups=create, on_failure_fail_dagrun=True)
    # A run's state is that of its last tasks. Were the teardown the only one, a run with a failed stage would succeed.
    tasks["publish"] >> EmptyOperator(task_id="published")
    own = set(group.dag.task_ids) - other_ids
    CheckPublishedOperator(task_id="check_published", publish=tasks["publish"], own_task_ids=own, **retrying)


class CurationTaskGroup(TaskGroup):
    """A recipe's stages, between the creation and the deletion of their cluster, for use inside any DAG.

    :param recipe: the path of a YAML recipe, its content as a mapping, or a function from the run's params to that
        mapping. Relative paths start at the DAG's file; a function has to return absolute ones.
    :param cluster: replaces the recipe's ``cluster`` section. A function's recipe always takes its cluster from here.
        Groups with the same ``name`` in it share a cluster. Given a :class:`CreateRayClusterOperator`, the group runs
        after it and on its cluster, and leaves the teardown to the DAG.
    :param deferrable: whether tasks free the worker's slot while they wait, which needs a triggerer.
    """

    def __init__(
        self,
        group_id: str = "curate",
        *,
        recipe: RecipeSource | RecipeFromParams,
        cluster: Mapping[str, Any] | CreateRayClusterOperator | None = None,
        deferrable: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(group_id=group_id, **kwargs)
        with self.dag, self:
            add_curation_tasks(self, resolve_recipe(recipe, self.dag.fileloc), cluster, deferrable)
