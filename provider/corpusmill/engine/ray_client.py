"""A job's connection to Ray, and what Ray's answers mean."""

import logging
from functools import cache
from typing import Any

from corpusmill.engine.attempts import worth_another_try
from corpusmill.errors import ClusterError, CorpusmillError


@cache
def connect() -> Any:
    """Ray, which a job whose pieces are all there never imports."""
    import ray

    # The whole log crosses the network at every poll, so workers' output stays out of it.
    ray.init(address="auto", log_to_driver=False, logging_level=logging.ERROR)
    return ray


def ray_nodes(alive: bool) -> list[dict[str, Any]]:
    return [node for node in connect().nodes() if node["Alive"] == alive]


def is_lost_node(fault: Exception) -> bool:
    from ray import exceptions

    return isinstance(fault, exceptions.NodeDiedError | exceptions.LocalRayletDiedError | exceptions.ObjectLostError)


def outcome_of(task: Any, name: str) -> tuple[Any, Exception | None]:
    """The task's value, or else a fault that another try may not meet."""
    import ray
    from ray import exceptions

    try:
        return ray.get(task), None
    except exceptions.RayTaskError as error:
        cause = error.cause
        if worth_another_try(cause):
            return None, cause
        if isinstance(cause, CorpusmillError | OSError):
            raise cause from None
        raise ClusterError(f"{name} raised {type(cause).__name__}: {cause}") from error
    except exceptions.RayError as error:
        return None, error  # The worker, its node or the result was lost.
