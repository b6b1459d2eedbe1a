"""A Ray job in which the second shard of `language` ends its worker, as a crash in a library would."""

import os
import sys
from functools import partial

from corpusmill.engine import job
from corpusmill.engine.protocol import Request
from corpusmill.engine.workers import RayWorkers


class Poisoned(RayWorkers):
    def run(self, what, calls, gpus):
        if calls[0][0].startswith("language/"):
            calls = [calls[0], (calls[1][0], partial(os._exit, 139))]
        return super().run(what, calls, gpus)


job.RayWorkers = Poisoned
recipe = {"input": f"{sys.argv[1]}/in", "output": f"{sys.argv[1]}/out", "tokenize": False}
sys.exit(job.main(Request(["plan", "ingest", "language"], "poisoned", recipe).command("python").split()[-1]))
