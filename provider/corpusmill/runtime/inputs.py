"""Finds the manifests of a run's stages, and the range of each that a task reads."""

from collections.abc import Sequence
from typing import Any

from corpusmill.errors import UserError
from corpusmill.recipe.models import Recipe
from corpusmill.runtime import manifests
from corpusmill.runtime.declaration import Stage, upstream_of
from corpusmill.runtime.job import Run
from corpusmill.runtime.manifests import Manifest
from corpusmill.runtime.parts import Part, parts_of
from corpusmill.runtime.pieces import fingerprint
from corpusmill.runtime.settings import values_by_source
from corpusmill.runtime.workers import Workers


def manifest_key(stage: Stage, recipe: Recipe, inputs: object) -> str:
    """A hash of the stage's declaration, of the values of its settings, and of what identifies its input."""
    settings = values_by_source(recipe, stage.settings)
    return f"{manifests.FOLDER}/{fingerprint(stage.name, stage.version, settings, inputs)}"


class RunManifests:
    """Every key follows from the plan's key and the recipe, so a task needs no word from those before it."""

    def __init__(self, run: Run, recipe: Recipe, plan_key: str) -> None:
        self._run, self._recipe = run, recipe
        self._stages = {stage.name: stage for stage in run.stages}
        self.plan = Manifest(run.work, run.stages[0].name, plan_key)
        self._manifests = {self.plan.stage: self.plan}

    def of(self, stage: Stage) -> Manifest:
        if stage.name not in self._manifests:
            key = manifest_key(stage, self._recipe, [self.of(self._stages[name]).key for name in stage.after])
            self._manifests[stage.name] = Manifest(self._run.work, stage.name, key)
        return self._manifests[stage.name]

    def everything(self, stage: Stage, kind: str) -> range:
        if stage.mapped_over:
            stage = self._stages[stage.mapped_over]
            kind = stage.adds[0]
        return range(self.of(stage).summary.lengths[kind])

    def entries(self, producer: Stage, kind: str, reader: Stage, share: range | None) -> list[Any]:
        """A mapped reader gets its share of the lists that have an entry for each of the shards it is mapped over."""
        is_aligned = (
            producer.mapped_over == reader.mapped_over
            or kind in producer.per_shard
            or (producer.name == reader.mapped_over and kind == producer.adds[0])
        )
        wanted = share if share is not None and is_aligned else self.everything(producer, kind)
        return self.of(producer).read(kind, wanted)

    def inputs(self, reader: Stage, share: range | None, kind: str) -> dict[str, list[Any]]:
        producers = (stage for stage in upstream_of(reader, self._run.stages) if kind in stage.adds)
        return {producer.name: self.entries(producer, kind, reader, share) for producer in producers}

    def parts(self, stage: Stage, workers: Workers) -> list[Part]:
        """How the shards of a stage are divided among the tasks that are mapped over it."""
        shards: Sequence[dict[str, Any]] = self.entries(stage, stage.adds[0], stage, None)
        mapped = (other for other in self._run.stages if other.mapped_over == stage.name)
        # A container has one pod for each part, whatever the size of the Ray cluster.
        cpus = 1 if self._run.has_pods and any(other.pods(self._recipe) for other in mapped) else workers.cpus()
        return parts_of(shards, cpus)

    def share(self, stage: Stage, part: Part | None, workers: Workers) -> range | None:
        """None for a stage that is not mapped. A task that is tested alone knows only its map index."""
        if stage.mapped_over is None:
            return None
        if part is None:
            return self.everything(stage, "")
        if "index" in part:
            known = self.parts(self._stages[stage.mapped_over], workers)
            if part["index"] >= len(known):
                raise UserError(f"There is no map index {part['index']}: this task has indexes 0 to {len(known) - 1}.")
            part = known[part["index"]]
        return range(part["start"], part["stop"])
