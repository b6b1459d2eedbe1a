"""The recipe of one DAG run, which may come from the run's params, and its input."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from airflow.sdk import Context

from corpusmill.recipe.dates import on_date
from corpusmill.recipe.loading import parse_recipe

RecipeFromParams = Callable[[Mapping[str, Any]], Mapping[str, Any]]


def recipe_of(recipe: dict[str, Any] | RecipeFromParams, context: Context) -> dict[str, Any]:
    return parse_recipe(recipe(context["params"])).to_dict() if callable(recipe) else recipe


def date_of(context: Context) -> str:
    return (context["dag_run"].logical_date or context["dag_run"].run_after).isoformat()


def inputs_of(recipe: dict[str, Any] | RecipeFromParams, context: Context) -> Sequence[str]:
    return on_date(parse_recipe(recipe_of(recipe, context)), date_of(context))[0].input
