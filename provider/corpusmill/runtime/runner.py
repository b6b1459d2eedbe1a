"""Runs one stage by its declaration: gives it its settings and input, stores its manifest, and repairs damage."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from corpusmill.errors import UserError
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.declaration import Scope, Stage, upstream_of
from corpusmill.runtime.executor import Executor
from corpusmill.runtime.inputs import RunManifests, manifest_key
from corpusmill.runtime.job import Job, Run
from corpusmill.runtime.manifests import FOLDER, Manifest, NotReadyError, Summary
from corpusmill.runtime.parts import Part
from corpusmill.runtime.pieces import Result, fingerprint
from corpusmill.runtime.pins import fetch_pins, needed_pins, pinned_settings, pins_of, stored_name
from corpusmill.runtime.repair import Repairs
from corpusmill.runtime.settings import is_of_a_source, restricted
from corpusmill.store import models
from corpusmill.store.work import DamagedFileError, as_json

_START_OVER = "Clear the task 'plan', or start a new run."


def _has_version(step: str, version: int) -> bool:
    try:
        return bool(resolve_name(step).version == version)
    except (ImportError, AttributeError):
        return False


class Runner:
    """The run's first stage is its plan. Its module also has `look(job)`, which lists what the run will read."""

    def __init__(self, run: Run, recipe: Recipe, executor: Executor, plan_key: str | None) -> None:
        """Without `plan_key`, as under `airflow tasks test`, the input is listed again."""
        self._run, self._recipe, self._executor, self._plan_key = run, recipe, executor, plan_key
        self._repairs = Repairs(run.work, executor)
        self._plan = run.stages[0]
        self._own_stage = ""

    def run(self, name: str, part: Part | None) -> Result:
        """The stage's counts, and the parts that later stages are mapped over."""
        stage = next((stage for stage in self._run.stages if stage.name == name), None)
        if stage is None:
            return {"volume": {}}
        if stage is self._plan:
            self._plan_key = None
        self._own_stage = name
        return self._repairing(stage, part, partial(self._run_once, stage, part))

    def with_job(self, name: str, part: Part | None, action: Callable[[Job], Result]) -> Result:
        """For a container's pod, which does a part of a stage's work. What the action adds is stored."""
        stage = next(stage for stage in self._run.stages if stage.name == name)
        self._own_stage = name
        return self._repairing(stage, part, partial(self._run_after_plan, stage, part, action))

    def _repairing(self, stage: Stage, part: Part | None, attempt: Callable[[], Result]) -> Result:
        upstream = upstream_of(stage, self._run.stages)
        while True:
            try:
                return attempt()
            except DamagedFileError as damage:
                to_redo = self._repairs.stages_to_redo(damage, upstream, self._manifests())
            for earlier in to_redo:
                own = part if earlier.mapped_over == stage.mapped_over else None
                self._repairing(earlier, own, partial(self._run_once, earlier, own))

    def _run_once(self, stage: Stage, part: Part | None) -> Result:
        if stage is self._plan:
            return self._run_plan()
        return self._run_after_plan(stage, part, import_module(stage.module).run)

    def _manifests(self) -> RunManifests:
        """New ones for each attempt, since they remember what they have read."""
        self._plan_key = self._plan_key or self._look()[0]
        if not self._plan_key.startswith(FOLDER):
            raise UserError(f"corpusmill was upgraded during the run. {_START_OVER}")
        return RunManifests(self._run, self._recipe, self._plan_key)

    def _restricted(self, job: Job) -> Job:
        """With `sources`, the whole recipe's keys for documents would only be their defaults, so they raise too."""
        keys = job.stage.settings
        whole = [key for key in keys if not (self._recipe.sources and is_of_a_source(key))]
        recipes = {source: restricted(own, keys) for source, own in self._recipe.by_source().items()}
        return replace(job, recipe=restricted(self._recipe, whole), recipes=recipes)

    def _look(self) -> tuple[str, Job, Any]:
        """This may read the whole recipe, because all that it finds goes into the plan's key."""
        pinned, recipes = fetch_pins(self._run.stages, self._recipe, self._run.work), self._recipe.by_source()
        job = Job(self._plan, self._run, self._recipe, pinned, self._executor, lambda kind: {}, recipes)
        found = import_module(self._plan.module).look(job)
        settings = pinned_settings(self._run.stages, self._recipe)
        return manifest_key(self._plan, self._recipe, [found, job.pinned, settings]), job, found

    def _run_plan(self) -> Result:
        key, job, found = self._look()
        if self._plan_key not in (None, key):
            raise UserError(f"A work file of the plan is damaged, and the input has changed since. {_START_OVER}")
        self._plan_key = key
        for pin, source, _ in needed_pins(self._run.stages, self._recipe):
            if pin.check and (value := job.pinned.get(stored_name(pin, source))):
                resolve_name(pin.check)(job.of(source), value)
        manifests = self._manifests()
        if not self._is_current(manifests.plan, ""):
            self._executor.reused = False
            job = self._restricted(job)
            job.needed |= models.named_in(as_json(job.pinned))
            counts = import_module(self._plan.module).run(job, found)
            self._store(job, manifests.plan, None)
            summary = self._summary(job, counts, "")
            settings = pinned_settings(self._run.stages, self._recipe)
            manifests.plan.write_summary(replace(summary, pinned=job.pinned, pinned_settings=settings))
        return {"plan": key} | self._result(job, manifests, manifests.plan.summary.counts)

    def _job(self, stage: Stage, manifests: RunManifests, share: range | None) -> Job:
        plan = manifests.plan.summary
        if plan.pinned_settings != pinned_settings(self._run.stages, self._recipe):
            raise UserError(f"The recipe's models, lists or stages changed during the run. {_START_OVER}")
        visible = {pin.name for pin in pins_of([*upstream_of(stage, self._run.stages), stage])}
        pinned = {name: value for name, value in plan.pinned.items() if name.rpartition("/")[2] in visible}
        inputs = partial(manifests.inputs, stage, share)
        return self._restricted(Job(stage, self._run, self._recipe, pinned, self._executor, inputs))

    def _check(self, stage: Stage, manifests: RunManifests) -> None:
        """Its check reads the stage's own manifest, whole."""
        if stage.check:
            reader = replace(stage, reads=stage.reads + stage.adds, after=(stage.name,), mapped_over=None)
            resolve_name(stage.check)(self._job(reader, manifests, None))

    def _first_missing(self, stage: Stage, manifests: RunManifests, share: range | None) -> None:
        """Raises NotReadyError for the earliest stage that has not been run."""
        for earlier in upstream_of(stage, self._run.stages):
            manifests.entries(earlier, earlier.adds[0], stage, share)

    def _run_after_plan(self, stage: Stage, part: Part | None, run: Callable[[Job], Result]) -> Result:
        manifests, share = self._manifests(), None
        try:
            share = manifests.share(stage, part, self._executor.workers)
            job = self._job(stage, manifests, share)
            counts = (
                self._run_whole(job, manifests, run) if share is None else self._run_mapped(job, manifests, share, run)
            )
        except NotReadyError:
            self._first_missing(stage, manifests, share)
            raise
        return self._result(job, manifests, counts)

    def _run_mapped(self, job: Job, manifests: RunManifests, share: range, run: Callable[[Job], Result]) -> Result:
        counts = run(job)
        if job.added:
            assert all(len(entries) == len(share) for entries in job.added.values())
            self._store(job, manifests.of(job.stage), share)
            # If there are other tasks, the next stage that is not mapped checks for all of them.
            if share == manifests.everything(job.stage, ""):
                self._check(job.stage, manifests)
        return counts

    def _run_whole(self, job: Job, manifests: RunManifests, run: Callable[[Job], Result]) -> Result:
        stage, upstream = job.stage, upstream_of(job.stage, self._run.stages)
        for earlier in upstream:
            self._check(earlier, manifests)
        job.needed.update(manifests.of(earlier).key for earlier in upstream)
        if stage.scope is Scope.WHOLE_SET and not stage.adds:
            return run(job)
        manifest, made_from = manifests.of(stage), fingerprint([job.inputs(kind) for kind in stage.reads])
        if not self._is_current(manifest, made_from):
            counts = run(job)
            self._store(job, manifest, None)
            manifest.write_summary(self._summary(job, counts, "" if job.provisional else made_from))
        return manifest.summary.counts

    def _is_current(self, manifest: Manifest, made_from: str) -> bool:
        """If so, a rerun need not read the marker of each piece."""
        with suppress(NotReadyError, DamagedFileError):
            summary = manifest.summary
            if self._repairs or summary.made_from != made_from:
                return False
            for kind, length in summary.lengths.items():
                manifest.read(kind, range(length))
            return all(_has_version(*step) for step in summary.steps.items())
        return False

    def _store(self, job: Job, manifest: Manifest, share: range | None) -> None:
        start = share.start if share else 0
        is_repair = job.stage.name != self._own_stage
        if is_repair and any(manifest.contradicts(kind, start, added) for kind, added in job.added.items()):
            # Other tasks have built on the first result. So that the next run meets no more damage, find it all now.
            self._repairs.forget_damaged(job.needed)
            raise UserError(
                f"A damaged work file of '{job.stage.name}' came out differently when it was computed again, "
                f"as happens with a stage whose results vary. {_START_OVER}"
            )
        manifest.write_needs(share or range(0), job.needed)
        for kind in job.stage.adds:
            manifest.write(kind, start, job.added[kind], is_whole=share is None)

    def _summary(self, job: Job, counts: Result, made_from: str) -> Summary:
        return Summary({kind: len(entries) for kind, entries in job.added.items()}, counts, made_from, job.steps)

    def _result(self, job: Job, manifests: RunManifests, counts: Result) -> Result:
        result = counts | {"volume": job.volume}
        if any(other.mapped_over == job.stage.name for other in self._run.stages):
            result["parts"] = manifests.parts(job.stage, self._executor.workers)
        return result
