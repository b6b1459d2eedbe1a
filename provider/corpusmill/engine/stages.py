"""Runs the stages of one request, and records how each ended."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from corpusmill.engine.cleaning import run_leases, wait_for_cleaners
from corpusmill.engine.protocol import Request
from corpusmill.errors import NoInputError, StorageError, UserError
from corpusmill.recipe.dates import RunDate, on_date
from corpusmill.recipe.loading import parse_recipe
from corpusmill.recipe.models import Recipe
from corpusmill.runtime.executor import Executor
from corpusmill.runtime.job import Run
from corpusmill.runtime.runner import Runner
from corpusmill.runtime.workers import Workers
from corpusmill.stages.graph import stages_of
from corpusmill.store import leases
from corpusmill.store.events import EventLog
from corpusmill.store.folder import Folder
from corpusmill.store.outages import outlasting_outages
from corpusmill.store.systems import in_words, is_hopeless
from corpusmill.store.work import WorkFolder

# Between two tasks, a run can wait for a slot, a retry or a cluster, and nothing renews its lease.
_SECONDS_BETWEEN_TASKS = 24 * 3600


def _say_waiting(pause: float) -> None:
    print(f"corpusmill: the storage does not answer; trying again in {pause:.0f} s")


def _patiently(recipe: Recipe) -> Callable[..., Any]:
    return partial(outlasting_outages, recipe.storage_timeout, on_waiting=_say_waiting)


def _leases_of(request: Request, recipe: Recipe) -> list[leases.Lease]:
    return run_leases(request.run, Folder(recipe.output), Folder(recipe.work_location))


def runner_for(
    request: Request, recipe: Recipe, date: RunDate | None, stage: str, workers: Workers
) -> tuple[Runner, Executor]:
    work, output = WorkFolder(recipe.work_location), Folder(recipe.output)
    run = Run(request.run, stages_of(recipe), work, output, date, request.has_pods, request.has_gpus)
    executor = Executor(workers, EventLog(output, request.run, stage), recipe.storage_timeout)
    return Runner(run, recipe, executor, request.plan), executor


def _run_stage(request: Request, recipe: Recipe, date: RunDate | None, stage: str, workers: Workers) -> dict[str, Any]:
    patiently, (runner, executor) = _patiently(recipe), runner_for(request, recipe, date, stage, workers)
    events = executor.events
    events.add("stage_started", part=request.part)
    try:
        attempt = partial(runner.run, stage, request.part)
        result: dict[str, Any] = patiently(attempt, progress=lambda: executor.pieces_computed)
    except Exception as error:
        ending = "stage_skipped" if isinstance(error, NoInputError) else "stage_failed"
        events.add(ending, error=type(error).__name__, **executor.usage())
        with suppress(OSError):
            events.save()
        raise
    events.add("stage_done", **executor.usage())
    patiently(events.save)
    return result | executor.usage()


def _hold(stack: ExitStack, lease: leases.Lease, seconds: float) -> None:
    stack.enter_context(lease.renewed(seconds))


@contextmanager
def _safe_from_clean(request: Request, recipe: Recipe) -> Iterator[None]:
    patiently = _patiently(recipe)
    held = patiently(partial(_leases_of, request, recipe))
    is_over = is_whole_run = len(request.stages) > 1
    seconds = leases.SECONDS if is_whole_run else _SECONDS_BETWEEN_TASKS
    try:
        with ExitStack() as stack:
            for lease in held:
                patiently(partial(_hold, stack, lease, seconds))
            patiently(
                lambda: wait_for_cleaners(held, lambda: print("corpusmill: waiting for `corpusmill clean` to end"))
            )
            yield
        is_over |= "publish" in request.stages
    except NoInputError:
        is_over = True
        raise
    finally:
        for lease in held if is_over else ():
            lease.release()


def release_leases(request: Request) -> None:
    """For a run that was interrupted, once its jobs have ended."""
    for lease in _leases_of(request, dated_recipe(request)[0]):
        lease.release()


@contextmanager
def storage_faults_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise (UserError if is_hopeless(error) else StorageError)(in_words(error)) from None


def dated_recipe(request: Request) -> tuple[Recipe, RunDate | None]:
    return on_date(parse_recipe(request.recipe), request.date)


def run_stages(request: Request, workers_for: Callable[[str], Workers]) -> Iterator[dict[str, Any]]:
    """Each stage's result. A stage starts only when the one before it has been taken."""
    recipe, date = dated_recipe(request)
    with storage_faults_explained(), _safe_from_clean(request, recipe):
        for stage in request.stages:
            result = _run_stage(request, recipe, date, stage, workers_for(stage))
            request = replace(request, plan=result.get("plan", request.plan))
            if stage != request.stages[-1]:
                yield result
    yield result
