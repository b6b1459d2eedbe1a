import pytest

from corpusmill.clusters.kubernetes.manifests import manifests
from corpusmill.clusters.kubernetes.sizing import workers_for
from corpusmill.recipe.cluster_kinds import parse_cluster

AUTO = {"replicas": "auto", "cpu": 8}


@pytest.mark.parametrize(
    ("workers", "gibibytes", "count"),
    [
        ("auto", 0, 1),
        ("auto", 5, 3),
        ("auto", 10_000, 16),
        (AUTO | {"min_replicas": 3}, 1, 3),
        (AUTO | {"max_replicas": 500}, 1000, 125),
        ([AUTO, {"name": "steady", "replicas": 2, "cpu": 16}], 64, 4),
    ],
)
def test_a_core_for_each_gibibyte_within_the_bounds(workers, gibibytes, count):
    assert workers_for(parse_cluster({"kind": "kuberay", "image": "w", "workers": workers}), gibibytes << 30) == count


def test_it_starts_small_and_without_an_autoscaler_that_would_shrink_it():
    cluster, group = manifests("name", parse_cluster({"kind": "kuberay", "image": "w", "workers": "auto"}))
    assert (group["spec"]["minMember"], bool(cluster["spec"].get("enableInTreeAutoscaling"))) == (2, False)
