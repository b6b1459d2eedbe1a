"""For the report: a few of the documents that each reason removed, shortened and with personal data redacted."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow as pa

from corpusmill.extensions.models import pinned_name_finder
from corpusmill.media.thumbnails import thumbnails_in
from corpusmill.recipe.added_signals import SUBSTRING_DUPLICATE
from corpusmill.recipe.signals import PII_PATTERNS
from corpusmill.report.excerpts import READ_CHARACTERS, REPEATED_PASSAGE, excerpt, excerpt_at, safe_part
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.stages.shared.coverage import names_model
from corpusmill.stages.shared.dropped import spread
from corpusmill.stages.shared.entries import Drops, Forgotten, IngestedShard, LanguageShard, Passages
from corpusmill.stages.shared.groups import Numbers, numbers, row_of, shard_of
from corpusmill.stages.shared.media_records import THUMBNAILS
from corpusmill.store.folder import FORMAT_VERSION, File
from corpusmill.store.work import WorkFolder

Place = tuple[File, int]
"""A shard, and a row in it."""
_SHOWN = ["id", "text", "source_file", "source_position"]
_WITH_PICTURES = ("image_duplicate", "video_duplicate")


@dataclass(frozen=True)
class Wanted:
    reason: str
    language: str
    names: dict[str, str] | None
    document: Place
    twin: Place | None
    earlier_twin: str | None
    """The id of a twin in an earlier data set, whose index holds no text."""
    offsets: tuple[int, int] | None = None
    """Of a repeated passage, the byte at which it starts in each of the two."""
    media: tuple[Place, Place] | None = None
    """Where the thumbnails of the document and its twin are, if it was dropped for those."""


def _read(work: WorkFolder, places: Sequence[Place]) -> dict[Place, dict[str, Any]]:
    rows = defaultdict(list)
    for file, row in places:
        rows[file].append(row)
    return {
        (file, row): found
        for file, own in rows.items()
        for row, found in zip(own, work.load_table(file, _SHOWN).take(own).to_pylist(), strict=True)
    }


def _redacted(work: WorkFolder, text: str, wanted: Wanted, read: int = READ_CHARACTERS) -> str:
    """Of every kind, whatever the recipe redacts in the data set."""
    from corpusmill.text.edits import apply_edits
    from corpusmill.text.pii.find import find_pii

    texts = pa.array([text[:read]], pa.large_string())
    found = find_pii(
        texts, PII_PATTERNS, wanted.language, pinned_name_finder(work, wanted.names) if wanted.names else None
    )
    return safe_part(apply_edits(texts, [found["edits"].combine_chunks()])[0].as_py(), len(text) <= read)


def _passage(work: WorkFolder, text: str, offset: int, wanted: Wanted) -> str:
    """Redacted with all that is around it, since a secret's beginning may lie well before what is shown."""
    at = len(text.encode()[:offset].decode(errors="ignore"))
    start = max(at - READ_CHARACTERS, 0)
    redacted = _redacted(work, text[start:], wanted, 2 * READ_CHARACTERS)
    return excerpt_at(redacted, len(_redacted(work, text[start:at], wanted)))


def _excerpts(work: WorkFolder, text: str, other: str | None, wanted: Wanted) -> tuple[str, str | None]:
    if wanted.offsets and other:
        return _passage(work, text, wanted.offsets[0], wanted), _passage(work, other, wanted.offsets[1], wanted)
    text, other = _redacted(work, text, wanted), other and _redacted(work, other, wanted)
    return excerpt(text, other), other and excerpt(other, text)


def _previews(work: WorkFolder, place: Place) -> list[str]:
    from corpusmill.media.previews import previews

    return previews(thumbnails_in(work.load_table(place[0], [THUMBNAILS])[THUMBNAILS][place[1]].as_py()))


@step(version=3)
def examples(work: WorkFolder, key: str, wanted: list[Wanted]) -> File:
    rows = _read(work, [place for one in wanted for place in (one.document, one.twin) if place])
    found = []
    for one in wanted:
        document, twin = rows[one.document], rows[one.twin] if one.twin else None
        text, other = _excerpts(work, document["text"], twin["text"] if twin else None, one)
        if one.earlier_twin is not None:
            twin = {"id": one.earlier_twin}
        example = {"reason": one.reason, "language": one.language, **document, "text": text}
        if one.media and twin:
            example["pictures"], twin = (
                _previews(work, one.media[0]),
                twin | {"pictures": _previews(work, one.media[1])},
            )
        found.append(example | {"twin": twin and {**twin, "text": other}})
    content = json.dumps({"format_version": FORMAT_VERSION, "examples": found}, indent=2, ensure_ascii=False)
    return work.store(f"{key}.examples.json", content.encode(), b"\n")


def _wanted_passages(job: Job) -> Iterator[Wanted]:
    samples, shards = (
        [one for entry in job.read(Passages) for one in entry.samples],
        job.read_all(LanguageShard)["split"],
    )
    for reason, is_dropped in ((REPEATED_PASSAGE, False), (SUBSTRING_DUPLICATE, True)):
        own = [one for one in samples if one.is_dropped == is_dropped]
        for one in map(own.__getitem__, spread(len(own))):
            (shard, row), (twin, twin_row) = (
                (shards[place >> 32], place & 0xFFFFFFFF) for place in (one.place, one.twin)
            )
            names, places = (
                names_model(job.of(shard.source_name), shard.language),
                ((shard.file, row), (twin.file, twin_row)),
            )
            yield Wanted(reason, shard.language, names, *places, None, (one.offset, one.twin_offset))


def build(job: Job, shards: Sequence[IngestedShard], drops: Sequence[Drops]) -> File:
    samples: dict[str, list[Any]] = defaultdict(list)
    forgotten = {entry.shard: entry.rows for entry in job.read(Forgotten)}

    @cache
    def rows_taken_down(shard: int) -> Numbers:
        return numbers(job.work.load_table(forgotten[shard]), "row")

    def is_taken_down(document: Any) -> bool:
        shard = -1 if document is None else int(shard_of(document))
        return shard in forgotten and row_of(document) in rows_taken_down(shard)

    for entry in drops:
        for row in entry.removed:
            shown = (sample for sample in row["samples"] if not any(map(is_taken_down, sample[:2])))
            samples[row["reason"]] += [[*sample, entry.source_name] for sample in shown]

    def place(document: Any) -> Place:
        return shards[int(shard_of(document))].file, int(row_of(document))

    def media(document: Any, twin: Any) -> tuple[Place, Place] | None:
        own, other = (shards[int(shard_of(one))].media for one in (document, twin))
        return ((own, int(row_of(document))), (other, int(row_of(twin)))) if own and other else None

    wanted = list(_wanted_passages(job))
    samples.pop(SUBSTRING_DUPLICATE, None)
    for reason, own in samples.items():
        for number, twin, twin_id, language, source in map(own.__getitem__, spread(len(own))):
            own_twin, earlier = (None, twin_id) if twin is None or twin < 0 else (place(twin), None)
            pictures = media(number, twin) if reason in _WITH_PICTURES else None
            names = names_model(job.of(source), language)
            wanted.append(Wanted(reason, language, names, place(number), own_twin, earlier, media=pictures))
    return job.compute("examples", [examples(wanted)])[0]
