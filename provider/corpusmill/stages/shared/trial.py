"""A trial run, which takes only the first documents of the input."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow.compute as pc

from corpusmill.formats.records import Extent, Records, Survey
from corpusmill.stages.shared.inputs import opened
from corpusmill.store.files import ListedFile


def last_document(
    files: Sequence[ListedFile], surveys: Mapping[ListedFile, Survey], count: int
) -> tuple[ListedFile, int] | None:
    """Its file and position, or None if the input holds fewer. Nothing after it is read."""
    for file in files:
        with opened(file) as (reader, stream):
            for records in reader.read(stream, file.name, surveys[file].layout, Extent()):
                if records.table and len(records.table) >= count:
                    return file, int(records.table["position"].sort()[count - 1].as_py())
                count -= len(records.table or ())
    return None


def up_to(records: Records, position: int) -> tuple[Records, bool]:
    """Those that are not after the position, and whether they reach it."""
    table = records.table and records.table.filter(pc.field("position") <= position)
    errors = [error for error in records.errors if error[0] <= position]
    dropped = [record for record in records.dropped if record[0] <= position]
    reached = bool(table and pc.max(table["position"]).as_py() == position)
    lost = records.lost_bytes * len(errors) // max(len(records.errors), 1)
    taken = replace(records, table=table, errors=errors, dropped=dropped, lost_bytes=lost)
    return replace(taken, read=len(table or ()) + len(errors)), reached
