"""Where a run's place is noted. No Kubernetes cluster can hold that, since any of them may be out of reach."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Placement:
    member: str
    time: float
    """When that cluster was chosen."""
    first_time: float
    """When the run's first one was."""
    data: list[str] = field(default_factory=list)
    starved: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    leaving: str | None = None
    """During a move, the cluster that may still hold the run."""
    users: list[str] = field(default_factory=list)
    """During a move, those that are taken along."""


class Ledger(ABC):
    @abstractmethod
    def read(self, name: str) -> Placement | None: ...

    @abstractmethod
    def write(self, name: str, placement: Placement | None) -> None: ...


class LedgerInMemory(Ledger):
    """For a run that is one process."""

    def __init__(self) -> None:
        self._placements: dict[str, Placement | None] = {}

    def read(self, name: str) -> Placement | None:
        return self._placements.get(name)

    def write(self, name: str, placement: Placement | None) -> None:
        self._placements[name] = placement
