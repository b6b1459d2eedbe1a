"""The entry point of a job without Ray: WORKERS MOST_INPUT_BYTES, with the request as a line of its input.

When it is done or its input closes, it ends all its descendants, so nothing outlives the program that started it.
"""

import os
import sys
import threading
from importlib import import_module
from typing import Any

from corpusmill.clusters.processes import adopt_orphans, end_descendants
from corpusmill.engine.garbage import collect_garbage_seldom


def _leave(code: int) -> None:
    try:
        end_descendants(grace=0)
    finally:
        os._exit(code)


def _end_with_the_parent(pipe: int) -> None:
    os.read(pipe, 1)
    _leave(1)


def main(workers: int, most_input_bytes: int) -> None:
    collect_garbage_seldom()
    adopt_orphans()
    from corpusmill.engine import job
    from corpusmill.engine.process_workers import Processes, ProcessWorkers

    argument, pipe = sys.stdin.readline().strip(), os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A user's command that reads its input must not wait for the pipe.
    import_module("corpusmill.engine.stages")  # Before the workers are forked, so that they need not repeat it.
    processes = Processes(workers or None)
    threading.Thread(target=_end_with_the_parent, args=(pipe,), daemon=True).start()

    def leave(code: int) -> None:
        processes.end()
        _leave(code)

    def on_result(result: dict[str, Any]) -> None:
        processes.input_bytes = result.get("input_bytes", processes.input_bytes)
        if processes.input_bytes > most_input_bytes:
            leave(0)  # Without releasing the run's leases, which the Ray job takes over.

    leave(job.main(argument, lambda stage, request: ProcessWorkers(stage, processes), on_result))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
