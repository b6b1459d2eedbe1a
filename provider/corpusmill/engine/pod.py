"""The entry point of the containers that stand before and after a user's, in a container stage's pod."""

import sys
from pathlib import Path

from corpusmill.engine.protocol import Request, failure_line, result_line
from corpusmill.engine.stages import dated_recipe, job_for, storage_faults_explained
from corpusmill.recipe.graph import POD_PREFIX
from corpusmill.stages import containers, split
from corpusmill.stages import plan as planning
from corpusmill.stages.job import InThisProcess


def main(action: str, name: str, folder: str, argument: str) -> int:
    stage = POD_PREFIX + name
    try:
        with storage_faults_explained():
            request = Request.parse(argument)
            job = job_for(request, *dated_recipe(request), stage, InThisProcess())
            plan = planning.load(job)
            step = {"fetch": containers.fetch, "store": containers.store}[action]
            print(result_line(stage, step(job, plan, name, split.own_shards(job, plan), Path(folder))))
    except Exception as error:
        print(failure_line(stage, error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
