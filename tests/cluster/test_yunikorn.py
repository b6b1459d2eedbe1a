"""The test itself plays YuniKorn, in the words of its source."""

import json

import pytest

from corpusmill.errors import UserError
from tests.cluster.support.handles import says
from tests.cluster.support.settings import NAMESPACE, UNPULLABLE
from tests.support.waiting import until

YUNIKORN = {**UNPULLABLE, "scheduler": "yunikorn", "queue": "root.curation.team-a"}


def pods(admin, count):
    return until(lambda: len(found := admin.list("pods")) == count and found)


def test_the_pods_declare_a_hard_gang_without_its_empty_groups(start, admin):
    spot = {"name": "spot", "min_replicas": 0, "replicas": 1, "max_replicas": 4}
    cluster = start({**YUNIKORN, "workers": [{"replicas": 2, "cpu": 3, "node_selector": {"pool": "cpu"}}, spot]})
    found = pods(admin, 4)
    annotations = [pod["metadata"]["annotations"] for pod in found]
    assert {(pod["spec"]["schedulerName"], pod["metadata"]["labels"]["queue"]) for pod in found} == {
        ("yunikorn", YUNIKORN["queue"])
    }
    assert len({pod["metadata"]["labels"]["applicationId"] for pod in found}) == 1
    assert sorted(own.get("yunikorn.apache.org/task-group-name", "") for own in annotations) == [
        "",
        "headgroup",
        "workers",
        "workers",
    ]
    for own in annotations:
        assert "gangSchedulingStyle=Hard" in own["yunikorn.apache.org/schedulingPolicyParameters"]
        assert json.loads(own["yunikorn.apache.org/task-groups"]) == [
            # With the autoscaler's sidecar.
            {"name": "headgroup", "minMember": 1, "minResource": {"cpu": "1500m", "memory": "2560Mi"}},
            {
                "name": "workers",
                "minMember": 2,
                "minResource": {"cpu": "3", "memory": "8Gi"},
                "nodeSelector": {"pool": "cpu"},
            },
        ]
    for pod in found:
        admin.tell(pod, "Pod", "Normal", "GangScheduling", "Waiting for placeholders")
    labels = {"yunikorn.apache.org/app-id": found[0]["metadata"]["labels"]["applicationId"]}
    spec = {"schedulerName": "yunikorn", "containers": [{"name": "pause", "image": "pause"}]}
    metadata = {"name": "placeholder", "namespace": NAMESPACE, "labels": labels}
    placeholder = admin.create("pods", {"metadata": metadata, "spec": spec})
    admin.tell(placeholder, "Pod", "Normal", "Informational", "Request does not fit in queue 'root.curation.team-a'")
    says(cluster, "waits in the queue root.curation.team-a: Request does not fit in queue")
    admin.on("DELETE", "pods", placeholder)
    assert admin.list("podgroups") == []


def test_a_gang_that_times_out_comes_back_under_a_new_id_and_one_that_is_rejected_fails(start, admin):
    def fail(why):
        pod = pods(admin, 2)[0]
        application = pod["metadata"]["labels"]["applicationId"]
        admin.tell(
            pod, "Pod", "Warning", "ApplicationFailed", f"Application {application} scheduling failed, reason: {why}"
        )
        return application

    def applications():
        cluster.waiting_for()
        return [pod["metadata"]["labels"]["applicationId"] for pod in admin.list("pods")]

    cluster = start(YUNIKORN)
    first = fail("ResourceReservationTimeout")
    says(cluster, "so it is submitted again")
    until(lambda: len(found := applications()) == 2 and first not in found)
    fail("ApplicationRejected: no such queue")
    with pytest.raises(UserError, match=r"YuniKorn has rejected .* no such queue"):
        cluster.waiting_for()
