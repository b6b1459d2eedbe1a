"""Airflow DAGs that can end without publishing. Their jobs go to the stand-in for Ray's Jobs API."""

import os
import time
from datetime import timedelta

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowSkipException

from corpusmill.airflow import CreateRayClusterOperator, CurationDag, CurationTaskGroup, DeleteRayClusterOperator

DATA = os.environ.get("EXAMPLE_DATA", "/nowhere")
OFF = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], False)
FAKE = {"kind": "existing", "conn_id": "fake"}
RECIPE = {"input": f"{DATA}/raw", "output": f"{DATA}/outcomes", "cluster": FAKE, **OFF}

CurationDag("alone", recipe=RECIPE)
CurationDag("no_input", recipe=RECIPE | {"input": f"{DATA}/raw/{{date}}"})
CurationDag("no_input_blocking", recipe=RECIPE | {"input": f"{DATA}/raw/{{date}}"}, deferrable=False)
CurationDag("timed_out", recipe=RECIPE, dagrun_timeout=timedelta(seconds=1))
CurationDag("never_starts", recipe=RECIPE).get_task("create_cluster").pool = "does_not_exist"

with DAG("on_their_cluster"):
    create = CreateRayClusterOperator(task_id="create", cluster=FAKE)
    delete = DeleteRayClusterOperator(task_id="delete", cluster=FAKE).as_teardown(setups=create)
    CurationTaskGroup(recipe=RECIPE, cluster=create) >> EmptyOperator(task_id="train") >> delete

with DAG("in_their_dag"):

    @task.branch
    def choose(dag_run=None):
        if dag_run.conf["choice"] == "skip":
            raise AirflowSkipException
        return dag_run.conf["choice"]

    @task
    def download():
        time.sleep(600)

    chosen = choose()
    chosen >> download() >> CurationTaskGroup(recipe=RECIPE) >> EmptyOperator(task_id="train")
    chosen >> EmptyOperator(task_id="nothing_new")
