"""For the report: a few of the documents that each reason removed, shortened and with personal data redacted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from corpusmill.recipe.signals import PII_PATTERNS
from corpusmill.report.excerpts import READ_CHARACTERS, excerpt, safe_part
from corpusmill.stages.annotate import names_model
from corpusmill.stages.dropped import spread
from corpusmill.stages.duplicates import row_of, shard_of, with_earlier
from corpusmill.stages.ingested_shards import Shard
from corpusmill.stages.job import Job
from corpusmill.stages.models import name_finder
from corpusmill.stages.plan import Plan
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, step

Place = tuple[str, int]
"""An ingested shard, or a file of an earlier data set's index, and a row in it."""


@dataclass(frozen=True)
class Wanted:
    reason: str
    language: str
    names: dict[str, str] | None
    document: Place
    twin: Place | None


def _read(work: Folder, places: Sequence[Place]) -> dict[Place, dict[str, Any]]:
    rows = defaultdict(list)
    for file, row in places:
        rows[file].append(row)
    columns = ("id", "text", "source_file", "source_position")
    return {(file, row): found for file in rows for row, found in work.read_rows(file, rows[file], columns)}


def _redacted(text: str, wanted: Wanted) -> str:
    """Of every kind, whatever the recipe redacts in the data set."""
    from corpusmill.text.edits import apply_edits
    from corpusmill.text.pii.find import find_pii

    texts = pa.array([text[:READ_CHARACTERS]], pa.large_string())
    found = find_pii(texts, PII_PATTERNS, wanted.language, name_finder(**wanted.names) if wanted.names else None)
    return safe_part(apply_edits(texts, [found["edits"].combine_chunks()])[0].as_py(), len(text) <= READ_CHARACTERS)


@step(version=2)
def examples(work: Folder, key: str, wanted: list[Wanted]) -> Result:
    rows = _read(work, [place for one in wanted for place in (one.document, one.twin) if place])
    found = []
    for one in wanted:
        document, twin = rows[one.document], rows[one.twin] if one.twin else None
        text = _redacted(document["text"], one)
        # An index holds no text.
        other = _redacted(twin["text"], one) if twin and "text" in twin else None
        example = {"reason": one.reason, "language": one.language, **document, "text": excerpt(text, other)}
        found.append(example | {"twin": twin and {**twin, "text": other and excerpt(other, text)}})
    work.write_json(f"{key}.examples.json", {"examples": found}, indent=2)
    return {"file": f"{key}.examples.json"}


def build(job: Job, plan: Plan, shards: Sequence[Shard], drops: Sequence[Result]) -> str:
    """The file in the work folder."""
    files = [shard.file for shard in with_earlier(plan, shards)]
    samples: dict[str, list[Any]] = defaultdict(list)
    for row in (row for result in drops for row in result["removed"]):
        samples[row["reason"]] += row["samples"]

    def place(document: Any) -> Place:
        return files[int(shard_of(document))], int(row_of(document))

    wanted = [
        Wanted(reason, language, names_model(job, plan, language), place(number), None if twin is None else place(twin))
        for reason, own in samples.items()
        for number, twin, language in map(own.__getitem__, spread(len(own)))
    ]
    return str(job.compute("examples", [examples(wanted)])[0]["file"])
