"""Whether a gang fits onto nodes, pod by pod."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

Room = Mapping[str, float]
"""In whole numbers of some unit, so that no rounding decides a fit."""


@dataclass(frozen=True)
class Pods:
    """So many of one kind."""

    count: int
    requests: Room
    node_selector: Mapping[str, str] = field(default_factory=dict)
    tolerations: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class Node:
    size: Room
    free: Room
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[Mapping[str, Any]] = ()


Gang = Sequence[Pods]


def _tolerates(toleration: Mapping[str, Any], taint: Mapping[str, Any]) -> bool:
    same = all(toleration.get(key) in (None, "", taint.get(key)) for key in ("key", "effect"))
    return same and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))


def may_run_on(pods: Pods, node: Node) -> bool:
    barring = [taint for taint in node.taints if taint["effect"] != "PreferNoSchedule"]
    tolerated = all(any(_tolerates(toleration, taint) for toleration in pods.tolerations) for taint in barring)
    return tolerated and pods.node_selector.items() <= node.labels.items()


def _places(pods: Pods, node: Node) -> int:
    each = [int(max(node.free.get(name, 0), 0) // asked) for name, asked in pods.requests.items() if asked]
    return min([pods.count, *each]) if may_run_on(pods, node) else 0


def pack(gang: Gang, nodes: Sequence[Node]) -> list[Node] | None:
    """The nodes with the whole gang on them, or None.

    The pods with the least choice go first, each onto the fullest node. That can miss a tight fit, but invents none.
    """
    packed = list(nodes)
    for pods in sorted(gang, key=lambda pods: sum(_places(replace(pods, count=1 << 20), node) for node in nodes)):
        left = pods.count
        for index in sorted(range(len(packed)), key=lambda index: packed[index].free.get("cpu", 0)):
            node = packed[index]
            if taken := min(left, _places(pods, node)):
                free = {name: amount - taken * pods.requests.get(name, 0) for name, amount in node.free.items()}
                packed[index], left = replace(node, free=free), left - taken
        if left:
            return None
    return packed


def total(gang: Gang) -> dict[str, float]:
    names = {name for pods in gang for name in pods.requests}
    return {name: sum(pods.count * pods.requests.get(name, 0) for pods in gang) for name in names}
