"""An Airflow DAG whose task writes to the database without a pause, until a file appears."""

from itertools import count
from pathlib import Path

from airflow.sdk import DAG, task

with DAG("chatter"):

    @task
    def chatter(ti=None, dag_run=None):
        numbers = count()
        while not Path(dag_run.conf["until"]).exists():
            ti.xcom_push(str(next(numbers)), "going")

    chatter()
