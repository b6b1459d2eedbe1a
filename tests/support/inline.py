"""Runs the stages in the test's own process. This stands in for Ray, which the integration tests use."""

import uuid
from pathlib import Path

from corpusmill.engine.protocol import Request
from corpusmill.engine.stages import run_stages
from corpusmill.recipe.loading import load_recipe
from corpusmill.runtime.workers import InThisProcess
from corpusmill.stages.graph import stages_of
from tests.support.data import Dataset


def run_recipe(recipe, date=None):
    """A whole run of a recipe as it is. Returns the result of `publish`."""
    request = Request([stage.name for stage in stages_of(recipe)], uuid.uuid4().hex, recipe.to_dict(), date=date)
    return list(run_stages(request, lambda stage: InThisProcess()))[-1]


class Mill:
    """A folder with `in/` and `out/`. Every section is off unless a run's settings say otherwise."""

    def __init__(self, folder):
        self.input, self.output = folder / "in", folder / "out"
        self.input.mkdir(parents=True)
        self.calls = []
        self.crash_after = None

    def cpus(self):
        return 2

    def recipe(self, **settings):
        off = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], False)
        given = {} if "sources" in settings else {"input": self.input}
        return load_recipe({**given, "output": self.output, **off, **settings})

    def stages(self, stages, /, part=None, date=None, plan=None, run=None, **settings):
        self.calls = []
        request = Request(stages, run or uuid.uuid4().hex, self.recipe(**settings).to_dict(), plan, part, date)
        self.results = dict(zip(stages, run_stages(request, lambda stage: self), strict=True))
        return self.results

    def curate(self, date=None, **settings):
        self.stages([stage.name for stage in stages_of(self.recipe(**settings))], date=date, **settings)
        return Dataset(self.output, Path(self.results["publish"]["dataset"]))

    def redone(self):
        return [stage["name"] for stage in self.results["publish"]["stages"] if not stage["reused"]]

    def count(self, step):
        return sum(name.startswith(f"{step}/") for name in self.calls)

    def run(self, what, calls, gpus):
        self.gpus = gpus
        # Backwards, since nothing may depend on the order in which workers finish.
        for index, (name, call) in reversed(list(enumerate(calls))):
            if len(self.calls) == self.crash_after:
                raise KeyboardInterrupt
            self.calls.append(name)
            yield index, call()
