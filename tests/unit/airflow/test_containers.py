import io
from copy import deepcopy
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from airflow.serialization.serialized_objects import DagSerialization
from rich.console import Console

from corpusmill.airflow import CurationDag
from corpusmill.airflow.pod_stages import stages_in_airflow
from corpusmill.cli.progress import StageProgress
from corpusmill.clusters.base import DeadlineError
from corpusmill.clusters.kubernetes.annotations import stamp
from corpusmill.clusters.kubernetes.stage_pod import stage_pod
from corpusmill.clusters.kubernetes.stage_pod_status import doing, has_ended, has_succeeded
from corpusmill.engine.protocol import result_line
from corpusmill.errors import UserError
from corpusmill.recipe.loading import parse_recipe

SCORE = {
    "image": "scorer",
    "command": ["score", "$(HOME)"],
    "signals": "score",
    "gpus": 1,
    "env": {"MINE": "1"},
    "node_selector": {"card": "a100"},
    "volumes": [{"claim": "models", "mount_path": "/data"}],
}
CLUSTER = {
    "kind": "kuberay",
    "image": "worker",
    "service_account": "curator",
    "storage": {"conn_id": "store", "region": "r"},
    "node_selector": {"zone": "a"},
    "volumes": [{"claim": "corpus", "mount_path": "/data"}],
    "pod_template": {"spec": {"containers": [{"name": "logs", "image": "logs"}]}},
    "workers": [{"name": "gpu", "gpus": 1, "image": "cuda"}, {"node_selector": {"pool": "cpu"}}],
}
OWNER = {"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": {"name": "cm-test", "uid": "1"}}
RECIPE = {
    "input": "/in",
    "output": "/out",
    "containers": {"score": SCORE, "plain": {"command": "true", "signals": "other"}},
    "cluster": CLUSTER,
}


def request_of(task):
    ti = SimpleNamespace(xcom_pull=lambda *_, **__: None)
    run = SimpleNamespace(logical_date=SimpleNamespace(isoformat=lambda: "2026-01-01"))
    return task._request({"ti": ti, "dag_run": run, "params": {}}, "cm-test")


def test_a_container_with_an_image_is_a_task_between_annotate_and_filter():
    dag = CurationDag("d", recipe=RECIPE)
    pod = DagSerialization.from_dict(DagSerialization.to_dict(dag)).get_task("container_score")
    assert (pod.upstream_task_ids, pod.downstream_task_ids) == ({"annotate", "split"}, {"filter"})
    assert (pod.get_needs_expansion(), "container_plain" in dag.task_ids) == (True, False)
    assert "KubernetesPodOperator" in [base.__name__ for base in type(dag.get_task("container_score")).__mro__]
    request = request_of(dag.get_task("annotate"))
    assert (request.has_pods, request.has_gpus) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "has_gpus"),
    [
        ({"recipe": RECIPE, "cluster": {"kind": "local"}}, False),
        ({"recipe": lambda _: RECIPE, "cluster": CLUSTER}, True),
    ],
)
def test_elsewhere_annotate_runs_the_command(arguments, has_gpus):
    dag = CurationDag("d", **arguments)
    request = request_of(dag.get_task("annotate"))
    assert ("container_score" in dag.task_ids, request.has_pods, request.has_gpus) == (False, False, has_gpus)


def test_the_terminal_can_show_the_task():
    recipe, screen = parse_recipe(RECIPE), io.StringIO()
    progress = StageProgress(stages_in_airflow(recipe, recipe.cluster), Console(file=screen), mapped=True)
    progress.read_line(result_line("container_score", {"documents": 2, "reused": False}))
    assert screen.getvalue().split() == ["container_score", "0", "s", "2", "documents"]


def test_the_users_container_has_its_own_settings_and_none_of_ours():
    recipe = parse_recipe(RECIPE)
    spec = stage_pod(OWNER, recipe.cluster, "score", recipe.containers["score"], "REQUEST")["spec"]
    (fetch, command), [store] = spec["initContainers"], spec["containers"]
    claims = {volume["name"]: volume.get("persistentVolumeClaim", {}).get("claimName") for volume in spec["volumes"]}

    def mounted(container):
        return {mount["mountPath"]: claims[mount["name"]] for mount in container["volumeMounts"]}

    assert command["command"] == ["score", "$$(HOME)", "/corpusmill/input", "/corpusmill/output"]
    assert (command["env"], "envFrom" in command) == ([{"name": "MINE", "value": "1"}], False)
    assert mounted(command) == {"/data": "models", "/corpusmill": None}
    assert command["resources"]["limits"]["nvidia.com/gpu"] == "1"
    for ours in (fetch, store):
        assert (ours["image"], ours["envFrom"]) == ("cuda", [{"secretRef": {"name": "cm-test-storage"}}])
        assert mounted(ours) == {"/data": "corpus", "/corpusmill": None}
        assert ours["command"][3:] == [ours["name"], "score", "/corpusmill", "REQUEST"]
    assert (spec["nodeSelector"], spec["serviceAccountName"]) == ({"zone": "a", "card": "a100"}, "curator")


def test_a_stage_without_gpus_goes_where_such_workers_do_and_may_bring_its_own_disk():
    disk = {"name": "corpusmill-shards", "emptyDir": {"sizeLimit": 10**12}}
    stage = SCORE | {"gpus": 0, "node_selector": {}, "pod_template": {"spec": {"volumes": [disk]}}}
    recipe = parse_recipe(RECIPE | {"containers": {"score": stage}})
    spec = stage_pod(OWNER, recipe.cluster, "score", recipe.containers["score"], "REQUEST")["spec"]
    assert spec["nodeSelector"] == {"zone": "a", "pool": "cpu"}
    assert disk | {"emptyDir": {"sizeLimit": "1000000000000"}} in spec["volumes"]


def test_a_pod_waits_for_its_quota_and_for_no_other_refusal():
    task = CurationDag("d", recipe=RECIPE).get_task("container_score")
    task.poll_interval, home = 0, Mock(settings=parse_recipe(RECIPE).cluster)
    home.api.create.side_effect = [UserError("exceeded quota: pods"), None, UserError("forbidden")]
    task._create(home, {})
    assert home.api.create.call_count == 2
    with pytest.raises(UserError, match=r"The container score failed\. forbidden"):
        task._create(home, {})


def test_only_waiting_counts_against_the_clusters_time_limits():
    settings, api = parse_recipe(RECIPE).cluster, SimpleNamespace(find=lambda *_, **__: [])
    unplaced = {"type": "PodScheduled", "status": "False", "message": "Insufficient cpu"}
    pod = {
        "metadata": {"uid": "1", "creationTimestamp": stamp(-3600)},
        "spec": {},
        "status": {"conditions": [unplaced]},
    }
    assert doing(api, pod, settings) == "The pod is queued. Insufficient cpu"
    pod["spec"]["nodeName"] = "node"
    with pytest.raises(DeadlineError, match="still starting after the cluster's startup_timeout of 900 s"):
        doing(api, pod, settings)

    def with_command(state):
        changed = deepcopy(pod)
        changed["status"]["initContainerStatuses"] = [{"name": "command", "state": state}]
        return changed

    assert doing(api, with_command({"running": {}}), settings) == "Running the command"
    just_ended = with_command({"terminated": {"exitCode": 0, "finishedAt": stamp()}})
    assert (doing(api, just_ended, settings), has_ended(just_ended)) == ("The pod is starting.", False)
    assert has_ended(with_command({"terminated": {"exitCode": 3, "message": "A document's words"}}))
    just_ended["status"]["containerStatuses"] = [{"name": "store", "state": {"terminated": {"exitCode": 0}}}]
    assert has_ended(just_ended) and has_succeeded(just_ended)
