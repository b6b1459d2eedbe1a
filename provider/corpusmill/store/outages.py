"""Waiting for an object store that is overloaded or unreachable."""

import random
import re
import time
from collections.abc import Callable
from typing import TypeVar

from corpusmill.errors import CorpusmillError, StorageError

T = TypeVar("T")

_LONGEST_PAUSE = 30
# Arrow tells an object store's answers apart by their words alone.
_BUSY = re.compile(
    r"AWS Error (SLOW_DOWN|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|THROTTLING|REQUEST_TIMEOUT)"
    r"|HTTP status (429|5\d\d)|Status\((UNAVAILABLE|RESOURCE_EXHAUSTED|DEADLINE_EXCEEDED|INTERNAL)"
)
_UNREACHABLE = "AWS Error NETWORK_CONNECTION"


class OutageError(CorpusmillError):
    """The storage stayed away for as long as the recipe allows. It is no StorageError, which would be retried."""


def is_busy(error: Exception) -> bool:
    """Whether the server answered that it cannot serve now. A wrong address never gets such an answer."""
    return _BUSY.search(str(error)) is not None


def outlasting_outages(
    seconds: float,
    call: Callable[[], T],
    on_waiting: Callable[[float], None] = lambda pause: None,
    progress: Callable[[], int] = lambda: 0,
) -> T:
    """Repeats a call, with growing pauses. If `progress` has moved between two faults, they are two outages."""
    since, reached = None, progress()
    while True:
        try:
            return call()
        except (OSError, StorageError) as error:
            if not (is_busy(error) or _UNREACHABLE in str(error)):
                raise
            if since is None or progress() != reached:
                since, reached = time.monotonic(), progress()
            waited = time.monotonic() - since
            if waited >= seconds:
                raise OutageError(
                    f"The storage did not answer within storage_timeout, {seconds:g} s: {error}"
                ) from None
        # At random, so that the workers of a large cluster do not all come back at once.
        pause = min(random.uniform(0.5, 1) * min(1 + waited / 2, _LONGEST_PAUSE), seconds - waited)
        on_waiting(pause)
        time.sleep(pause)
