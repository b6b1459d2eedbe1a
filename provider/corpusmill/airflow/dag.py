"""A DAG that is one recipe."""

import sys
from collections.abc import Mapping
from typing import Any

from airflow.sdk import DAG

from corpusmill.airflow.run_recipe import RecipeFromParams
from corpusmill.airflow.schedules import dag_schedule
from corpusmill.airflow.task_group import add_curation_tasks, resolve_recipe
from corpusmill.recipe.loading import RecipeSource
from corpusmill.recipe.models import Recipe


class CurationDag(DAG):
    """A DAG of one recipe, on the recipe's schedule.

    ``recipe``, ``cluster`` and ``deferrable`` are those of :class:`CurationTaskGroup`. Other arguments go to ``DAG``.
    """

    def __init__(
        self,
        dag_id: str,
        *,
        recipe: RecipeSource | RecipeFromParams,
        cluster: Mapping[str, Any] | None = None,
        deferrable: bool = True,
        **kwargs: Any,
    ) -> None:
        dag_file = sys._getframe(1).f_code.co_filename
        resolved = resolve_recipe(recipe, dag_file)
        defaults: dict[str, Any] = {"tags": ["corpusmill"], "description": "Curate a corpus"}
        if isinstance(resolved, Recipe):
            defaults |= {"schedule": dag_schedule(resolved), "description": f"Curate a corpus into {resolved.output}"}
            if resolved.incremental:
                defaults["max_active_runs"] = 1
        super().__init__(dag_id, **defaults | kwargs)
        self.fileloc = dag_file
        with self:
            add_curation_tasks(self.task_group, resolved, cluster, deferrable)
