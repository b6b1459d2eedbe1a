"""The entry point of a stage's Ray job."""

import gc
import sys
import traceback
from collections.abc import Callable
from typing import Any

from corpusmill.clusters.local.forks import continue_in_a_fork
from corpusmill.engine.garbage import collect_garbage_seldom
from corpusmill.engine.protocol import Progress, Request, failure_line, result_line, tab_line
from corpusmill.engine.workers import RayWorkers
from corpusmill.errors import CorpusmillError
from corpusmill.runtime.workers import Workers


def _on_ray(stage: str, request: Request) -> Workers:
    return RayWorkers(stage, request.has_gpus)


def main(
    argument: str,
    workers_for: Callable[[str, Request], Workers] = _on_ray,
    on_result: Callable[[dict[str, Any]], None] = lambda result: None,
    check: Callable[[Request], None] = lambda request: None,
) -> int:
    stage = "job"
    collect_garbage_seldom()
    try:
        from corpusmill.engine.stages import release_leases, run_stages

        request = Request.parse(argument)
        check(request)
        if not request.stages:
            release_leases(request)
        results = run_stages(request, lambda stage: workers_for(stage, request))
        for stage in request.stages:
            print(Progress(stage).line())
            result = next(results)
            if "tab" in result:
                print(tab_line(result.pop("tab")))
            print(result_line(stage, result))
            on_result(result)
    except Exception as error:
        if not isinstance(error, CorpusmillError) or error.__cause__ or hasattr(error, "__notes__"):
            traceback.print_exc()
        print(failure_line(stage, error))
        return 1
    return 0


if __name__ == "__main__":
    continue_in_a_fork()
    code = main(sys.argv[1])
    gc.freeze()  # Or Python would walk every imported object before it ends.
    sys.exit(code)
