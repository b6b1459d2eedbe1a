"""How our errors fail a task."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from corpusmill.errors import ClusterError, NoInputError, UserError

P = ParamSpec("P")
R = TypeVar("R")


def without_retry_for_user_errors(method: Callable[P, R]) -> Callable[P, R]:
    @wraps(method)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(*args, **kwargs)
        except NoInputError as error:
            raise AirflowSkipException(str(error)) from None
        except UserError as error:
            raise AirflowFailException(str(error)) from None

    return wrapper


def raise_if_failed(event: Mapping[str, Any]) -> None:
    if "error" in event:
        raise (ClusterError if event.get("retry", True) else UserError)(event["error"])
