"""The pod of a container stage: we fetch the shards, the user's image works on them, and we store its files."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.kubernetes.api import Object, owned_by
from corpusmill.clusters.kubernetes.pod_template import layer, literal, overlay, pod_template, resources
from corpusmill.clusters.kubernetes.ray_cluster import with_storage
from corpusmill.recipe.extensions import Container
from corpusmill.recipe.kuberay import RAY_CONTAINER, Group, KubeRaySettings

FETCH, COMMAND, STORE = "fetch", "command", "store"
_FOLDER = "/corpusmill"
_SHARDS = {"name": "corpusmill-shards", "mountPath": _FOLDER}
# We copy one shard at a time, so a worker's size would only keep the pod waiting for a node.
_OUR_SIZE = Group(cpu="1", memory="2Gi")
# A worker's probes, ports and hooks are meant for Ray.
_OF_A_WORKER = ("image", "imagePullPolicy", "env", "envFrom", "volumeMounts", "securityContext", "workingDir")
_QUANTITIES = ("limits", "requests", "overhead", "sizeLimit")


def _split(template: Object) -> tuple[Object, Object]:
    """The pod without its containers, and the one that the settings describe. A sidecar would never let it end."""
    spec = dict(template["spec"])
    [container] = [one for one in spec.pop("containers") if one["name"] == RAY_CONTAINER]
    return template | {"spec": spec}, container


def _running(container: Object, name: str, words: Sequence[str]) -> Object:
    return dict(overlay(container, {"name": name, "command": list(map(literal, words)), "volumeMounts": [_SHARDS]}))


def _with_quantities_as_text(value: Any, is_quantity: bool = False) -> Any:
    """Kubernetes takes `cpu: 1`, and the model of a pod in its Python client does not."""
    if isinstance(value, dict):
        return {key: _with_quantities_as_text(one, is_quantity or key in _QUANTITIES) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(_with_quantities_as_text, value))
    return str(value) if is_quantity else value


def stage_pod(cluster: Object, settings: KubeRaySettings, name: str, stage: Container, request: str) -> Object:
    """`cluster` is the run's RayCluster, which owns the pod. `request` is encoded."""
    # Its nodes are those of the workers that are most like it.
    workers = (max if stage.gpus else min)(settings.workers, key=lambda group: group.gpus)
    if stage.node_selector:  # Both together might match no node.
        workers = workers.model_copy(update={"node_selector": {}})
    metadata = {"labels": Owner.of(cluster).labels, "ownerReferences": owned_by(cluster)}
    ours, worker = _split(pod_template(with_storage(cluster["metadata"]["name"], settings), workers, metadata, {}))
    copier = {key: worker[key] for key in _OF_A_WORKER if key in worker} | {"resources": resources(_OUR_SIZE)}

    # Its volumes get names of their own, or one at the same path as ours would replace that.
    sized = {"spec": {"containers": [{"name": RAY_CONTAINER, "resources": resources(stage)}]}}
    theirs, command = _split(reduce(overlay, [layer(stage, COMMAND), stage.pod_template], sized))

    def step(which: str) -> Object:
        return _running(copier, which, [settings.python, "-m", "corpusmill.engine.pod", which, name, _FOLDER, request])

    steps = {
        "initContainers": [
            step(FETCH),
            _running(command, COMMAND, [*stage.command, f"{_FOLDER}/input", f"{_FOLDER}/output"]),
        ],
        "containers": [step(STORE)],
        "restartPolicy": "Never",
    }
    base = {"apiVersion": "v1", "kind": "Pod", "spec": {"volumes": [{"name": _SHARDS["name"], "emptyDir": {}}]}}
    return dict(_with_quantities_as_text(reduce(overlay, [ours, theirs, {"spec": steps}], base)))
