"""Whether a teardown deletes its cluster or leaves it to others. The cluster tests do this on a real one."""

from unittest.mock import Mock

import pytest
from airflow.sdk import DAG

from corpusmill.airflow import CreateRayClusterOperator, CurationTaskGroup, DeleteRayClusterOperator
from corpusmill.airflow.run_cluster import RunCluster
from corpusmill.errors import ClusterError


@pytest.fixture
def deletes(monkeypatch):
    def deletes(task, states):
        def get_task_states(dag_id, task_ids, run_ids):
            return {"run": {id: states.get(id) for id in task_ids}}

        monkeypatch.setattr(RunCluster, "of", Mock(return_value=(cluster := Mock())))
        task.execute({"run_id": "run", "ti": Mock(get_task_states=get_task_states)})
        assert cluster.delete.called != cluster.open().release.called
        return cluster.delete.called

    return deletes


def pair(name, cluster):
    create = CreateRayClusterOperator(task_id=f"create_{name}", cluster=cluster)
    return create, DeleteRayClusterOperator(task_id=f"delete_{name}", cluster=cluster).as_teardown(setups=create)


def test_a_cluster_elsewhere_or_later_is_no_reason_to_keep_this_one(deletes):
    with DAG("d"):
        _, delete = pair("a", {"kind": "existing", "conn_id": "a"})
        pair("elsewhere", {"kind": "existing", "conn_id": "b"})
        delete >> pair("later", {"kind": "existing", "conn_id": "a"})[0]
    assert deletes(delete, {})


@pytest.mark.parametrize(
    ("states", "is_deleted"),
    [
        ({}, False),
        ({"b.delete_cluster": "success"}, True),
        ({"b.delete_cluster": "success", "b.ingest": "deferred"}, False),
    ],
)
def test_a_shared_cluster_goes_with_its_last_user(deletes, states, is_deleted):
    with DAG("d") as dag:
        for name in "ab":
            CurationTaskGroup(name, recipe={"input": "/in", "output": f"/{name}"}, cluster={"name": "shared"})
    assert deletes(dag.get_task("a.delete_cluster"), states) == is_deleted


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_set_up_that_fails_removes_what_it_began_without_waiting_for_a_callback(monkeypatch, is_shared):
    with DAG("d"):
        create, _ = pair("a", {})
        if is_shared:
            pair("b", {})
    monkeypatch.setattr(RunCluster, "of", Mock(return_value=(cluster := Mock())))
    cluster.acquire.side_effect = ClusterError("halfway")
    with pytest.raises(ClusterError, match="halfway"):
        create.execute({})
    assert (cluster.delete.called, cluster.open().release.called) == (not is_shared, is_shared)
