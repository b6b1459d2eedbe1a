"""The cluster's handle, from outside the Kubernetes cluster."""

import base64
import os

import httpx
import pytest
import yaml

from corpusmill.clusters.base import ClusterGoneError, DeadlineError
from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.reaper import reap
from corpusmill.clusters.names import stable_name
from corpusmill.clusters.watch import follow, wait_until_ready
from corpusmill.errors import UserError
from tests.cluster.support.flaky_proxy import flaky_proxy
from tests.cluster.support.handles import says
from tests.cluster.support.settings import CLUSTER, NAMESPACE, UNPULLABLE
from tests.support.commands import command
from tests.support.waiting import until

EVERY_SETTING = """
input: /in
output: /out
cluster:
  kind: kuberay
  image: corpusmill-worker:typo
  namespace: team-a
  queue: team-a
  priority_class: curation-urgent
  service_account: default
  image_pull_secrets: registry
  env: {THREADS: 4, HF_TOKEN: {secret: hub, key: token}}
  env_from_secrets: storage
  volumes: [{host_path: /corpus, mount_path: /data, read_only: true}, {mount_path: /scratch}]
  pod_template: {spec: {terminationGracePeriodSeconds: 5}}
  head: {cpu: 0.5, memory: 2Gi}
  workers:
    - {name: spot, replicas: 3, min_replicas: 2, max_replicas: 9, cpu: 4, memory: 8Gi, node_selector: {pool: cpu},
       tolerations: [{key: spot, value: "true", effect: NoSchedule}]}
    - name: gpu
      gpus: 1
      pod_template: {spec: {containers: [{name: logs, image: logs, resources: {limits: {cpu: 100m}}}]}}
"""


def test_every_setting_reaches_the_pods_and_the_gang_has_the_right_size(start, admin, plane, tmp_path):
    owner = Owner("prod", "x" * 200, "manual__2026-12-25T00:00:00+00:00")
    cluster = start(yaml.safe_load(EVERY_SETTING)["cluster"], stable_name(owner.dag_id, owner.run_id), owner=owner)
    says(cluster, "5 pods: ImagePullBackOff")
    [ray], [group] = admin.list("rayclusters"), admin.list("podgroups")
    assert Owner.of(ray) == owner
    assert [reference["uid"] for reference in group["metadata"]["ownerReferences"]] == [ray["metadata"]["uid"]]
    assert {key: group["spec"][key] for key in ("minMember", "minResources", "queue", "priorityClassName")} == {
        "minMember": 4,
        "minResources": {"cpu": "10600m", "memory": "26Gi", "nvidia.com/gpu": "1"},
        "queue": "team-a",
        "priorityClassName": "curation-urgent",
    }
    pods = {pod["metadata"]["labels"]["ray.io/group"]: pod for pod in admin.list("pods")}
    assert [name for name, pod in pods.items() if pod["metadata"]["annotations"].get("volcano.sh/preemptable")] == [
        "headgroup"
    ]
    spot = pods["spot"]["spec"]
    assert (spot["priority"], spot["terminationGracePeriodSeconds"], spot["nodeSelector"]) == (2000, 5, {"pool": "cpu"})
    assert spot["tolerations"][0] == {"key": "spot", "operator": "Equal", "value": "true", "effect": "NoSchedule"}
    assert {"name": "THREADS", "value": "4"} in spot["containers"][0]["env"]

    (tmp_path / "web.yaml").write_text(EVERY_SETTING)
    printed = command("corpusmill", "manifests", tmp_path / "web.yaml").stdout
    assert plane.kubectl("create", "--dry-run=server", "--validate=strict", "-f-", input=printed).count("created") == 2


def test_a_connections_keys_reach_the_pods_in_a_secret_that_goes_with_the_cluster(start, admin):
    storage = {"conn_id": "store", "endpoint": "http://127.0.0.1:1"}
    cluster = start({**UNPULLABLE, "storage": storage}, secrets={"AWS_SECRET_ACCESS_KEY": "the-key"})
    says(cluster, "2 pods: ImagePullBackOff")
    [secret] = [found for found in admin.list("secrets", NAMESPACE) if found["metadata"]["name"] == "cm-test-storage"]
    assert secret["data"] == {"AWS_SECRET_ACCESS_KEY": base64.b64encode(b"the-key").decode()}
    for pod in admin.list("pods"):
        assert pod["spec"]["containers"][0]["envFrom"] == [{"secretRef": {"name": "cm-test-storage"}}]
        assert {"name": "AWS_ENDPOINT_URL_S3", "value": storage["endpoint"]} in pod["spec"]["containers"][0]["env"]
    assert "the-key" not in str([admin.list("rayclusters"), admin.list("pods")])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"queue": "narrow", "workers": {"replicas": 2}}, "needs 5 of cpu, and the capability .* narrow is 3"),
        ({"queue": "narrow", "workers": {"min_replicas": 0, "max_replicas": 1, "cpu": 2}}, "needs 3500m of cpu"),
        ({"queue": "closed"}, "queue closed is Closed"),
        ({"queue": "nowhere"}, "queue nowhere does not exist"),
        ({"pod_template": {"spec": {"nodeSelectors": {}}}}, "unknown field.*nodeSelectors"),
        ({"pod_template": {"metadata": {"labels": {"a": "b c"}}}}, "will never start.*is invalid"),
        ({"priority_class": "nothing"}, "no PriorityClass with name nothing"),
        ({"env": {"RAY_REDIS_ADDRESS": "redis"}}, "InvalidRayClusterSpec.*RAY_REDIS_ADDRESS"),
    ],
)
def test_what_can_never_start_fails_early(start, settings, message):
    with pytest.raises(UserError, match=message):
        wait_until_ready(start({**UNPULLABLE, "startup_timeout": 30, "queue_timeout": 30, **settings}))


def test_queueing_and_starting_have_separate_deadlines_and_say_why(start):
    first = start({**UNPULLABLE, "queue": "narrow", "startup_timeout": 6}, "cm-first")
    says(first, 'starting. 2 pods: ImagePullBackOff: Back-off pulling image "corpusmill-worker:typo"')
    second = start({**UNPULLABLE, "queue": "narrow", "queue_timeout": 6, "startup_timeout": 0.1}, "cm-second")
    with pytest.raises(DeadlineError, match=r"queue_timeout of 6 s.*Pending in the queue narrow: queue resource quota"):
        wait_until_ready(second)
    with pytest.raises(DeadlineError, match=r"startup_timeout of 6 s.*ImagePullBackOff"):
        wait_until_ready(first)


def test_a_gang_is_placed_whole_or_not_at_all(start, admin):
    says(start({**UNPULLABLE, "workers": {"node_selector": {"pool": "none"}}}), "tasks in gang unschedulable")
    assert [pod["spec"].get("nodeName") for pod in until(lambda: admin.list("pods"))] == [None, None]


def test_a_worker_beyond_the_gang_hides_no_pods_trouble(start):
    extra = {"name": "extra", "min_replicas": 0, "replicas": 1, "node_selector": {"pool": "none"}}
    says(start({**UNPULLABLE, "workers": [{}, extra]}), "starting. 2 pods: ImagePullBackOff")


@pytest.mark.thorough
def test_a_job_whose_workers_never_come_says_why_and_meets_the_deadline(start, admin):
    workers = {"min_replicas": 0, "max_replicas": 1, "image": UNPULLABLE["image"]}
    wait_until_ready(start({**CLUSTER, "workers": workers}))
    cluster = start({**CLUSTER, "workers": workers, "startup_timeout": 5})
    cluster.jobs().submit("stuck", "sleep 600")
    [ray] = admin.list("rayclusters")
    scaled_up = [{**ray["spec"]["workerGroupSpecs"][0], "replicas": 1}]  # As the autoscaler would.
    admin.patch("rayclusters", ray, {"spec": {"workerGroupSpecs": scaled_up}})
    lines = []
    with pytest.raises(DeadlineError, match="startup_timeout"):
        follow(cluster, "stuck", lines.append)
    assert any("starting. 1 pod: ImagePullBackOff" in line for line in lines)


def test_a_missing_claim_is_named(start):
    says(start({**UNPULLABLE, "volumes": {"claim": "typo", "mount_path": "/a"}}), "Claim typo does not exist")


@pytest.mark.skipif(bool(os.environ.get("CORPUSMILL_TEST_KUBERAY_PLUGIN")), reason="the plugin takes every cluster")
def test_the_default_scheduler_needs_no_pod_group(start, admin):
    settings = {**UNPULLABLE, "scheduler": "default", "queue": None, "workers": {"node_selector": {"pool": "none"}}}
    says(start(settings), "didn't match Pod's node affinity/selector")
    assert admin.list("podgroups") == []


def test_it_goes_with_its_last_user_and_its_name_can_be_used_again_at_once(start, admin):
    cluster = start(UNPULLABLE)
    says(cluster, "ImagePullBackOff")
    cluster.acquire("second")
    cluster.release("first")
    [before] = admin.list("rayclusters")
    cluster.release("second")
    with pytest.raises(ClusterGoneError):
        cluster.waiting_for()
    cluster.acquire("third")
    says(cluster, "2 pods: ImagePullBackOff")
    assert admin.list("rayclusters")[0]["metadata"]["uid"] != before["metadata"]["uid"]


def test_a_403_names_the_missing_permission(start, connect):
    with pytest.raises(
        UserError, match=r'cannot \w+ resource "rayclusters" in API group "ray.io" in the namespace "default"'
    ):
        start(CLUSTER, api=connect(namespace="default"))
    with pytest.raises(UserError, match=r'cannot get resource "services/proxy"'):
        connect(namespace="default").jobs_by_proxy("head", "token").version()
    with pytest.raises(UserError, match="refused the connection's credentials"):
        start(CLUSTER, api=connect(token="wrong"))


def test_a_job_runs_once_through_a_flaky_api_server_and_no_log_line_is_lost_or_repeated(start, connect, admin):
    admin.create("secrets", {"metadata": {"name": "hub", "namespace": NAMESPACE}, "stringData": {"WORD": "line"}})
    with flaky_proxy(admin.http) as (address, faults):
        cluster = start({**CLUSTER, "env_from_secrets": "hub"}, api=connect(address=address))
        wait_until_ready(cluster)
        cluster.jobs().submit("count", "for n in $(seq 20); do echo $WORD $n; sleep 0.3; done")
        lines = []
        assert follow(cluster, "count", lines.append).succeeded
        assert [line for line in lines if line.startswith("line")] == [f"line {n}" for n in range(1, 21)]
        assert httpx.get(f"http://cm-test-head-svc.{NAMESPACE}.svc:8265/api/jobs/", trust_env=False).status_code == 401
        cluster.release("first")
    assert set(faults) == {None, 429, 503, "dropped"}
    admin.call("DELETE", "secrets", NAMESPACE, "hub")


def test_the_reaper_takes_only_our_expired_clusters(start, connect, admin):
    lapsed = {**UNPULLABLE, "lease": 0.001}
    start(lapsed, "cm-dead", owner=Owner("prod", "dag", "over"))
    start(lapsed, "cm-killed-process")
    start(lapsed, "cm-live", owner=Owner("prod", "dag", "live"))
    no_time = dict.fromkeys(["queue_timeout", "startup_timeout", "run_timeout"], 0.001)
    start(lapsed | no_time, "cm-overdue", owner=Owner("prod", "dag", "live"))
    start(lapsed, "cm-other-airflow", owner=Owner("staging", "dag", "over"))
    start(UNPULLABLE, "cm-unexpired", owner=Owner("prod", "dag", "over"))
    start(lapsed, "cm-not-ours")
    admin.patch(
        "rayclusters", {"metadata": {"name": "cm-not-ours", "namespace": NAMESPACE}}, {"metadata": {"labels": None}}
    )
    reaped = []
    # One that its operator is changing just then is left for the next round.
    until(lambda: reaped.extend(reap(connect(), "prod", lambda owner: owner.run_id == "live")) or len(reaped) >= 3)
    assert sorted(reaped) == ["cm-dead", "cm-killed-process", "cm-overdue"]
