"""The DAG's failure callback, called by Airflow's own DAG processor code with each context that it builds."""

import json
import uuid
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from airflow.api_fastapi.execution_api.datamodels.taskinstance import DagRun, TaskInstance
from airflow.callbacks.callback_requests import DagCallbackRequest, DagRunContext
from airflow.dag_processing.processor import _execute_dag_callbacks
from airflow.sdk import DAG

from corpusmill.airflow import CreateRayClusterOperator, in_process


def server_context(user, task_id):
    now = datetime.now(UTC)
    unset = dict.fromkeys(name for name, field in DagRun.model_fields.items() if field.is_required())
    run = {"dag_id": "d", "run_id": "run", "run_after": now, "start_date": now, "run_type": "manual", "state": "failed"}
    run = DagRun(**unset | run | {"consumed_asset_events": [], "triggering_user_name": user})
    ids = {"id": uuid.uuid4(), "dag_version_id": uuid.uuid4(), "dag_id": "d", "run_id": "run", "try_number": 1}
    return DagRunContext(dag_run=run, last_ti=task_id and TaskInstance(task_id=task_id, **ids))


@pytest.mark.parametrize("user", ["admin", "dag_test"])
@pytest.mark.parametrize("last_task", ["create", None, "since_removed"])
def test_it_stops_the_runs_jobs_and_no_others(ray, monkeypatch, user, last_task):
    monkeypatch.setattr(in_process, "runs", set())
    monkeypatch.setattr(in_process, "clusters", {})
    with DAG("d") as dag:
        create = CreateRayClusterOperator(task_id="create", cluster={"kind": "existing", "address": ray.address})
    for run_id in ("run", "another"):
        context = {"dag": dag, "task": create, "run_id": run_id, "dag_run": SimpleNamespace(triggering_user_name=user)}
        metadata = {"corpusmill_cluster": create.execute(context)}
        ray.answer("POST", "/api/jobs/", json.dumps({"submission_id": run_id, "entrypoint": "", "metadata": metadata}))
    in_process.clusters.clear()

    where = {"filepath": "d.py", "bundle_name": "b", "bundle_version": None, "dag_id": "d", "run_id": "run"}
    request = DagCallbackRequest(**where, context_from_server=server_context(user, last_task))
    _execute_dag_callbacks(SimpleNamespace(dags={"d": dag}), request, log := Mock())
    assert not log.exception.called
    assert {id: job.status for id, job in ray.jobs.items()} == {"run": "STOPPED", "another": "RUNNING"}
