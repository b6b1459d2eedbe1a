import json
import os
import tempfile
from pathlib import Path

import pytest

from corpusmill.clusters.kinds import cluster_for
from corpusmill.clusters.local.state import State
from corpusmill.clusters.watch import wait_until_ready
from corpusmill.recipe.cluster import LocalSettings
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
