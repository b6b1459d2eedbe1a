"""plan: lists and checks the input, and divides it into the groups that `ingest` reads."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from math import ceil

import numpy as np
import xxhash

from corpusmill.errors import UserError
from corpusmill.formats.readers import suffix_of
from corpusmill.formats.records import Extent, Layout, Survey
from corpusmill.recipe.models import Columns
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.row_cache import find_predecessors, sample_of
from corpusmill.runtime.sharding import OVERSIZE, pack, shard_size
from corpusmill.stages.plan.dated_input import missing_inputs
from corpusmill.stages.plan.history import history_of
from corpusmill.stages.plan.unpacking import is_worth_unpacking, unpack
from corpusmill.stages.shared.entries import History, InputGroup, InputRange, Overview
from corpusmill.stages.shared.input_files import list_files, listing_of
from corpusmill.stages.shared.inputs import opened, side_tables, survey, with_extractor
from corpusmill.stages.shared.trial import last_document
from corpusmill.store.files import ListedFile
from corpusmill.store.folder import concurrently
from corpusmill.store.work import WorkFolder

FILES_PER_SURVEY = 256
# Past this many inputs, their small files share pieces as those of one folder do.
MOST_INPUTS_APART = 100
# Opening a file takes time and memory however small it is, so very many of them are not left to one worker.
_LEAST_FILE_BYTES = 1024


@dataclass(frozen=True)
class Findings:
    """The state of the input and of the earlier data sets. It is part of the plan's key."""

    inputs: list[list[ListedFile]]
    passed_over: dict[str, str]
    passed_over_bytes: int = field(compare=False)
    """Or a log that grows beside the input would count as a change."""
    missing_inputs: list[str]
    may_be_empty: bool
    history: History
    revisions: dict[str, str]


def look(job: Job) -> Findings:
    recipe, date, missing = job.recipe, job.run.date, missing_inputs(job)
    absent, names = set(missing), set[str]()
    inputs: list[list[ListedFile]] = []
    listings = []
    for own in job.recipes.values():
        listed = list_files(own.model_copy(update={"input": [at for at in own.input if at not in absent]}), names)
        present = iter(listed.inputs)
        inputs += [[] if location in absent else next(present) for location in own.input]
        listings.append(listed)
    # One source may read what another passes over.
    read = {file.location for files in inputs for file in files}
    others = {at: other for listed in listings for at, other in listed.passed_over.items() if at not in read}
    return Findings(
        inputs,
        passed_over={location: why for location, (why, _) in others.items()},
        passed_over_bytes=sum(size for _, size in others.values()),
        missing_inputs=missing,
        may_be_empty=bool(date and (recipe.incremental or date.inputs != recipe.inputs)),
        history=history_of(job, inputs),
        revisions={at: commit for listed in listings for at, commit in listed.revisions.items()},
    )


def survey_all(
    files: Sequence[ListedFile], columns: Columns, media_fields: tuple[str, str]
) -> list[Survey | UserError]:
    return concurrently(partial(survey, columns=columns, media_fields=media_fields), files)


def _surveys(job: Job, inputs: list[list[ListedFile]]) -> tuple[dict[ListedFile, Survey], dict[str, str]]:
    """How each file is to be read, and why each of the tables without text is passed over."""
    files, columns = [file for own in inputs for file in own], job.recipe.columns
    media = job.pinned.get("media", {})
    fields = media.get("image_field", ""), media.get("video_field", "")
    calls = [
        (files[start].location, partial(survey_all, files[start : start + FILES_PER_SURVEY], columns, fields))
        for start in range(0, len(files), FILES_PER_SURVEY)
    ]
    # Starting a worker takes longer than reading the heads of a few files.
    surveyed = job.executor.call("file lists", calls) if len(calls) > 1 else [call() for _, call in calls]
    found = dict(zip(files, (one for batch in surveyed for one in batch), strict=True))
    named = set(job.recipe.input)
    tables = {at: why for own in inputs for at, why in side_tables(named, columns, own, found).items()}
    surveys = {
        file: with_extractor(file, one, job.recipe.html)
        for file, one in found.items()
        if isinstance(one, Survey) and file.location not in tables
    }
    return surveys, tables


@step(version=2)
def divide(work: WorkFolder, key: str, file: ListedFile, layout: Layout, parts: int) -> list[Extent]:
    with opened(file) as (reader, stream):
        return reader.divide(stream, file.name, file.size, layout, parts)


def _divided(
    job: Job, large: Mapping[ListedFile, Survey], target: int, total: int
) -> dict[ListedFile, list[InputRange]]:
    packed = [file for file in large if is_worth_unpacking(file, large[file], target, total)]
    ranges = {
        file: [InputRange(file, large[file].layout, Extent(first_position=at), chunk=one) for at, one in result.chunks]
        for file, result in zip(
            packed, job.compute("compressed files", [unpack(f, target) for f in packed]), strict=True
        )
        if result.chunks
    }
    others = [file for file in large if file not in ranges]
    pieces = [divide(file, large[file].layout, ceil(large[file].size / target)) for file in others]
    for file, extents in zip(others, job.compute("large files", pieces), strict=True):
        ranges[file] = [InputRange(file, large[file].layout, extent) for extent in extents]
    return ranges


def _input_groups(
    inputs: Mapping[int, Sequence[ListedFile]],
    surveys: Mapping[ListedFile, Survey],
    divided: Mapping[ListedFile, list[InputRange]],
    ends: Mapping[ListedFile, int],
    target: int,
) -> Iterator[InputGroup]:
    input_of = {file: index for index, files in inputs.items() for file in files if file in surveys}
    apart = groupby(input_of, lambda file: input_of[file] if len(inputs) <= MOST_INPUTS_APART else 0)
    for files in (list(group) for _, group in apart):
        weights = [max(surveys[file].size, _LEAST_FILE_BYTES) for file in files]
        for packed in pack([file.name for file in files], weights, target):
            together = files[packed.start : packed.stop]
            numbers, size = [input_of[file] for file in together], sum(surveys[file].size for file in together)
            if (parts := divided.get(together[0])) is None:
                yield InputGroup(
                    [InputRange(f, surveys[f].layout, Extent(), ends.get(f)) for f in together], numbers, size
                )
            for part in parts or ():
                yield InputGroup([part], numbers, part.chunk.size if part.chunk else size // len(parts or ()))


def _with_predecessors(job: Job, groups: list[InputGroup]) -> list[InputGroup]:
    def sample(group: InputGroup) -> str:
        starts = (f"{one.file.location}:{one.extent.first_position}".encode() for one in group.ranges)
        return sample_of(np.fromiter(map(xxhash.xxh32_intdigest, starts), np.uint32))

    identities = [group.identity for group in groups]
    found = find_predecessors(job, dict(zip(identities, map(sample, groups), strict=True)))
    return [replace(group, predecessors=found[one]) for group, one in zip(groups, identities, strict=True)]


@dataclass(frozen=True)
class _Surveyed:
    """One source's files."""

    inputs: dict[int, list[ListedFile]]
    surveys: dict[ListedFile, Survey]
    tables: dict[str, str]
    ends: dict[ListedFile, int]
    """Where a trial ends."""


def _surveyed(job: Job, inputs: dict[int, list[ListedFile]]) -> _Surveyed:
    surveys, tables = _surveys(job, list(inputs.values()))
    ends: dict[ListedFile, int] = {}
    if job.recipe.limit and (last := last_document(list(surveys), surveys, job.recipe.limit)):
        ends, surveys = dict([last]), dict(islice(surveys.items(), list(surveys).index(last[0]) + 1))
    return _Surveyed(inputs, surveys, tables, ends)


def run(job: Job, found: Findings) -> Result:
    numbered = enumerate(found.inputs)
    sources = {
        name: _surveyed(own, dict(islice(numbered, len(own.recipe.input)))) for name, own in job.by_source().items()
    }
    total = sum(one.size for source in sources.values() for one in source.surveys.values())
    target, groups = shard_size(total), list[InputGroup]()
    for name, own in sources.items():
        large = {
            file: one for file, one in own.surveys.items() if one.size > OVERSIZE * target and file not in own.ends
        }
        divided = _input_groups(own.inputs, own.surveys, _divided(job, large, target, total), own.ends, target)
        groups += [replace(group, source_name=name) for group in divided]
    job.add(InputGroup, _with_predecessors(job, groups))
    surveys = [file for source in sources.values() for file in source.surveys]
    tables = {location: why for source in sources.values() for location, why in source.tables.items()}
    table_bytes = sum(file.size for files in found.inputs for file in files if file.location in tables)
    overview = Overview(
        shard_size=target,
        first_inputs=", ".join([location for own in job.recipes.values() for location in own.input][:10]),
        may_be_empty=found.may_be_empty,
        stored_bytes=sum(file.size for file in surveys),
        formats=dict(Counter(suffix_of(file.name) for file in surveys).most_common()),
        # Tables come first, since one of them may be data that the user meant to have read.
        passed_over=listing_of(tables | found.passed_over),
        passed_over_bytes=found.passed_over_bytes + table_bytes,
        missing_inputs=found.missing_inputs,
        history=found.history,
        revisions=found.revisions,
    )
    job.add(Overview, [overview])
    return {"files": len(surveys), "input_bytes": sum(group.size for group in groups)}
