"""The Airflow DAG for a corpus that has no recipe file: its settings come from the trigger form."""

from corpusmill.airflow import CurationDag
from corpusmill.airflow.form import ADHOC_DAG_ID, fields, recipe_from
from corpusmill.airflow.run_cluster import adhoc_cluster
from corpusmill.recipe.cluster_kinds import parse_cluster

dag = CurationDag(
    ADHOC_DAG_ID,
    recipe=recipe_from,
    cluster=adhoc_cluster(),
    description="Curate a corpus once, with settings from the trigger form",
    params=fields(parse_cluster(adhoc_cluster())),
)
