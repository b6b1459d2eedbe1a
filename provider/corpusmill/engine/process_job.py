"""The entry point of a job without Ray: WORKERS MOST_INPUT_BYTES CHECKS_PATHS, with the request as a line of its input.

When it is done or its input closes, it ends all its descendants, so nothing outlives the program that started it.
"""

import os
import sys
import threading
from typing import Any

from corpusmill.clusters.processes import adopt_orphans, end_descendants
from corpusmill.engine.garbage import collect_garbage_seldom
from corpusmill.engine.protocol import Request


def _leave(code: int) -> None:
    try:
        end_descendants(grace=0)
    finally:
        os._exit(code)


def _end_with_the_parent(pipe: int) -> None:
    os.read(pipe, 1)
    _leave(1)


def _check_paths(request: Request) -> None:
    from corpusmill.recipe.loading import parse_recipe
    from corpusmill.stages.plan.early_checks import check_paths

    check_paths(parse_recipe(request.recipe))


def main(workers: int, most_input_bytes: int, checks_paths: int) -> None:
    collect_garbage_seldom()
    adopt_orphans()
    from corpusmill.engine import job
    from corpusmill.engine.before_forking import load_what_workers_share
    from corpusmill.engine.process_workers import Processes, ProcessWorkers

    argument, pipe = sys.stdin.readline().strip(), os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A user's command that reads its input must not wait for the pipe.
    load_what_workers_share(argument)
    processes = Processes(workers or None)
    threading.Thread(target=_end_with_the_parent, args=(pipe,), daemon=True).start()

    def leave(code: int) -> None:
        processes.end()
        _leave(code)

    def on_result(result: dict[str, Any]) -> None:
        processes.input_bytes = result.get("input_bytes", processes.input_bytes)
        if processes.input_bytes > most_input_bytes:
            leave(0)  # Without releasing the run's leases, which the Ray job takes over.

    check = _check_paths if checks_paths else lambda request: None
    leave(job.main(argument, lambda stage, request: ProcessWorkers(stage, processes), on_result, check))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
