"""plan: lists and checks the input, and divides it into the sources that `ingest` reads."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from math import ceil

import numpy as np
import xxhash

from corpusmill.errors import UserError
from corpusmill.formats.readers import WITH_PAGES, reader_for, suffix_of
from corpusmill.formats.records import Extent, Layout, Survey
from corpusmill.recipe.models import Columns, Html
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import Result, step
from corpusmill.runtime.row_cache import find_predecessors, sample_of
from corpusmill.runtime.sharding import OVERSIZE, pack, shard_size
from corpusmill.stages.plan.dated_input import missing_inputs
from corpusmill.stages.plan.history import history_of
from corpusmill.stages.plan.unpacking import is_worth_unpacking, unpack
from corpusmill.stages.shared.entries import History, InputRange, Overview, Source
from corpusmill.stages.shared.input_files import list_files, listing_of
from corpusmill.stages.shared.inputs import opened, side_tables, survey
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


def look(job: Job) -> Findings:
    recipe, date, missing = job.recipe, job.run.date, missing_inputs(job)
    absent = set(missing)
    listed = list_files(recipe.model_copy(update={"input": [at for at in recipe.input if at not in absent]}))
    present = iter(listed.inputs)
    inputs = [[] if location in absent else next(present) for location in recipe.input]
    may_be_empty = bool(date and (recipe.incremental or date.inputs != recipe.input))
    return Findings(
        inputs, listed.passed_over, listed.passed_over_bytes, missing, may_be_empty, history_of(job, inputs)
    )


def survey_all(files: Sequence[ListedFile], columns: Columns) -> list[Survey | UserError]:
    return concurrently(partial(survey, columns=columns), files)


def _with_extractor(file: ListedFile, found: Survey, html: Html) -> Survey:
    """Only these files are read again when the recipe's `html` changes."""
    if reader_for(file.name) not in WITH_PAGES:
        return found
    return replace(found, layout=replace(found.layout, extractor=html.extractor, markdown=html.format == "markdown"))


def _surveys(job: Job, inputs: list[list[ListedFile]]) -> tuple[dict[ListedFile, Survey], dict[str, str]]:
    """How each file is to be read, and why each of the tables without text is passed over."""
    files, columns = [file for own in inputs for file in own], job.recipe.columns
    calls = [
        (files[start].location, partial(survey_all, files[start : start + FILES_PER_SURVEY], columns))
        for start in range(0, len(files), FILES_PER_SURVEY)
    ]
    # Starting a worker takes longer than reading the heads of a few files.
    surveyed = job.executor.call("file lists", calls) if len(calls) > 1 else [calls[0][1]()]
    found = dict(zip(files, (one for batch in surveyed for one in batch), strict=True))
    named = set(job.recipe.input)
    tables = {at: why for own in inputs for at, why in side_tables(named, columns, own, found).items()}
    surveys = {
        file: _with_extractor(file, one, job.recipe.html)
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


def _sources(
    inputs: Sequence[Sequence[ListedFile]],
    surveys: Mapping[ListedFile, Survey],
    divided: Mapping[ListedFile, list[InputRange]],
    ends: Mapping[ListedFile, int],
    target: int,
) -> Iterator[Source]:
    input_of = {file: index for index, files in enumerate(inputs) for file in files if file in surveys}
    apart = groupby(input_of, lambda file: input_of[file] if len(inputs) <= MOST_INPUTS_APART else 0)
    for files in (list(group) for _, group in apart):
        weights = [max(surveys[file].size, _LEAST_FILE_BYTES) for file in files]
        for packed in pack([file.name for file in files], weights, target):
            together = files[packed.start : packed.stop]
            numbers, size = [input_of[file] for file in together], sum(surveys[file].size for file in together)
            if (parts := divided.get(together[0])) is None:
                yield Source([InputRange(f, surveys[f].layout, Extent(), ends.get(f)) for f in together], numbers, size)
            for part in parts or ():
                yield Source([part], numbers, part.chunk.size if part.chunk else size // len(parts or ()))


def _with_predecessors(job: Job, sources: list[Source]) -> list[Source]:
    def sample(source: Source) -> str:
        starts = (f"{one.file.location}:{one.extent.first_position}".encode() for one in source.ranges)
        return sample_of(np.fromiter(map(xxhash.xxh32_intdigest, starts), np.uint32))

    identities = [source.identity for source in sources]
    found = find_predecessors(job, dict(zip(identities, map(sample, sources), strict=True)))
    return [replace(source, predecessors=found[one]) for source, one in zip(sources, identities, strict=True)]


def run(job: Job, found: Findings) -> Result:
    surveys, tables = _surveys(job, found.inputs)
    ends: dict[ListedFile, int] = {}
    if job.recipe.limit and (last := last_document(list(surveys), surveys, job.recipe.limit)):
        ends, surveys = dict([last]), dict(islice(surveys.items(), list(surveys).index(last[0]) + 1))
    total = sum(one.size for one in surveys.values())
    target = shard_size(total)
    large = {file: one for file, one in surveys.items() if one.size > OVERSIZE * target and file not in ends}
    sources = list(_sources(found.inputs, surveys, _divided(job, large, target, total), ends, target))
    job.add(Source, _with_predecessors(job, sources))
    table_bytes = sum(file.size for files in found.inputs for file in files if file.location in tables)
    overview = Overview(
        shard_size=target,
        first_inputs=", ".join(job.recipe.input[:10]),
        may_be_empty=found.may_be_empty,
        stored_bytes=sum(file.size for file in surveys),
        formats=dict(Counter(suffix_of(file.name) for file in surveys).most_common()),
        # Tables come first, since one of them may be data that the user meant to have read.
        passed_over=listing_of(tables | found.passed_over),
        passed_over_bytes=found.passed_over_bytes + table_bytes,
        missing_inputs=found.missing_inputs,
        history=found.history,
    )
    job.add(Overview, [overview])
    return {"files": len(surveys), "input_bytes": sum(source.size for source in sources)}
