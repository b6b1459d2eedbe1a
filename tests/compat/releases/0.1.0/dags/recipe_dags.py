"""One Airflow DAG for each recipe in `[corpusmill] recipes_folder`, or else in the folder beside this file.

Where clusters run on Kubernetes, the reaper is one more.
"""

from pathlib import Path

from airflow.sdk import conf

from corpusmill.airflow.reaper_dag import reaper_dag
from corpusmill.airflow.recipe_folder import dags_for

_folder = conf.get("corpusmill", "recipes_folder", fallback="") or Path(__file__).parent / "recipes"
_recipes = Path(_folder).expanduser().absolute()
globals().update({dag.dag_id: dag for dag in (*dags_for(_recipes), reaper_dag(_recipes)) if dag})
