"""Runs pieces in this process, and notes what each cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from corpusmill.runtime.workers import Call, InThisProcess


class PieceTimes(InThisProcess):
    def __init__(self) -> None:
        self.seconds: dict[str, list[float]] = defaultdict(list)
        """Of the CPU, by the name of the step."""

    def run(self, what: str, calls: Sequence[Call], gpus: float = 0) -> Iterator[tuple[int, Any]]:
        for index, (name, call) in enumerate(calls):
            done = call()
            self.seconds[name.partition("/")[0]].append(done.cpu_seconds)
            yield index, done

    def of(self, *steps: str) -> list[float]:
        return [seconds for step in steps for seconds in self.seconds[step]]
