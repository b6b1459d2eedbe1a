"""Leases: how runs and `clean` know of each other, on storage that has no locks.

Each party writes its own lease before it looks for the other's, so at least one of the two sees the other.
"""

import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from corpusmill.store.folder import Folder, concurrently

_FOLDER = ".leases"
SECONDS = 300
"""How long a lease outlives a holder that was killed. It also has to cover the difference between two clocks."""
_TURN_SECONDS = 60


@dataclass(frozen=True)
class Lease:
    folder: Folder
    kind: str
    holder: str

    @property
    def _name(self) -> str:
        return f"{_FOLDER}/{self.kind}/{self.holder}.json"

    def take(self, seconds: float) -> None:
        self.folder.write_json(self._name, {"holder": self.holder, "until": time.time() + seconds})

    def release(self) -> None:
        """If the storage is away, the lease is left to lapse."""
        with suppress(OSError):
            self.folder.delete(self._name)

    @contextmanager
    def renewed(self, seconds: float) -> Iterator[None]:
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(min(seconds, SECONDS) / 5):
                with suppress(OSError):
                    self.take(seconds)

        self.take(seconds)
        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


def _stored(folder: Folder, kind: str) -> dict[str, float]:
    leases = concurrently(folder.read_json, folder.names(f"{_FOLDER}/{kind}"))
    return {lease["holder"]: lease["until"] for lease in leases if lease}


def holders(folder: Folder, kind: str) -> list[str]:
    return [holder for holder, until in _stored(folder, kind).items() if until > time.time()]


def release_ended(folder: Folder, kind: str, *, by_decree: bool) -> None:
    for holder, until in _stored(folder, kind).items():
        if by_decree or until < time.time():
            Lease(folder, kind, holder).release()


@contextmanager
def turn(folder: Folder, kind: str, run: str) -> Iterator[None]:
    """Waits until nobody else is inside. A run does not wait for what its own killed job left."""
    lease = Lease(folder, kind, f"{run}.{uuid.uuid4().hex}")
    while True:
        try:
            with lease.renewed(_TURN_SECONDS):
                if all(holder.startswith(f"{run}.") for holder in holders(folder, kind)):
                    yield
                    return
        finally:
            lease.release()
        time.sleep(random.uniform(0.05, 1))
