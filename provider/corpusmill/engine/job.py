"""The entry point of a stage's Ray job."""

import sys
import traceback

from corpusmill.engine.protocol import Progress, Request, failure_line, result_line
from corpusmill.engine.stages import run_stages
from corpusmill.engine.workers import RayWorkers
from corpusmill.errors import CorpusmillError


def main(argument: str) -> int:
    stage = "job"
    try:
        request = Request.parse(argument)
        results = run_stages(request, RayWorkers)
        for stage in request.stages:
            print(Progress(stage).line())
            print(result_line(stage, next(results)))
    except Exception as error:
        if not isinstance(error, CorpusmillError) or error.__cause__:
            traceback.print_exc()
        print(failure_line(stage, error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
