"""One Airflow DAG for each recipe in `[corpusmill] recipes_folder`, or else in the folder beside this file."""

from pathlib import Path

from airflow.sdk import conf

from corpusmill.airflow.recipe_folder import dags_for

_folder = conf.get("corpusmill", "recipes_folder", fallback="") or Path(__file__).parent / "recipes"
globals().update({dag.dag_id: dag for dag in dags_for(Path(_folder).expanduser().absolute())})
