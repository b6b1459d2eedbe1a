"""Runs a recipe without Airflow. All stages share one job, so workers start and load their models once."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from datetime import date as Date
from typing import Any

from corpusmill.engine.interrupts import cleanup_before_termination
from corpusmill.engine.protocol import Request
from corpusmill.engine.without_ray import is_too_large, may_do_without_ray, run_without_ray
from corpusmill.errors import UserError
from corpusmill.recipe.cluster import LocalSettings
from corpusmill.recipe.dates import parse_date
from corpusmill.recipe.loading import RecipeSource, load_recipe
from corpusmill.recipe.models import Recipe
from corpusmill.stages.graph import stages_of


def with_workers(recipe: Recipe, workers: int | None) -> Recipe:
    if workers is None:
        return recipe
    if not isinstance(recipe.cluster, LocalSettings):
        raise UserError(
            f"The number of workers can be set for a local cluster only, and this one is {recipe.cluster.kind}"
        )
    if workers < 1:
        raise UserError(f"The number of workers must be at least 1, not {workers}")
    return recipe.model_copy(update={"cluster": recipe.cluster.model_copy(update={"workers": workers})})


def run_direct(
    recipe: Recipe, on_line: Callable[[str], None], date: datetime | None = None, checks_paths: bool = False
) -> dict[str, Any]:
    """With `checks_paths`, a job without Ray begins with the early checks."""
    if recipe.cluster.storage.conn_id:
        raise UserError(
            "cluster.storage.conn_id names an Airflow connection, and a direct run has no Airflow. "
            "Leave it out, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY where Ray runs."
        )
    if names := ", ".join(recipe.cluster.env_from_connections):
        raise UserError(
            "cluster.env_from_connections names Airflow connections, and a direct run has no Airflow. "
            f"Leave it out, and set {names} where Ray runs."
        )
    started = datetime.now(UTC)
    name = f"direct-{started:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:8]}"
    stages = [stage.name for stage in stages_of(recipe)]
    request = Request(stages, name, recipe.to_dict(), date=str(date or started), has_gpus=recipe.cluster.has_gpus)
    if may_do_without_ray(recipe):
        assert isinstance(recipe.cluster, LocalSettings)
        result = run_without_ray(recipe.cluster, request, on_line, checks_paths)
        if not is_too_large(result):
            return result
        request = replace(request, stages=stages[1:], plan=result["plan"])
    from corpusmill.engine.on_ray import run_on_ray  # A small run does without the clusters' HTTP clients.

    return run_on_ray(recipe, request, on_line)


def run(recipe: RecipeSource, *, workers: int | None = None, date: str | Date | None = None) -> dict[str, Any]:
    """Curate a corpus without Airflow: in local processes if it is small, and otherwise on Ray.

    In the main thread, a SIGTERM or SIGHUP that the program does not handle first stops the run, and then the program.

    :param recipe: the path of a YAML recipe, or its content as a mapping.
    :param workers: how many cores a local cluster uses; by default the recipe's number, or else all.
    :param date: the run's date or time, for a recipe that uses one; by default now.
    :return: a summary of the run. ``dataset`` is where the data set is, ``not_read`` says in sentences what of the
        input was not read, and the other keys are those of its report.
    :raises CorpusmillError: if the recipe or the input is at fault, or the run fails.
    """
    loaded = with_workers(load_recipe(recipe), workers)
    with cleanup_before_termination():
        result = run_direct(loaded, lambda line: None, parse_date(loaded, date))
    keys = "dataset", "documents", "tokens", "removed", "errors", "pii", "stages", "bytes", "not_read"
    return {key: result[key] for key in keys}
