import pytest

from corpusmill.clusters.base import DeadlineError
from corpusmill.clusters.kubernetes.annotations import stamp
from corpusmill.clusters.kubernetes.deadlines import check_deadlines, phase_change
from corpusmill.clusters.kubernetes.status import ClusterStatus
from corpusmill.recipe.cluster_kinds import parse_cluster

SETTINGS = parse_cluster({"kind": "kuberay", "image": "w", "startup_timeout": 250, "queue_timeout": 1000})


def live_through(*phases):
    """Each lasts 100 seconds."""
    cluster = {"metadata": {"name": "c", "annotations": {}}}
    for phase in phases:
        status = ClusterStatus(phase, "why")
        known = cluster["metadata"]["annotations"] | phase_change(cluster, status)
        known["corpusmill/phase-since"] = stamp(-100)
        cluster["metadata"]["annotations"] = {key: value for key, value in known.items() if value}
        check_deadlines(cluster, status, SETTINGS)


def test_going_to_and_fro_restarts_no_clock_but_being_ready_does():
    live_through("starting", "queued", "starting", "ready", "starting", "queued", "starting")
    with pytest.raises(DeadlineError, match="startup_timeout of 250 s"):
        live_through("starting", "queued", "starting", "queued", "starting")
