"""A Ray job whose first call fails with a hundred slow ones behind it, and which then runs a second list of calls."""

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import check_call

from corpusmill.engine.workers import RayWorkers
from corpusmill.errors import ClusterError

folder, workers = Path(sys.argv[1]), RayWorkers("ingest")
slow = [("slow/", partial(check_call, ["sh", "-c", 'touch "$0"; sleep 1', folder / str(n)])) for n in range(100)]
with suppress(ClusterError):
    list(workers.run("shards", [("fails/", partial(int, "x")), *slow], 0))
assert list(workers.run("shards", [("last/", partial(int, "7"))], 0)) == [(0, 7)]
