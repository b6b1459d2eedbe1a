"""The event log: one JSONL file for each stage of each job, since an object store cannot append."""

import json
import uuid
from datetime import UTC, datetime
from typing import Any

from corpusmill.store.folder import FORMAT_VERSION, Folder, concurrently

Event = dict[str, Any]


class EventLog:
    def __init__(self, output: Folder, run: str, stage: str) -> None:
        self._output = output
        self._name = f"events/{run}/{stage}-{uuid.uuid4().hex[:12]}.jsonl"
        self._common = {"format_version": FORMAT_VERSION, "run": run, "stage": stage}
        self._events: list[Event] = []

    def add(self, event: str, **details: Any) -> None:
        self._events.append({**self._common, "time": datetime.now(UTC).isoformat(), "event": event, **details})

    def save(self) -> None:
        self._output.write(self._name, "".join(json.dumps(event) + "\n" for event in self._events).encode())


def last_events(output: Folder, run: str) -> list[Event]:
    """How each job of a run ended."""
    return concurrently(lambda name: json.loads(output.read(name).splitlines()[-1]), output.names(f"events/{run}"))
