"""The recipe of one DAG run, which may come from the run's params, and its input."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context

from corpusmill.recipe.dates import on_date
from corpusmill.recipe.loading import parse_recipe

RecipeFromParams = Callable[[Mapping[str, Any]], Mapping[str, Any]]


def recipe_of(recipe: dict[str, Any] | RecipeFromParams, context: Context) -> dict[str, Any]:
    return parse_recipe(recipe(context["params"])).to_dict() if callable(recipe) else recipe


def date_of(context: Context) -> str:
    return (context["dag_run"].logical_date or context["dag_run"].run_after).isoformat()


class RecipeTask(BaseOperator):
    """Tells the cluster that it starts what the run reads. It has to come first among a task's bases."""

    def __init__(self, *, recipe: dict[str, Any] | RecipeFromParams, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.recipe = recipe

    def _inputs(self, context: Context) -> Sequence[str]:
        return on_date(parse_recipe(recipe_of(self.recipe, context)), date_of(context))[0].inputs
