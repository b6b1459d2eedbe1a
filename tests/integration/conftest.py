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
from tests.support.data import need
from tests.support.waiting import processes_in


@pytest.fixture
def state(monkeypatch):
    """A state folder of the test's own, in which no process may be left."""
    with tempfile.TemporaryDirectory(prefix="cm", dir="/tmp") as folder:
        monkeypatch.setenv("CORPUSMILL_STATE_DIR", folder)
        yield Path(folder)
        left = processes_in(folder)
    assert not left


@pytest.fixture(scope="module")
def running_ray():
    """The address and token of a Ray that somebody else runs."""
    cluster = cluster_for(LocalSettings(), "somebody-elses", owner_pid=os.getpid())
    cluster.acquire("tests")
    wait_until_ready(cluster)
    yield json.loads(State.of(cluster.name).endpoint.read_text())
    cluster.delete()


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
