"""The plugin's one route."""

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.common.db.common import SessionDep
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.models import DagRun
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse
from sqlalchemy import select

from corpusmill.report.page import POLICY, render
from corpusmill.stages.graph import REASONS
from corpusmill_plugin.runs import curations_of

_REFRESH_SECONDS = 5
_HEADERS = {"Content-Security-Policy": f"{POLICY}; frame-ancestors 'self'", "Cache-Control": "no-store"}

app = FastAPI(openapi_url=None, dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.RUN))])


@app.get("/dags/{dag_id}/runs/{run_id:path}")
def curation(dag_id: str, run_id: str, session: SessionDep) -> HTMLResponse:
    state = session.scalar(select(DagRun.state).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id))
    if state is None:
        raise HTTPException(404, "There is no such run")
    curations = curations_of(session, dag_id, run_id)
    is_going = state in ("queued", "running") and not all(one.report for one in curations)
    return HTMLResponse(
        render(curations, REASONS, refresh_seconds=_REFRESH_SECONDS if is_going else None), headers=_HEADERS
    )
