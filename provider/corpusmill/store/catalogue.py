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


def entries(output: Folder) -> list[Entry]:
    """Oldest first."""
    names = [name for name in output.names("catalogue") if name.endswith(".json")]
    stored = filter(None, concurrently(output.read_json, names))
    found = [Entry(**{name: entry[name] for name in Entry.__dataclass_fields__}) for entry in stored]
    return sorted(found, key=lambda entry: (datetime.fromisoformat(entry.time), entry.date))


def latest(output: Folder) -> str | None:
    pointer = output.read_json("latest.json")
    return pointer["dataset"] if pointer else None


def point_at(output: Folder, dataset: str) -> None:
    if latest(output) != dataset:
        output.write_json("latest.json", {"dataset": dataset})


def enter(output: Folder, entry: Entry) -> None:
    """`latest.json` follows the newest date, whichever was published last."""
    if entry not in entries(output):
        output.write_json(f"catalogue/{entry.date}.json", asdict(entry), indent=2)
    point_at(output, entries(output)[-1].dataset)
