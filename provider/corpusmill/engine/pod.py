"""The entry point of the containers that stand before and after a user's, in a container stage's pod."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from corpusmill.engine.protocol import Request, failure_line, result_line
from corpusmill.engine.stages import job_for, storage_faults_explained
from corpusmill.recipe.graph import POD_PREFIX
from corpusmill.stages import containers, split
from corpusmill.stages import plan as planning
from corpusmill.stages.job import Call


class _NoWorkers:
    """A pod is no part of the Ray cluster. It only looks up what the cluster has done."""

    def cpus(self) -> int:
        return 1

    def run(self, what: str, calls: Sequence[Call], gpus: float) -> Iterator[tuple[int, Any]]:
        return ((index, call()) for index, (_, call) in enumerate(calls))


def main(action: str, name: str, folder: str, argument: str) -> int:
    stage = POD_PREFIX + name
    try:
        with storage_faults_explained():
            job = job_for(Request.parse(argument), stage, _NoWorkers())
            plan = planning.load(job)
            step = {"fetch": containers.fetch, "store": containers.store}[action]
            print(result_line(stage, step(job, plan, name, split.own_shards(job, plan), Path(folder))))
    except Exception as error:
        print(failure_line(stage, error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
