"""Removes the clusters that a dead Airflow or a killed process left behind."""

from collections.abc import Callable

from corpusmill.clusters.fluid.cache import delete_left_over
from corpusmill.clusters.kubernetes import marks
from corpusmill.clusters.kubernetes.api import RAY_CLUSTERS, Kubernetes, is_ending


def reap(api: Kubernetes, deployment: str, is_live: Callable[[marks.Owner], bool]) -> list[str]:
    """The names of those that were deleted."""
    reaped = []
    for cluster in api.find(RAY_CLUSTERS, labels=",".join(map("=".join, marks.MANAGED.items()))):
        owner, name = marks.Owner.of(cluster), cluster["metadata"]["name"]
        if is_ending(cluster) or owner.deployment not in ("", deployment):
            continue
        if marks.seconds_since(cluster, marks.EXPIRES) <= 0:
            continue
        # A live run's lease lapses too, while its tasks wait for a pool or do other work.
        if owner.deployment and is_live(owner) and marks.seconds_since(cluster, marks.ENDS_BY) <= 0:
            continue
        if api.delete(RAY_CLUSTERS, name, if_unchanged=cluster):
            reaped.append(name)
    delete_left_over(api)
    return reaped
