import pytest

from corpusmill.errors import UserError
from corpusmill.recipe.cluster_kinds import parse_cluster, with_data
from corpusmill.recipe.pool import pool_for, read_pools
from tests.support.data import ROOT

POOLS = (ROOT / "docs/pools.md").read_text().split("```yaml\n")[1].partition("```")[0]
NEEDS = {"kind": "pool", "pool": "main", "team": "search", "image": "worker"}


@pytest.fixture
def pools_of(tmp_path):
    def read(text):
        (tmp_path / "pools.yaml").write_text(text, encoding="utf-8")
        return read_pools(tmp_path / "pools.yaml")

    return read


def test_a_member_supplies_what_the_recipe_leaves_out(pools_of):
    settings = parse_cluster(NEEDS | {"workers": {"gpus": 1, "gpu_kind": "a100", "node_selector": {"a": "b"}}})
    pool = pool_for(settings, pools_of("\ufeff" + POOLS.replace("\n", "\r\n")))
    there = settings.at(pool["iowa"])
    assert (there.conn_id, there.scheduler, there.namespace, there.queue) == (
        "kubernetes_iowa",
        "yunikorn",
        "team-a",
        "root.curation.team-a",
    )
    assert there.workers[0].node_selector == {"a": "b", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"}
    assert [settings.why_not(member) for member in pool.values()] == ["it has no GPUs of the kind a100", None]


@pytest.mark.parametrize(
    ("needs", "typed", "message"),
    [
        ({"pool": "mian"}, POOLS, "cluster.pool: .*'main'"),
        ({"team": "serach"}, POOLS, "cluster.team: .*'search'"),
        ({"namespace": "mine"}, POOLS, "namespace"),
        ({}, POOLS.replace("cost", "costs"), "pools.yaml: .*did you mean 'cost'"),
        ({}, POOLS.replace("iowa:", "frankfurt:"), "frankfurt"),
        ({}, "", "pools.yaml"),
    ],
)
def test_a_mistake_is_named(pools_of, needs, typed, message):
    with pytest.raises(UserError, match=message):
        pool_for(parse_cluster(NEEDS | needs), pools_of(typed))


def test_a_long_list_of_inputs_is_placed_and_prefetched_by_its_folders():
    settings = parse_cluster({"kind": "kuberay", "image": "w"})
    files = [f"s3://crawl/2026/segment-{number // 1000}/{number}.warc.gz" for number in range(100_000)]
    assert with_data(settings, files[:1000]).data == tuple(files[:1000])
    assert with_data(settings, ["/books", *files]).data == (
        "/books",
        *(f"s3://crawl/2026/segment-{number}" for number in range(100)),
    )
