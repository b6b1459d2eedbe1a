"""When a call is tried again, and when a slow one is started a second time."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeGuard

from corpusmill.errors import StorageError
from corpusmill.runtime.workers import FailedAttempt

TRIES = 4
# A piece can also be what takes its nodes down, so these are limited too.
NODE_LOSSES = 16
# A call is slow once it has taken this many times as long as the others of its step, and at least so many seconds.
_SLOW_FACTOR, _LEAST_SECONDS = 2, 10
_SECONDS_WITHOUT_COMPARISON = 60
# On a single node a second attempt helps only if the worker hangs, and it competes with the first for memory.
_MORE_PATIENCE_ON_ONE_NODE = 3
# After a fault of the storage, whose client has already tried several times.
_PAUSES = (1, 5, 20)


def is_of_storage(fault: Exception) -> bool:
    return isinstance(fault, OSError | StorageError)


def worth_another_try(raised: BaseException) -> TypeGuard[Exception]:
    from corpusmill.store.systems import is_hopeless

    return isinstance(raised, StorageError) or (isinstance(raised, OSError) and not is_hopeless(raised))


def pause_after(fault: Exception, failure: FailedAttempt) -> float:
    return _PAUSES[min(failure.tries, len(_PAUSES)) - 1] if is_of_storage(fault) else 0


@dataclass(frozen=True)
class _Failure:
    node: str | None
    lost_node: bool


class Failures:
    """Tells a call that kills its workers from one whose nodes go away."""

    def __init__(self, dead_nodes: Callable[[], Collection[str]]) -> None:
        self._dead_nodes = dead_nodes
        self._of_call: dict[int, list[_Failure]] = defaultdict(list)

    def add(self, call: int, cause: str, node: str | None, lost_node: bool) -> FailedAttempt:
        """A preempted node's workers die before Ray declares the node dead, so earlier failures are judged anew."""
        self._of_call[call].append(_Failure(node, lost_node))
        dead = self._dead_nodes()
        with_node = [failure.lost_node or failure.node in dead for failure in self._of_call[call]]
        tries = with_node.count(with_node[-1])
        return FailedAttempt(cause, tries, tries >= (NODE_LOSSES if with_node[-1] else TRIES), with_node[-1])


class Durations:
    """Of the calls that have finished, by their step."""

    def __init__(self) -> None:
        self._seconds: dict[str, list[float]] = defaultdict(list)

    def add(self, name: str, seconds: float) -> None:
        recent = self._seconds[name.partition("/")[0]]
        recent[:] = *recent[-99:], seconds

    def is_slow(self, name: str, seconds: float, nodes: int) -> bool:
        others = self._seconds[name.partition("/")[0]]
        if not others:
            return nodes > 1 and seconds > _SECONDS_WITHOUT_COMPARISON
        patience = max(_SLOW_FACTOR * statistics.median(others), _LEAST_SECONDS)
        return seconds > patience * (1 if nodes > 1 else _MORE_PATIENCE_ON_ONE_NODE)
