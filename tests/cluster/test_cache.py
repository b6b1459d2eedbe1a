"""Fluid's objects, under its CRDs. The whole run through a mount is in test_pool.py."""

import json

import pytest
import yaml

from corpusmill.airflow import CreateFluidCacheOperator
from corpusmill.clusters.kubernetes.api import RAY_CLUSTERS
from corpusmill.clusters.kubernetes.fluid.cache import FluidCache, delete_cache
from corpusmill.clusters.kubernetes.reaper import reap
from corpusmill.errors import UserError
from corpusmill.recipe.fluid import Fluid
from tests.cluster.support.handles import says
from tests.cluster.support.settings import NAMESPACE, UNPULLABLE
from tests.support.commands import command
from tests.support.data import write_jsonl
from tests.support.waiting import until


def cached(data=(), **fluid):
    return {**UNPULLABLE, "cache": {"fluid": fluid}, "data": data}


def folders_of(pod):
    return json.loads(next(v["value"] for v in pod["spec"]["containers"][0]["env"] if v["name"] == "CORPUSMILL_CACHED"))


def test_two_sources_are_joined_prefetched_mounted_and_removed_after_the_pods(start, admin, fluid, tmp_path):
    sources = [str(write_jsonl(tmp_path / name / "day" / "a.jsonl", ["x"]).parents[1]) for name in ("web", "books")]
    fluid.may_finish = False
    cluster = start(cached([f"{sources[0]}/day/*.jsonl", sources[1], "/elsewhere"], mount=sources))
    until(lambda: cluster.caching() == (False, "Dataset cm-test is 40.0% cached, and its DataLoad is Executing"))
    fluid.may_finish = True
    until(lambda: cluster.caching() == (True, "Dataset cm-test is 100.0% cached, and its DataLoad is Complete"))
    assert admin.list("dataloads")[0]["spec"]["target"] == [{"path": "/source-1/day"}, {"path": "/source-2"}]
    says(cluster, "2 pods: ImagePullBackOff")
    for pod in admin.list("pods"):
        assert folders_of(pod) == dict(zip(sources, ["/mnt/fluid/source-1", "/mnt/fluid/source-2"], strict=True))
        [term] = pod["spec"]["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"]
        assert term["preference"]["matchExpressions"][0]["key"] == f"fluid.io/s-{NAMESPACE}-cm-test"
    cluster.release("first")
    assert fluid.users_at_deletion == [([], True)]


def test_a_dataset_that_was_there_is_used_and_stays(start, admin, connect, fluid, tmp_path):
    with pytest.raises(UserError, match="There is no Fluid Dataset theirs"):
        start(cached(dataset="theirs"))
    # Under the cluster's own name, which is the worst case.
    theirs = {"apiVersion": "data.fluid.io/v1alpha1", "metadata": {"name": "cm-test", "namespace": NAMESPACE}}
    mounts = [{"name": "crawl", "mountPoint": f"local://{tmp_path}/"}]
    dataset = admin.create("datasets", {**theirs, "kind": "Dataset", "spec": {"mounts": mounts}})
    with pytest.raises(UserError, match="No input lies in a mount of the Fluid Dataset cm-test"):
        FluidCache(connect(), "other", Fluid(dataset="cm-test")).create({}, ["s3://crawl/2026"])
    cluster = start(cached([f"{tmp_path}/day"], dataset="cm-test"))
    says(cluster, "starting. Dataset cm-test is NotBound")
    runtime = admin.create("alluxioruntimes", {**theirs, "kind": "AlluxioRuntime"})
    says(cluster, "ImagePullBackOff")
    assert folders_of(admin.list("pods")[0]) == {str(tmp_path): "/mnt/fluid/crawl"}
    assert admin.list("dataloads")[0]["spec"]["target"] == [{"path": "/crawl/day"}]
    cluster.delete()
    reap(connect(), "tests", lambda owner: False)
    assert (fluid.users_at_deletion, admin.list("dataloads"), len(admin.list("alluxioruntimes"))) == ([], [], 1)
    admin.on("DELETE", "datasets", dataset), admin.on("DELETE", "alluxioruntimes", runtime)
    until(lambda: not admin.list("datasets"))


def test_a_cache_without_room_counts_as_queued_and_one_that_is_lost_comes_back(start, admin, connect):
    start(UNPULLABLE | {"queue": "narrow"}, "first")
    second = start(cached(mount="s3://crawl") | {"queue": "narrow"})
    says(second, "queued. PodGroup ray-cm-test-pg is Pending")
    connect().delete(RAY_CLUSTERS, "first")
    says(second, "starting. Dataset cm-test is NotBound")
    spec = {"schedulerName": "none", "containers": [{"name": "master", "image": "alluxio"}]}
    metadata = {"name": "master", "namespace": NAMESPACE, "labels": {"release": "cm-test"}}
    master = admin.create("pods", {"metadata": metadata, "spec": spec})
    says(second, "queued. Dataset cm-test is NotBound; its pods have no nodes yet")
    admin.on("DELETE", "pods", master)
    delete_cache(connect(), "cm-test")
    says(second, "is NotBound")
    assert (len(admin.list("alluxioruntimes")), admin.list("dataloads")) == (1, [])
    second.delete()


def test_the_operator_prefetches_each_days_data(admin, connect, monkeypatch):
    monkeypatch.setattr("corpusmill.airflow.operators.fluid.kubernetes_for", lambda *_: connect())
    for day in ("1", "2"):
        CreateFluidCacheOperator(task_id="t", name="kept", fluid={"mount": "s3://c"}, data=f"s3://c/{day}").execute({})
        assert admin.list("dataloads")[0]["spec"]["target"] == [{"path": f"/source-1/{day}"}]
    delete_cache(connect(), "kept")


def test_the_reaper_takes_only_a_cache_whose_cluster_is_gone(start, admin, connect):
    def datasets():
        return [dataset["metadata"]["name"] for dataset in admin.list("datasets")]

    (alone := FluidCache(connect(), "alone", Fluid(mount="s3://crawl"))).create({}, [])
    start(cached(mount="s3://crawl"))
    reap(connect(), "tests", lambda owner: False)
    assert datasets() == ["alone", "cm-test"]
    connect().delete(RAY_CLUSTERS, "cm-test")
    until(lambda: reap(connect(), "tests", lambda owner: False) or datasets() == ["alone"])
    alone.delete()


def test_the_manifests_of_juicefs_under_yunikorn_pass_strict_validation(plane, tmp_path):
    mount = {"source": "/data", "mount_point": "juicefs:///", "name": "corpus", "options": {"storage": "s3"}}
    fluid = {"runtime": "juicefs", "mount": mount, "secret_options": {"metaurl": {"secret": "juice", "key": "url"}}}
    cluster = cached(**fluid) | {"scheduler": "yunikorn", "queue": "root.curation.team-a", "workers": "auto"}
    (tmp_path / "r.yaml").write_text(json.dumps({"input": "/data/web", "output": "/out", "cluster": cluster}))
    printed = command("corpusmill", "manifests", tmp_path / "r.yaml").stdout
    objects = list(yaml.safe_load_all(printed))
    assert [one["kind"] for one in objects] == ["RayCluster", "Dataset", "JuiceFSRuntime", "DataLoad"]
    assert objects[-1]["spec"]["target"] == [{"path": "/web"}]
    assert (
        plane.kubectl("create", "--validate=strict", "--dry-run=server", "-f", "-", input=printed).count("created") == 4
    )
