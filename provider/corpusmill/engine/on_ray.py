"""Starts and follows the job of a direct run on Ray."""

import os
from collections.abc import Callable
from typing import Any

from corpusmill.clusters.base import Cluster
from corpusmill.clusters.kinds import cluster_for
from corpusmill.clusters.waiting import waiting_line
from corpusmill.clusters.watch import follow, wait_until_ready
from corpusmill.engine.interrupts import stop_run
from corpusmill.engine.protocol import Request, error_of, last_result, parse_result
from corpusmill.errors import ClusterError, CorpusmillError
from corpusmill.recipe.cluster_kinds import with_data
from corpusmill.recipe.dates import on_date
from corpusmill.recipe.models import Recipe

_TRIES = 3


def _run_job(cluster: Cluster, request: Request, on_line: Callable[[str], None]) -> dict[str, Any]:
    def on_job_line(line: str) -> None:
        on_line(line)
        if size := (parse_result(line) or {}).get("input_bytes"):
            cluster.grow(size)

    command, files = request.submission(cluster.python)
    jobs = cluster.jobs()
    jobs.submit(request.run, command, **jobs.with_files(files, {"metadata": cluster.job_metadata}))
    status = follow(cluster, request.run, on_job_line)
    result = last_result(cluster.jobs().log(request.run)) or {}
    if "error" in result:
        raise error_of(result)
    if not status.succeeded:
        raise ClusterError(status.describe())
    return result


def _run_on(cluster: Cluster, request: Request, on_line: Callable[[str], None], tries: int) -> dict[str, Any]:
    """If Ray dies under the job, it is started again, and the job resumes from its finished pieces."""
    cluster.acquire(request.run)
    wait_until_ready(cluster, lambda reason: on_line(waiting_line(cluster.name, reason)))
    try:
        return _run_job(cluster, request, on_line)
    except ClusterError as error:
        if (death := cluster.death()) is None:
            raise
        if tries == 1:
            raise death from error
    return _run_on(cluster, request, on_line, tries - 1)


def run_on_ray(recipe: Recipe, request: Request, on_line: Callable[[str], None]) -> dict[str, Any]:
    settings = with_data(recipe.cluster, on_date(recipe, request.date)[0].inputs)
    cluster = cluster_for(settings, request.run, owner_pid=os.getpid())
    try:
        return _run_on(cluster, request, on_line, _TRIES)
    except CorpusmillError:
        raise
    except BaseException:  # Also whatever the program's own signal handler raises.
        stop_run(cluster, request)
        raise
    finally:
        cluster.delete()
