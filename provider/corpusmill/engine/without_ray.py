"""Starts and follows the job of a direct run that needs no Ray. Starting Ray takes longer than a small run does."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import inf
from multiprocessing.connection import wait
from typing import Any

from corpusmill.clusters.local.launch import job_environment
from corpusmill.engine.protocol import Request, error_of, parse_result
from corpusmill.errors import ClusterError, CorpusmillError
from corpusmill.recipe.cluster import LocalSettings
from corpusmill.recipe.models import Recipe

MOST_INPUT_BYTES = 1 << 30
"""Past this, Ray's start no longer counts, and its dashboard and its watch over memory and hanging workers do."""
_SECONDS_TO_END = 5
# If the storage does not answer by then, the leases lapse.
_SECONDS_TO_RELEASE_LEASES = 60


def may_do_without_ray(recipe: Recipe) -> bool:
    classifiers = [one for own in recipe.by_source().values() for one in own.classifiers.values()]
    models = [*recipe.containers.values(), *classifiers, *filter(None, [recipe.dedup and recipe.dedup.semantic])]
    needs_ray = any(getattr(one, "gpus", 0) or getattr(one, "serve", False) for one in models)
    return isinstance(recipe.cluster, LocalSettings) and not recipe.cluster.always_ray and not needs_ray


def _lines_of(job: "subprocess.Popen[bytes]", deadline: float) -> Iterator[str]:
    """Until the job has ended, since a process that a user's stage started may hold its output open for longer."""
    assert job.stdout
    output, pending = job.stdout.fileno(), b""
    while time.monotonic() < deadline:
        has_ended = job.poll() is not None
        if not wait([output], 0 if has_ended else 0.1):
            if has_ended:
                return
        elif more := os.read(output, 1 << 16):
            *lines, pending = (pending + more).split(b"\n")
            yield from (line.decode(errors="replace") for line in lines)
        else:
            return


def _end(job: "subprocess.Popen[bytes]") -> None:
    """The job ends its descendants when its input closes. If it is dead or stuck, its process group is ended."""
    assert job.stdin
    try:
        with suppress(BrokenPipeError):
            job.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            job.wait(_SECONDS_TO_END)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(job.pid, signal.SIGKILL)


def _run_job(
    settings: LocalSettings, request: Request, on_line: Callable[[str], None], checks_paths: bool, seconds: float = inf
) -> dict[str, Any]:
    arguments = str(settings.workers or 0), str(MOST_INPUT_BYTES), str(int(checks_paths))
    # As on Ray, a worker takes one core.
    environment = {"OMP_NUM_THREADS": "1", **job_environment(os.environ), **settings.storage.variables}
    result: dict[str, Any] = {}
    with subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", "corpusmill.engine.process_job", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        start_new_session=True,
    ) as job:
        assert job.stdin
        try:
            with suppress(BrokenPipeError):
                job.stdin.write(f"{request.encoded()}\n".encode())
                job.stdin.flush()
            for line in _lines_of(job, time.monotonic() + seconds):
                on_line(line)
                result = parse_result(line) or result
        finally:
            _end(job)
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


def run_without_ray(
    settings: LocalSettings, request: Request, on_line: Callable[[str], None], checks_paths: bool
) -> dict[str, Any]:
    try:
        return _run_job(settings, request, on_line, checks_paths)
    except CorpusmillError:
        raise
    except BaseException:
        with suppress(CorpusmillError):
            _run_job(settings, request.ending(), lambda line: None, False, _SECONDS_TO_RELEASE_LEASES)
        raise
