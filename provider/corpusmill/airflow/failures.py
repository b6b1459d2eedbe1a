"""How our errors fail a task."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

from corpusmill.airflow.notes import key_of, leave_note
from corpusmill.clusters.jobs_api import without_log
from corpusmill.errors import ClusterError, CorpusmillError, NoInputError, UserError

P = ParamSpec("P")
R = TypeVar("R")


def without_retry_for_user_errors(method: Callable[P, R]) -> Callable[P, R]:
    @wraps(method)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(*args, **kwargs)
        except (CorpusmillError, AirflowException) as error:
            with suppress(RuntimeError):  # Called outside a task.
                # A task that does not defer nests these calls, so an outer one meets the skip that an inner one raised.
                quiet = {"no_input": True} if isinstance(error, NoInputError | AirflowSkipException) else {}
                leave_note(key_of(get_current_context()["ti"]), error=without_log(str(error)), **quiet)
            if isinstance(error, UserError):
                raise (AirflowSkipException if isinstance(error, NoInputError) else AirflowFailException)(
                    str(error)
                ) from None
            raise

    return wrapper


def raise_if_failed(event: Mapping[str, Any]) -> None:
    if "error" in event:
        raise (ClusterError if event.get("retry", True) else UserError)(event["error"])
