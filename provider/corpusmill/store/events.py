"""The event log. An object store cannot append, so a job that takes long writes its events as numbered files."""

import json
import time
import uuid
from datetime import UTC, datetime
from typing import Any

from corpusmill.store.folder import FORMAT_VERSION, Folder, concurrently

Event = dict[str, Any]

_SECONDS_BETWEEN_FILES = 30


class EventLog:
    def __init__(self, output: Folder, run: str, stage: str) -> None:
        self._output = output
        self._stem = f"events/{run}/{stage}-{uuid.uuid4().hex[:12]}"
        self._common = {"format_version": FORMAT_VERSION, "run": run, "stage": stage}
        self._events: list[Event] = []
        self._files = 0
        self._due = time.monotonic() + _SECONDS_BETWEEN_FILES

    def add(self, event: str, at: float | None = None, **details: Any) -> None:
        moment = datetime.fromtimestamp(at or time.time(), UTC)
        self._events.append({**self._common, "time": moment.isoformat(), "event": event, **details})

    def _write(self, name: str) -> None:
        self._output.write(name, "".join(json.dumps(event) + "\n" for event in self._events).encode())
        self._events = []

    def save_if_due(self) -> None:
        """So that a killed driver loses little. If the storage is away, the events wait for the next turn."""
        if time.monotonic() > self._due:
            try:
                self._write(f"{self._stem}.{self._files:06}.jsonl")
                self._files += 1
            except OSError:
                pass
            self._due = time.monotonic() + _SECONDS_BETWEEN_FILES

    def save(self) -> None:
        self._write(f"{self._stem}.jsonl")


def last_events(output: Folder, run: str) -> list[Event]:
    """How each job of a run ended."""
    last_files = [name for name in output.names(f"events/{run}") if name.rpartition("/")[2].count(".") == 1]
    return concurrently(lambda name: json.loads(output.read(name).splitlines()[-1]), last_files)
