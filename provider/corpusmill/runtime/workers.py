"""What the runner asks of whatever runs its calls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

Call = tuple[str, Callable[[], Any]]
"""A function for a worker to run, and its name in messages."""


@dataclass(frozen=True)
class FailedAttempt:
    """A failed attempt at a call, which is retried unless it was the last."""

    cause: str
    tries: int
    """How many attempts have failed in this way."""
    is_last: bool
    lost_node: bool = False
    """The whole node went away, which is seldom the call's fault. Such attempts are counted apart."""


@dataclass(frozen=True)
class SecondAttempt:
    """A slow call was started once more, and the attempt that finishes first counts."""


class Workers(Protocol):
    def cpus(self) -> int: ...

    def run(self, what: str, calls: Sequence[Call], gpus: float) -> Iterator[tuple[int, Any]]:
        """Each call's index and value, as it finishes. Before that may come a `FailedAttempt` or a `SecondAttempt`."""


@runtime_checkable
class WithActors(Protocol):
    """Workers whose processes would not otherwise last from one call to the next."""

    def run_on_actors(self, what: str, calls: Sequence[Call], gpus: float, cpus: int) -> Iterator[tuple[int, Any]]: ...


@dataclass(frozen=True)
class Actors:
    """Asks for a pool of processes that keep what they have loaded."""

    cpus: int = 1
    """That each reserves. One that only waits for a server needs none."""


class InThisProcess:
    """For a process that is no part of a Ray cluster, such as a container stage's pod."""

    def cpus(self) -> int:
        return 1

    def run(self, what: str, calls: Sequence[Call], gpus: float) -> Iterator[tuple[int, Any]]:
        return enumerate(call() for _, call in calls)
