"""A Ray job that runs calls on a pool of actors with half a GPU each, and prints where they ran."""

import json
import os
import sys
import time
from functools import partial
from pathlib import Path


def where(folder, crashes):
    import ray

    if crashes and not (folder / "crashed").exists():
        (folder / "crashed").touch()
        os._exit(139)
    (folder / f"{os.getpid()}.pid").touch()
    # Until a second actor has come, so that one does not do all.
    while len(list(folder.glob("*.pid"))) < 2:
        time.sleep(0.05)
    return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"], ray.get_runtime_context().get_assigned_resources()["GPU"]


def main():
    from corpusmill.engine.ray_client import connect
    from corpusmill.engine.workers import RayWorkers
    from tests.support import actor_job
    from tests.support.waiting import until

    calls = [(f"step/{number}", partial(actor_job.where, Path(sys.argv[1]), number == 0)) for number in range(12)]
    outcomes = [outcome for _, outcome in RayWorkers("classify").run_on_actors("shards", calls, 0.5, 1)]
    until(lambda: connect().available_resources().get("GPU") == 1)
    print(json.dumps([one if isinstance(one, tuple) else one.cause for one in outcomes]))


if __name__ == "__main__":
    main()
