"""The entry point of a job without Ray: WORKERS MOST_INPUT_BYTES, with the request as a line of its input.

It leads a process group, and ends that group when its input closes, so nothing outlives the program that started it.
"""

import os
import signal
import sys
import threading
from importlib import import_module
from typing import Any

from corpusmill.engine.garbage import collect_garbage_seldom


def _end_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGKILL)


def main(workers: int, most_input_bytes: int) -> None:
    collect_garbage_seldom()
    from corpusmill.engine import job
    from corpusmill.engine.process_workers import Processes, ProcessWorkers

    argument = sys.stdin.readline().strip()
    import_module("corpusmill.engine.stages")  # Before the workers are forked, so that they need not repeat it.
    processes = Processes(workers or None)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()

    def leave(code: int) -> None:
        processes.end()
        os._exit(code)

    def on_result(result: dict[str, Any]) -> None:
        processes.input_bytes = result.get("input_bytes", processes.input_bytes)
        if processes.input_bytes > most_input_bytes:
            leave(0)  # Without releasing the run's leases, which the Ray job takes over.

    leave(job.main(argument, lambda stage, request: ProcessWorkers(stage, processes), on_result))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
