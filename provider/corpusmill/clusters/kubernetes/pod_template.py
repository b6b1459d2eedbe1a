"""From a group's settings to its pod template."""

from functools import reduce
from typing import Any

from corpusmill.clusters.kubernetes.api import Object
from corpusmill.clusters.names import stable_name
from corpusmill.recipe.kuberay import RAY_CONTAINER, Group, KubeRaySettings, Pods, Toleration, Volume
from corpusmill.recipe.kubernetes_values import SecretKey

_LISTS_BY_KEY = {
    **dict.fromkeys(["containers", "initContainers", "env", "volumes", "imagePullSecrets"], "name"),
    "volumeMounts": "mountPath",
    "ports": "containerPort",
}


def overlay(base: Any, over: Any, field: str = "") -> Any:
    """Mappings merge, items with the same name merge, lists that only ever grow do so, and the rest is replaced."""
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: overlay(base.get(key), value, key) for key, value in over.items()}
    if not (isinstance(base, list) and isinstance(over, list)):
        return over
    key = _LISTS_BY_KEY.get(field)
    if key and all(isinstance(item, dict) and key in item for item in base + over):
        items = {item[key]: item for item in base}
        # A variable's value and a volume's source exclude their alternatives, so only containers merge.
        for item in over:
            items[item[key]] = overlay(items.get(item[key]), item) if field == "containers" else item
        return list(items.values())
    return base + over if field in ("tolerations", "envFrom") else over


def _given(**fields: Any) -> Object:
    return {name: value for name, value in fields.items() if value}


def _toleration(given: Toleration) -> Object:
    return _given(key=given.key, operator="Equal" if given.value else "Exists", value=given.value, effect=given.effect)


def _source(volume: Volume) -> Object:
    return _given(
        persistentVolumeClaim=_given(claimName=volume.claim),
        configMap=_given(name=volume.config_map),
        secret=_given(secretName=volume.secret),
        hostPath=_given(path=volume.host_path),
    ) or {"emptyDir": {}}


def literal(text: str) -> str:
    """The kubelet would expand $(NAME) in a variable or a command."""
    return text.replace("$", "$$")


def variable(name: str, value: str | SecretKey) -> Object:
    if isinstance(value, SecretKey):
        return {"name": name, "valueFrom": {"secretKeyRef": {"name": value.secret, "key": value.key}}}
    return {"name": name, "value": literal(value)}


def layer(pods: Pods, *whose: str) -> Object:
    """A later layer's volume replaces one at the same path, unless `whose` tells them apart."""
    volumes = {stable_name(volume.mount_path, *whose): volume for volume in pods.volumes}
    container = _given(
        name=RAY_CONTAINER,
        image=pods.image,
        env=[variable(name, value) for name, value in pods.env.items()],
        envFrom=[{"secretRef": {"name": name}} for name in pods.env_from_secrets],
        volumeMounts=[_given(name=name, mountPath=v.mount_path, readOnly=v.read_only) for name, v in volumes.items()],
    )
    spec = _given(
        containers=[container],
        imagePullSecrets=[{"name": name} for name in pods.image_pull_secrets],
        serviceAccountName=pods.service_account,
        nodeSelector=pods.node_selector,
        tolerations=list(map(_toleration, pods.tolerations)),
        volumes=[{"name": name, **_source(volume)} for name, volume in volumes.items()],
    )
    return {"spec": spec}


def resources(group: Group) -> Object:
    # Requests equal limits: Ray sizes itself by the limits, and the queue is charged the requests.
    size = {"cpu": group.cpu, "memory": group.memory, **({group.gpu_resource: str(group.gpus)} if group.gpus else {})}
    return {"requests": size, "limits": size}


def pod_template(settings: KubeRaySettings, group: Group, metadata: Object, ports: dict[str, int]) -> Object:
    container = {
        "name": RAY_CONTAINER,
        "resources": resources(group),
        "env": [variable("RAY_USAGE_STATS_ENABLED", "0")],
        **_given(ports=[{"name": name, "containerPort": port} for name, port in ports.items()]),
    }
    base = {"metadata": metadata, "spec": _given(containers=[container], priorityClassName=settings.priority_class)}
    return dict(reduce(overlay, [layer(settings), layer(group), settings.pod_template, group.pod_template], base))
