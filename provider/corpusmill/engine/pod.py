"""The entry point of the containers that stand before and after a user's, in a container stage's pod."""

import sys
from functools import partial
from pathlib import Path

from corpusmill.engine.protocol import Request, failure_line, result_line
from corpusmill.engine.stages import dated_recipe, runner_for, storage_faults_explained
from corpusmill.runtime.declaration import POD_PREFIX
from corpusmill.runtime.workers import InThisProcess
from corpusmill.stages import annotate
from corpusmill.stages.annotate import pod


def main(action: str, name: str, folder: str, argument: str) -> int:
    stage = POD_PREFIX + name
    try:
        with storage_faults_explained():
            request = Request.parse(argument)
            runner, _ = runner_for(request, *dated_recipe(request), stage, InThisProcess())
            step = partial({"fetch": pod.fetch, "store": pod.store}[action], name, Path(folder))
            print(result_line(stage, runner.with_job(annotate.STAGE.name, request.part, step)))
    except Exception as error:
        print(failure_line(stage, error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
