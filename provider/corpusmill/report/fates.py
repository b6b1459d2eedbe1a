"""What became of one document, from a data set's narrow tables. No text is read."""

import re
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import UserError
from corpusmill.recipe.signals import SECTION_OF_SIGNAL
from corpusmill.report.files import REPORT
from corpusmill.store import catalogue
from corpusmill.store.folder import Folder, concurrently

Row = dict[str, Any]

_COLUMNS = (
    *("id", "source_file", "source_position", "file", "position", "language"),
    *("source_name", "stage", "reason", "duplicate_of", "duplicate_in", *SECTION_OF_SIGNAL),
)
MOST_ROWS = 20


@dataclass(frozen=True)
class Fate:
    verdict: str
    """kept, dropped or unreadable."""
    row: Row


def datasets_in(location: str) -> list[Folder]:
    """The data set itself, or those of an output, the latest first."""
    folder = Folder(location)
    names = [catalogue.latest(folder), *(entry.dataset for entry in reversed(catalogue.entries(folder)))]
    if found := [Folder(f"{location}/{name}") for name in dict.fromkeys(names) if name]:
        return found
    if folder.read_json(REPORT) is None:
        raise UserError(f"Nothing is published in {location}: it has neither latest.json nor {REPORT}")
    return [folder]


def added_columns(dataset: Folder) -> list[str]:
    return [column["name"] for column in (dataset.read_json(REPORT) or {}).get("added_columns", ())]


def _rows(dataset: Folder, folder: str, wanted: Row) -> list[Row]:
    columns = *_COLUMNS, *(() if folder == "documents" else added_columns(dataset))

    def search(name: str) -> list[Row]:
        keys = dataset.read_table(name, list(wanted))
        matches = pa.repeat(True, len(keys))
        for column, value in wanted.items():
            matches = pc.and_(matches, pc.equal(keys[column].combine_chunks(), value))
        numbers = pc.indices_nonzero(matches)[: MOST_ROWS + 1].to_pylist()
        partition = re.search("language=([^/]+)", name)
        known = {"language": partition[1]} if partition else {}
        return [known | row for _, row in dataset.read_rows(name, numbers, columns)] if numbers else []

    files = [name for name in dataset.names(folder) if name.endswith(".parquet")]
    return [row for rows in concurrently(search, files) for row in rows]


def _fates(dataset: Folder, wanted: Row) -> list[Fate]:
    if dataset.names("signals"):
        judged = _rows(dataset, "signals", wanted)
    else:
        # Then only kept documents have signals, and the input's own fields may stand under any other name of ours.
        ours = "id", "source_file", "source_position", "language", *SECTION_OF_SIGNAL
        judged = [{name: row[name] for name in ours if name in row} for row in _rows(dataset, "documents", wanted)]
    by_place = {(row["source_file"], row["source_position"]): row for row in judged}
    dropped = [
        by_place.get((row["source_file"], row["source_position"]), {}) | row
        for row in _rows(dataset, "dropped", wanted)
    ]
    kept = [row for row in judged if not row.get("reason")]
    return [*(Fate("kept", row) for row in kept), *(Fate("dropped", row) for row in dropped)]


def places_in_the_mix(dataset: Folder, row: Row) -> dict[str, int]:
    """How often its id stands in each split."""
    splits = dict.fromkeys(["train", "validation"], 0)
    for name in (name for name in dataset.names("mix") if name.endswith(".parquet")):
        listed = dataset.read_table(name, ["id", "source_name"]).filter(pc.field("id") == row["id"])
        splits[name.split("/")[1]] += listed["source_name"].to_pylist().count(row.get("source_name"))
    return splits


def find(dataset: Folder, id: str) -> list[Fate]:
    """An id may be repeated. Where there is no such id, it may be a record's `FILE:POSITION`."""
    place = re.fullmatch(r"(.+):([0-9]{1,18})", id, re.DOTALL)
    if (found := _fates(dataset, {"id": id})) or not place:
        return found
    file, position = place[1], int(place[2])
    errors = _rows(dataset, "errors", {"file": file, "position": position})
    return _fates(dataset, {"source_file": file, "source_position": position}) + [
        Fate("unreadable", {"source_file": file, "source_position": position, **row}) for row in errors
    ]
