"""Which cluster gets a run. A pure function of what the run needs and of each cluster's state."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from corpusmill.clusters.pool.packing import Gang, Node, Room, pack, total
from corpusmill.recipe.fluid import below


class Fit(IntEnum):
    NOW = 0
    LATER = 1
    WITH_MORE_NODES = 2
    NEVER = 3


@dataclass(frozen=True)
class Candidate:
    name: str
    gang: Gang = ()
    cost: float = 0
    near: Sequence[str] = ()
    nodes: Sequence[Node] = ()
    ahead: Sequence[Gang] = ()
    """Gangs that are admitted, and have no nodes yet."""
    queue_room: Room = field(default_factory=dict)
    """What is left after the gangs that run, are admitted or wait in it. A missing resource is unlimited."""
    refusal: str | None = None
    largest: Gang = ()
    """The pods with every group at its `max_replicas`."""


@dataclass(frozen=True)
class Ranked:
    name: str
    fit: Fit
    why: str
    nearness: float = 0
    """The share of the inputs that are near."""
    cost: float = 0
    starved: bool = False
    fit_when_grown: Fit = Fit.NOW

    @property
    def rank(self) -> tuple[Fit, bool, Fit, float, float, str]:
        return self.fit, self.starved, self.fit_when_grown, -self.nearness, self.cost, self.name


_LOSSES = (
    "it has less room",
    "the run has already waited too long there",
    "it has less room to grow",
    "it is further from the data",
    "it costs more",
    "it is a tie",
)


def _nodes_after_those_ahead(candidate: Candidate) -> Sequence[Node]:
    nodes = candidate.nodes
    for other in candidate.ahead:
        nodes = pack(other, nodes) or nodes
    return nodes


def _fit(candidate: Candidate, gang: Gang, nodes: Sequence[Node]) -> tuple[Fit, str]:
    if candidate.refusal:
        return Fit.NEVER, candidate.refusal
    has_nodes = pack(gang, nodes) is not None
    if not has_nodes and pack(gang, [replace(node, free=node.size) for node in nodes]) is None:
        return Fit.WITH_MORE_NODES, f"the gang would not fit even if its {len(nodes)} nodes were empty"
    if short := sorted(name for name, asked in total(gang).items() if asked > candidate.queue_room.get(name, asked)):
        return Fit.LATER, f"the queue has too little {' and '.join(short)} left"
    if not has_nodes:
        behind = f", after the {len(candidate.ahead)} gangs and pods that wait for them" if candidate.ahead else ""
        return Fit.LATER, f"its nodes have no room for all pods{behind}"
    return Fit.NOW, "the gang fits now"


def rank(candidates: Sequence[Candidate], data: Sequence[str], starved: Collection[str] = ()) -> list[Ranked]:
    """The best first: by the gang's fit, then by its fit when grown, then by nearness, then by cost."""
    ranking = []
    for one in candidates:
        near = sum(any(below(folder, location) is not None for folder in one.near) for location in data)
        nodes = _nodes_after_those_ahead(one)
        fit, why = _fit(one, one.gang, nodes)
        grown = _fit(one, one.largest, nodes)[0] if one.largest else Fit.NOW
        ranking.append(Ranked(one.name, fit, why, near / max(len(data), 1), one.cost, one.name in starved, grown))
    return sorted(ranking, key=lambda option: option.rank)


def in_words(ranked: Sequence[Ranked]) -> list[str]:
    """Each cluster's rank, and why it lost."""
    lines = []
    for one in ranked:
        if one.fit is Fit.NEVER:
            lines.append(f"{one.name}: passed over, because {one.why}")
            continue
        losses = (loss for loss, own, best in zip(_LOSSES, one.rank, ranked[0].rank, strict=True) if own != best)
        verdict = "chosen" if one is ranked[0] else f"lost, because {next(losses)}"
        lines.append(f"{one.name}: {verdict} ({one.why}; {one.nearness:.0%} of the inputs are near; cost {one.cost:g})")
    return lines
