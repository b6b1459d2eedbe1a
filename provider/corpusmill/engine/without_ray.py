"""Starts and follows the job of a direct run that needs no Ray. Starting Ray takes longer than a small run does."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from corpusmill.engine.protocol import Request, error_of, parse_result
from corpusmill.errors import ClusterError, CorpusmillError
from corpusmill.recipe.cluster import LocalSettings
from corpusmill.recipe.models import Recipe

MOST_INPUT_BYTES = 1 << 30
"""Past this, Ray's start no longer counts, and its dashboard and its watch over memory and hanging workers do."""


def may_do_without_ray(recipe: Recipe) -> bool:
    wants_gpus = any(settings.gpus for settings in (*recipe.containers.values(), *recipe.classifiers.values()))
    return isinstance(recipe.cluster, LocalSettings) and not recipe.cluster.always_ray and not wants_gpus


def _run_job(settings: LocalSettings, request: Request, on_line: Callable[[str], None]) -> dict[str, Any]:
    limits = str(settings.workers or 0), str(MOST_INPUT_BYTES)
    # As on Ray, a worker takes one core.
    environment = {"OMP_NUM_THREADS": "1", **os.environ, **settings.storage.variables}
    result: dict[str, Any] = {}
    with subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", "corpusmill.engine.process_job", *limits],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as job:
        assert job.stdin and job.stdout
        try:
            with suppress(BrokenPipeError):
                print(request.encoded(), file=job.stdin, flush=True)
            for line in job.stdout:
                on_line(line.rstrip("\n"))
                result = parse_result(line) or result
        finally:
            # The job has not been waited for, so its id is still its own. The group also holds users' commands.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(job.pid, signal.SIGKILL)
            with suppress(BrokenPipeError):
                job.stdin.close()
    if "error" in result:
        raise error_of(result)
    if request.stages and result.get("stage") != request.stages[-1] and not is_too_large(result):
        raise ClusterError(
            f"The job's process ended with code {job.returncode} before the run was done. "
            "If the code is -9, the system may have run out of memory. Run the same command again to resume."
        )
    return result


def is_too_large(result: dict[str, Any]) -> bool:
    """If so, the result is that of `plan`, and the other stages are left to Ray."""
    return bool(result.get("stage") == "plan" and result["input_bytes"] > MOST_INPUT_BYTES)


def run_without_ray(settings: LocalSettings, request: Request, on_line: Callable[[str], None]) -> dict[str, Any]:
    try:
        return _run_job(settings, request, on_line)
    except CorpusmillError:
        raise
    except BaseException:
        with suppress(CorpusmillError):
            _run_job(settings, request.ending(), lambda line: None)
        raise
