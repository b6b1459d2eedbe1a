"""The Curation tab of a run that a release made, from the rows that it left in Airflow's database."""

import json
import re

import pytest
from airflow.api_fastapi.common.db.common import SessionDep
from airflow.models import DagRun, TaskInstance, import_all_models
from airflow.models.xcom import XComModel
from fastapi.testclient import TestClient
from sqlalchemy import StaticPool, create_engine, text
from sqlalchemy.orm import Session

from corpusmill.store import folder
from corpusmill_plugin.routes import app
from tests.compat.releases import RECORDED_AT
from tests.support.data import Dataset


@pytest.fixture
def database(release):
    engine = create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False})
    tables = {model.__tablename__: model.__table__ for model in (DagRun, TaskInstance, XComModel)}
    import_all_models()
    DagRun.metadata.create_all(engine)
    with Session(engine) as session:
        for name, row in release.read("airflow_rows.json").items():
            table = tables[name.split()[0]]
            # The recording leaves out the columns that tell of its machine.
            row = {column.name: "" for column in table.columns if column.name in ("hostname", "unixname")} | row
            row |= {"executor_config": b"N."} if "executor_config" in table.columns else {}
            columns, values = ", ".join(f'"{column}"' for column in row), ", ".join(f":{column}" for column in row)
            session.execute(text(f"insert into {table.name} ({columns}) values ({values})"), row)
        yield session
    engine.dispose()


@pytest.fixture
def tab(database, sample, monkeypatch):
    """Returns the page's words, for a user who may see the run."""
    locate = folder.locate
    monkeypatch.setattr(folder, "locate", lambda location: locate(location.replace(str(RECORDED_AT), str(sample), 1)))
    overrides = {check.dependency: lambda: None for check in app.router.dependencies}
    monkeypatch.setattr(
        app, "dependency_overrides", overrides | {SessionDep.__metadata__[0].dependency: lambda: database}
    )

    def show():
        dag_id, run_id = database.execute(text("select dag_id, run_id from dag_run")).one()
        response = TestClient(app).get(f"/dags/{dag_id}/runs/{run_id}")
        assert response.status_code == 200
        return " ".join(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", response.text).split())

    return show


def test_a_published_run_shows_its_report_and_examples(tab, sample):
    dataset, page = Dataset(sample / "plain"), tab()
    examples = json.loads((dataset.path / "examples.json").read_text())["examples"]
    assert f"{dataset.report['tokens']:,}" in page.split()
    assert dataset.path.name in page
    assert [reason for reason in dataset.reasons.values() if reason not in page] == []
    assert "Next page" in [example["text"] for example in examples]
    assert "Next page" in page


def test_a_run_that_failed_at_its_end_shows_what_each_task_did(tab, database):
    database.execute(text("update task_instance set state = 'failed' where task_id = 'publish'"))
    database.execute(text("update dag_run set state = 'failed'"))
    page = tab()
    assert re.search(r"ingest .*11 read.* filter .*5 kept.* publish failed", page), page
