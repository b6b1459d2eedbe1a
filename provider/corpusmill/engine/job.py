"""The entry point of a stage's Ray job."""

import gc
import sys
import traceback

from corpusmill.engine.protocol import Progress, Request, failure_line, result_line, tab_line
from corpusmill.engine.workers import RayWorkers, collect_garbage_seldom
from corpusmill.errors import CorpusmillError


def main(argument: str) -> int:
    stage = "job"
    collect_garbage_seldom()
    try:
        from corpusmill.engine.stages import release_leases, run_stages

        request = Request.parse(argument)
        if not request.stages:
            release_leases(request)
        results = run_stages(request, lambda stage: RayWorkers(stage, request.has_gpus))
        for stage in request.stages:
            print(Progress(stage).line())
            result = next(results)
            if "tab" in result:
                print(tab_line(result.pop("tab")))
            print(result_line(stage, result))
    except Exception as error:
        if not isinstance(error, CorpusmillError) or error.__cause__:
            traceback.print_exc()
        print(failure_line(stage, error))
        return 1
    return 0


if __name__ == "__main__":
    code = main(sys.argv[1])
    gc.freeze()  # Or Python would walk every imported object before it ends.
    sys.exit(code)
