"""An Airflow DAG of two groups, one after the other, on one cluster and into one output."""

import os

from airflow.sdk import DAG

from corpusmill.airflow import CreateRayClusterOperator, CurationTaskGroup, DeleteRayClusterOperator

DATA = os.environ.get("EXAMPLE_DATA", "/nowhere")
OFF = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], False)
RECIPE = {"input": f"{DATA}/raw", "output": f"{DATA}/chained", **OFF}

with DAG("chained"):
    create = CreateRayClusterOperator(task_id="create", cluster={"kind": "local"})
    first = CurationTaskGroup("first", recipe=RECIPE | {"dedup": {"fuzzy": False}}, cluster=create)
    second = CurationTaskGroup("second", recipe=lambda params: RECIPE | {"limit": 1}, cluster=create)
    first >> second >> DeleteRayClusterOperator(task_id="delete", cluster=create.cluster).as_teardown(setups=create)
