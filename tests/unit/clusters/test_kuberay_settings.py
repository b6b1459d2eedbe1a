import tomllib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.manifests import manifests
from corpusmill.clusters.kubernetes.ray_cluster import RAY_VERSION
from corpusmill.errors import UserError
from corpusmill.recipe.cluster_kinds import parse_cluster
from corpusmill.recipe.loading import load_recipe, parse_recipe
from tests.support.data import ROOT, outside_data


def objects(**settings):
    return manifests("name", parse_cluster({"kind": "kuberay", "image": "worker", **settings}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"image": None}, "cluster.image"),
        ({"head": {"memory": 8}}, "cluster.head.memory: expected a size such as"),
        ({"head": {"memory": "512m"}}, "expected a size such as"),
        ({"workers": {"memory": "64GB"}}, "expected a size such as"),
        ({"workers": {"cpu": 0}}, "expected cores"),
        ({"workers": {"replica": 2}}, "did you mean 'replicas'"),
        ({"workers": {"min_replicas": 3, "max_replicas": 2}}, "not 3, 3 and 2"),
        ({"workers": {"replicas": 0}}, "at least one worker"),
        ({"workers": [{}, {}]}, "a name of its own"),
        ({"node_selector": {"pool": "a b"}}, "label's value"),
        ({"namespace": "Data"}, "lower case"),
        ({"volumes": {"mount_path": "/a", "claim": "a", "secret": "a"}}, "only one of"),
        ({"scheduler": "default", "queue": "a"}, "queue needs scheduler: volcano"),
        ({"queue_timeout": "6 hours"}, "such as 15m, 6h"),
        ({"pod_template": {"spec": {"containers": {"name": "ray"}}}}, "containers"),
        ({"pod_template": {"spec": {"containers": [{"image": "x"}]}}}, "needs a name"),
        ({"pod_template": {"spec": {"containers": [{"name": "ray-worker"}]}}}, "'ray-worker' has no image"),
        ({"volumes": [{"mount_path": "/a"}] * 2}, "the same mount_path"),
        ({"env": {"A": {"secret": "s"}}}, "cluster.env.A.key: is required"),
        ({"workers": [{"name": name, "replicas": "auto"} for name in "ab"]}, "only one group"),
        ({"workers": {"gpus": 1, "gpu_kind": "a100"}}, "gpu_kind is for a pool"),
        ({"cache": {"fluid": {}}}, "give the sources to mount"),
        ({"cache": {"fluid": {"mount": "crawl"}}}, "expected an absolute path"),
        ({"cache": {"fluid": {"mount": "s3://crawl/{date}"}}}, "the folder above"),
        ({"cache": {"fluid": {"mount": ["/a", "/a/"]}}}, "of its own"),
        ({"cache": {"fluid": {"mount": "/a", "runtime": "juicefs"}}}, "JuiceFS takes one mount"),
        ({"cache": {"fluid": {"mount": "/a", "dataset": "theirs"}}}, "path in that dataset"),
        ({"cache": {"fluid": {"mount": "/a/b"}}, "volumes": {"mount_path": "/a", "claim": "c"}}, "'pvc://c/b'"),
        ({"cache": {"fluid": {"mount": "/a"}}, "volumes": {"mount_path": "/a", "host_path": "/n"}}, "'local:///n'"),
    ],
)
def test_what_could_never_run_is_refused_by_name(settings, message):
    with pytest.raises(UserError, match=message):
        objects(**settings)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3), st.integers(0, 3), st.integers(1, 9)), max_size=3))
def test_the_gang_is_the_head_and_each_groups_fewest(groups):
    workers = [
        {"name": f"g{n}", "min_replicas": low, "replicas": low + up, "max_replicas": low + up + more, "cpu": cpu}
        for n, (low, up, more, cpu) in enumerate(groups)
    ]
    _, group = objects(head={"cpu": 0.5}, workers=[*workers, {"cpu": 1}])
    assert group["spec"]["minMember"] == 2 + sum(low for low, *_ in groups)
    assert group["spec"]["minResources"]["cpu"] == f"{1500 + 1000 * sum(low * cpu for low, *_, cpu in groups)}m"


def test_a_groups_settings_and_templates_go_over_the_clusters():
    template = {"spec": {"containers": [{"name": "side", "image": "s"}, {"name": "ray", "workingDir": "/w"}]}}
    workers = {"env": {"A": {"secret": "s", "key": "k"}}, "tolerations": {"key": "spot"}, "pod_template": template}
    cluster, _ = objects(env={"A": "1", "B": "$(A)"}, tolerations={"key": "batch"}, workers=workers)
    head, worker = cluster["spec"]["headGroupSpec"]["template"], cluster["spec"]["workerGroupSpecs"][0]["template"]
    ray, side = worker["spec"]["containers"]
    assert (ray["image"], ray["workingDir"], side["name"]) == ("worker", "/w", "side")
    assert ray["env"][1:] == [
        {"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}},
        {"name": "B", "value": "$$(A)"},
    ]
    assert [[t["key"] for t in pod["spec"]["tolerations"]] for pod in (head, worker)] == [["batch"], ["batch", "spot"]]


def test_the_documented_recipes_load_and_survive_the_trip_to_a_job(tmp_path):
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("kubernetes.md", "clusters.md", "fluid.md"))
    blocks = [block.partition("```")[0] for block in pages.split("```yaml\n")[1:]]
    assert len(blocks) >= 2
    for block in blocks:
        (tmp_path / "r.yaml").write_text(block)
        recipe = load_recipe(tmp_path / "r.yaml", {"input": "s3://crawl/a", "output": "/out"})
        assert parse_recipe(recipe.to_dict()) == recipe
        assert len(manifests("name", recipe.cluster)) == (5 if recipe.cluster.cache else 2)


@given(st.text(min_size=1, max_size=250), st.text(min_size=1))
def test_labels_are_valid_and_distinct(dag_id, run_id):
    labels = Owner("a", dag_id, run_id).labels
    assert objects(node_selector=labels)
    assert labels != Owner("a", dag_id + "x", run_id).labels


def test_kuberay_is_told_the_version_of_ray_that_the_image_has():
    assert (
        f"ray[default]=={RAY_VERSION}"
        in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )


def keys(values, path=()):
    for key, value in values.items():
        yield (*path, key)
        if isinstance(value, dict):
            yield from keys(value, (*path, key))


@pytest.mark.parametrize("chart", ["kuberay-operator", "volcano", "fluid"])
def test_the_charts_know_our_values(chart):
    ours = yaml.safe_load((ROOT / "helm-values" / f"{chart}.yaml").read_text())
    assert set(keys(ours)) <= set(keys(yaml.safe_load(outside_data(f"chart-values/{chart}.values.yaml").read_text())))


def test_a_port_of_the_users_own_keeps_the_dashboards():
    ray = {"name": "ray", "ports": [{"name": "metrics", "containerPort": 8080}], "resources": None}
    cluster, _ = objects(pod_template={"spec": {"containers": [ray]}}, env={"FAST": True})
    [head] = cluster["spec"]["headGroupSpec"]["template"]["spec"]["containers"]
    assert [port["containerPort"] for port in head["ports"]] == [6379, 8265, 8080]
    assert head["env"][-1] == {"name": "FAST", "value": "true"}
