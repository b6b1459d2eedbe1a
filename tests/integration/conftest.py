import json
import os
import tempfile
from pathlib import Path

import pytest

from benchmarks.s3_server import WEED, s3_server
from corpusmill.clusters.kinds import cluster_for
from corpusmill.clusters.local.state import State
from corpusmill.clusters.watch import wait_until_ready
from corpusmill.recipe.cluster import LocalSettings
from corpusmill.store import systems
from tests.support.bucket import Bucket
from tests.support.data import ARTICLES, need, write_jsonl
from tests.support.fake_ray import fake_ray as serving_fake_ray
from tests.support.live_airflow import PASSWORDS, live_airflow
from tests.support.waiting import processes_in


@pytest.fixture
def state(monkeypatch):
    """A state folder of the test's own, in which no process may be left."""
    with tempfile.TemporaryDirectory(prefix="cm", dir="/tmp") as folder:
        monkeypatch.setenv("CORPUSMILL_STATE_DIR", folder)
        yield Path(folder)
        left = processes_in(folder)
    assert not left


@pytest.fixture(scope="session")
def running_ray():
    """The address and token of a Ray that somebody else runs."""
    cluster = cluster_for(LocalSettings(), "somebody-elses", owner_pid=os.getpid())
    cluster.acquire("tests")
    wait_until_ready(cluster)
    yield json.loads(State.of(cluster.name).endpoint.read_text())
    cluster.delete()


@pytest.fixture(scope="session")
def fake_ray():
    with serving_fake_ray() as ray:
        yield ray


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """The folder that the DAGs in `dags` and the examples read and write."""
    data = tmp_path_factory.mktemp("data")
    write_jsonl(data / "raw" / "a.jsonl", [ARTICLES["en-1"], ARTICLES["en-2"]])
    return data


@pytest.fixture(scope="session")
def airflow(tmp_path_factory, running_ray, fake_ray, data):
    home, recipes = tmp_path_factory.mktemp("airflow"), tmp_path_factory.mktemp("recipes")
    (home / "passwords.json").write_text(json.dumps(PASSWORDS))
    (recipes / "good.yaml").write_text("{input: a.jsonl, output: out}")
    (recipes / "typo.yaml").write_text("{input: a.jsonl, ouput: out}")
    connection = {"conn_type": "ray", "host": running_ray["address"], "password": running_ray["token"]}
    with (
        tempfile.TemporaryDirectory(prefix="cm", dir="/tmp") as state,
        live_airflow(
            home,
            dags=Path(__file__).parent / "dags",
            recipes=recipes,
            examples=["curate_then_train.py"],
            EXAMPLE_DATA=str(data),
            AIRFLOW_CONN_RAY_DEFAULT=json.dumps(connection),
            AIRFLOW_CONN_FAKE=json.dumps({"conn_type": "ray", "host": fake_ray.address}),
            AIRFLOW__CORE__AUTH_MANAGER="tests.support.per_dag_auth.PerDagAuthManager",
            AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS="admin:admin,guest:viewer",
            CORPUSMILL_STATE_DIR=state,
        ) as airflow,
    ):
        airflow.local_ray = lambda: processes_in(state)
        yield airflow
        assert airflow.local_ray() == []


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    need(WEED.exists(), "needs an S3 server: `make s3-server` installs one")
    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3, tmp_path_factory, monkeypatch):
    """With the server's address and keys in the environment."""
    for name, value in s3.variables().items():
        monkeypatch.setenv(name, value)
    systems._remote.cache_clear()
    return Bucket(s3, tmp_path_factory.mktemp("downloads"))
