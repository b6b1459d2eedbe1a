"""Runs that are one process: `corpusmill run`, `airflow dags test` and `airflow tasks test`."""

import atexit
import threading

from corpusmill.clusters.base import Cluster
from corpusmill.engine.interrupts import stop_run
from corpusmill.engine.protocol import Request

runs: set[tuple[str, str]] = set()
"""The DAG and the id of each."""
clusters: dict[str, Cluster] = {}
"""The clusters that this process has started, by name."""
last_requests: dict[str, Request] = {}
"""The last stage that was submitted to each of them."""
starting_work = threading.Lock()
"""Held while a cluster or a job is started, so that `interrupt` misses neither."""


@atexit.register
def delete_clusters() -> None:
    """`airflow tasks test` runs no teardown, and an interrupted `airflow dags test` none either."""
    while clusters:
        clusters.popitem()[1].delete()


def interrupt() -> None:
    """For another thread than the tasks', which ends the process next. No task starts anything after this."""
    starting_work.acquire()
    try:
        for name, cluster in list(clusters.items()):
            if request := last_requests.get(name):
                stop_run(cluster, request)
    finally:
        delete_clusters()
