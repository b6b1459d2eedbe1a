"""What an output has published: `latest.json`, and for runs that have a date, one entry for each."""

from dataclasses import asdict, dataclass
from datetime import datetime

from corpusmill.store.folder import Folder, concurrently


@dataclass(frozen=True)
class Entry:
    date: str
    """The entry's name, such as 2026-12-25."""
    time: str
    dataset: str
    made_of: str
    """A fingerprint of the input and the settings."""
    against: list[str]
    """The output's other data sets that this one was deduplicated against."""
    is_empty: bool = False


def is_kept(output: Folder) -> bool:
    return any(name.endswith(".json") for name in output.names("catalogue"))


def _stored(output: Folder) -> list[Entry]:
    names = [name for name in output.names("catalogue") if name.endswith(".json")]
    stored = filter(None, concurrently(lambda name: output.read_json(name, *Entry.__dataclass_fields__), names))
    found = [Entry(**{name: entry[name] for name in Entry.__dataclass_fields__}) for entry in stored]
    return sorted(found, key=lambda entry: (datetime.fromisoformat(entry.time), entry.date))


def latest(output: Folder) -> str | None:
    pointer = output.read_json("latest.json", "dataset")
    return pointer["dataset"] if pointer else None


def _undated(output: Folder) -> list[Entry]:
    dataset = latest(output)
    return [Entry("undated", "0001-01-01T00:00:00+00:00", dataset, "", [])] if dataset else []


def entries(output: Folder) -> list[Entry]:
    """Oldest first. What an output published before it had dates counts as its first."""
    return _stored(output) or _undated(output)


def point_at(output: Folder, dataset: str) -> bool:
    """Says whether that is a change."""
    if moves := latest(output) != dataset:
        output.write_json("latest.json", {"dataset": dataset})
    return moves


def enter(output: Folder, entry: Entry) -> bool:
    """Says whether that is a change. `latest.json` follows the newest date that has documents."""
    stored = _stored(output)
    for missing in [] if entry in stored else [*([] if stored else _undated(output)), entry]:
        output.write_json(f"catalogue/{missing.date}.json", asdict(missing), indent=2)
    newest = max(reversed(_stored(output)), key=lambda one: not one.is_empty)
    return point_at(output, newest.dataset) or entry not in stored
