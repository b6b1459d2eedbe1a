import json
from types import SimpleNamespace

import pytest
from airflow.sdk.bases.xcom import BaseXCom

from corpusmill.airflow import failures
from corpusmill.clusters.jobs_api import JobStatus
from corpusmill.errors import ClusterError


def test_a_failed_jobs_log_stays_out_of_xcom(monkeypatch):
    notes, task = [], SimpleNamespace(dag_id="d", task_id="t", run_id="r", map_index=-1)
    monkeypatch.setattr(failures, "get_current_context", lambda: {"ti": task})
    monkeypatch.setattr(BaseXCom, "set", lambda key, value, **task: notes.append(json.loads(value)))
    event = {"error": JobStatus("job-1", "FAILED", "Last logs: Dear Ann").describe()}
    with pytest.raises(ClusterError, match="Dear Ann"):
        failures.without_retry_for_user_errors(failures.raise_if_failed)(event)
    assert notes == [{"error": "The Ray job job-1 ended FAILED. The task's log has the cause."}]
