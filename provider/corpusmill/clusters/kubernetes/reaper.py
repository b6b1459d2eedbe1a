"""Removes the clusters that a dead Airflow or a killed process left behind."""

from collections.abc import Callable

from corpusmill.clusters.kubernetes import annotations
from corpusmill.clusters.kubernetes.api import RAY_CLUSTERS, Kubernetes, is_ending
from corpusmill.clusters.kubernetes.fluid.cache import delete_left_over


def reap(api: Kubernetes, deployment: str, is_live: Callable[[annotations.Owner], bool]) -> list[str]:
    """The names of those that were deleted."""
    reaped = []
    for cluster in api.find(RAY_CLUSTERS, labels=",".join(map("=".join, annotations.MANAGED.items()))):
        owner, name = annotations.Owner.of(cluster), cluster["metadata"]["name"]
        if is_ending(cluster) or owner.deployment not in ("", deployment):
            continue
        if annotations.seconds_since(cluster, annotations.EXPIRES) <= 0:
            continue
        # A live run's lease lapses too, while its tasks wait for a pool or do other work.
        if owner.deployment and is_live(owner) and annotations.seconds_since(cluster, annotations.ENDS_BY) <= 0:
            continue
        if api.delete(RAY_CLUSTERS, name, if_unchanged=cluster):
            reaped.append(name)
    delete_left_over(api)
    return reaped
