"""Runs the stages of one request, and records how each ended."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from corpusmill.engine.protocol import Request
from corpusmill.errors import StorageError, UserError
from corpusmill.recipe.loading import parse_recipe
from corpusmill.stages.job import Job, Workers

_NO_USE_RETRYING = (PermissionError, NotADirectoryError, FileExistsError)


def _run_stage(job: Job) -> dict[str, Any]:
    job.events.add("stage_started", part=job.part)
    try:
        result: dict[str, Any] = import_module(f"corpusmill.stages.{job.stage}").run(job)
    except Exception as error:
        job.events.add("stage_failed", error=type(error).__name__, **job.usage())
        with suppress(OSError):
            job.events.save()
        raise
    job.events.add("stage_done", **job.usage())
    job.events.save()
    return result | job.usage()


def run_stages(request: Request, workers_for: Callable[[str], Workers]) -> Iterator[dict[str, Any]]:
    """Each stage's result. A stage starts only when the one before it has been taken."""
    recipe, plan = parse_recipe(request.recipe), request.plan
    for stage in request.stages:
        try:
            result = _run_stage(Job(recipe, request.run, stage, workers_for(stage), plan, request.part))
        except OSError as error:
            raise (UserError if isinstance(error, _NO_USE_RETRYING) else StorageError)(str(error)) from None
        plan = result.get("plan", plan)
        yield result
