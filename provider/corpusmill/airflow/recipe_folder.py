"""One DAG for each recipe in a folder."""

import re
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException

from corpusmill.airflow.dag import CurationDag
from corpusmill.airflow.form import ADHOC_DAG_ID

REAPER_DAG_ID = "corpusmill_reaper"


class _BrokenRecipeOperator(BaseOperator):
    def __init__(self, *, message: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.message = message

    def execute(self, context: Context) -> None:
        raise AirflowFailException(self.message)


def _broken(dag_id: str, message: str) -> DAG:
    """An import error would hide every recipe, so a broken one is a DAG of its own that says what is wrong."""
    code_block = "".join(f"    {line}\n" for line in message.splitlines())
    dag = DAG(dag_id, description=" ".join(message.split())[:300], tags={"corpusmill", "broken"}, doc_md=code_block)
    _BrokenRecipeOperator(task_id="fix_the_recipe", message=message, dag=dag)
    return dag


def _dag(dag_id: str, recipe: Path) -> DAG:
    try:
        dag = CurationDag(dag_id, recipe=recipe, auto_register=False)
        dag.validate()
    except Exception as error:
        return _broken(dag_id, str(error))
    return dag


def recipe_files(folder: Path) -> list[Path]:
    # Hidden folders hold an editor's checkpoints, or a mounted ConfigMap's second copy of each file.
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in (".yaml", ".yml")
        and not any(step[0] == "." for step in file.relative_to(folder).parts)
    ]


def dags_for(folder: Path) -> list[DAG]:
    if not folder.is_dir():
        return [_broken("corpusmill_recipes", f"[corpusmill] recipes_folder is {folder}, which is not a folder")]
    dags: dict[str, DAG] = {}
    for recipe in recipe_files(folder):
        name = recipe.relative_to(folder)
        wanted = dag_id = "corpusmill_" + re.sub(r"[^\w-]+", "_", str(name.with_suffix("")))[:200]
        while dag_id in dags or dag_id in (ADHOC_DAG_ID, REAPER_DAG_ID):
            dag_id += "_"
        clash = f"{recipe} needs another name: the DAG id {wanted} is taken"
        dags[dag_id] = _dag(dag_id, recipe) if dag_id == wanted else _broken(dag_id, clash)
    return list(dags.values())
