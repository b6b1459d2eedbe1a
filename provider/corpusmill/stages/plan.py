"""plan: lists and checks the input, divides it into pieces to ingest, and fetches the models."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import groupby, islice
from math import ceil
from pathlib import Path
from typing import Any

from corpusmill.errors import StorageError, UserError
from corpusmill.formats.readers import WITH_PAGES, reader_for
from corpusmill.formats.records import Extent, Layout, Survey
from corpusmill.recipe.added_signals import Added, added_by_recipe
from corpusmill.recipe.models import Columns, Html, Recipe
from corpusmill.stages.blocking import list_piece
from corpusmill.stages.dated_input import missing_inputs
from corpusmill.stages.earlier import Earlier, history_of
from corpusmill.stages.input_files import InputFiles, list_files, listing_of
from corpusmill.stages.inputs import Passage, opened, side_tables, survey
from corpusmill.stages.interface import Use
from corpusmill.stages.job import Job
from corpusmill.stages.own import added_by
from corpusmill.stages.parts import Part, shard_parts
from corpusmill.stages.pinning import Pinned, check_pinned, pin, sources_of
from corpusmill.stages.sharding import pack, shard_size
from corpusmill.stages.trial import last_document
from corpusmill.store.files import ListedFile
from corpusmill.store.folder import Folder, concurrently
from corpusmill.store.outages import is_busy
from corpusmill.store.pieces import Result, fingerprint, step

_VERSION = 4
_FILES_PER_SURVEY = 256
# Past this many inputs, their small files share pieces as those of one folder do.
_MOST_INPUTS_APART = 100
# Opening a file takes time and memory however small it is, so very many of them are not left to one worker.
_LEAST_FILE_BYTES = 1024
OVERSIZE = 1.25
"""How far above the shard size a file or a last shard may be before it is split."""


@dataclass(frozen=True)
class Source:
    """What one piece of `ingest` reads."""

    inputs: tuple[int, ...]
    """The number of the input that each passage is from."""
    size: int
    passages: tuple[Passage, ...]

    @cached_property
    def input(self) -> int | dict[str, int]:
        """Of all its files, or else by the name of each."""
        if len(set(self.inputs)) == 1:
            return self.inputs[0]
        return {passage.file.name: input for passage, input in zip(self.passages, self.inputs, strict=True)}


@dataclass(frozen=True, eq=False)
class Plan:
    key: str
    shard_size: int
    sources: list[Source]
    models: Pinned
    passed_over: dict[str, Any]
    passed_over_bytes: int
    missing_inputs: list[str]
    earlier: list[Earlier]
    made_of: str
    other_dates: list[str]
    """With `made_of`, what the catalogue's entry will say."""

    @cached_property
    def earlier_files(self) -> dict[str, int]:
        return {f"{one.dataset}/{file}": count for one in self.earlier for file, count in one.files.items()}

    @cached_property
    def files(self) -> list[ListedFile]:
        return list(dict.fromkeys(passage.file for source in self.sources for passage in source.passages))

    @property
    def size(self) -> int:
        """Unpacked, by estimate."""
        return sum(source.size for source in self.sources)

    @cached_property
    def stages(self) -> list[Use]:
        return [Use(**use) for use in self.models.get("stages", ())]

    @cached_property
    def edits(self) -> list[Use]:
        return [use for use in self.stages if use.edits_text]

    @property
    def prepares(self) -> bool:
        return bool(self.edits) or "block" in self.models

    @cached_property
    def classifiers(self) -> dict[str, Use]:
        return {name: Use(**use) for name, use in self.models.get("classifiers", {}).items()}

    def added(self, recipe: Recipe) -> list[Added]:
        return [*added_by_recipe(recipe), *added_by(self.stages)]

    def parts(self, cpus: int) -> list[Part]:
        return shard_parts([source.size for source in self.sources], cpus)


def _survey(files: Sequence[ListedFile], columns: Columns) -> list[Survey | UserError]:
    return concurrently(partial(survey, columns=columns), files)


def _check_input(recipe: Recipe) -> None:
    first = recipe.model_copy(update={"input": recipe.input[:_MOST_INPUTS_APART]})
    for files in list_files(first, with_versions=False).inputs:
        surveys = _survey(files[:_FILES_PER_SURVEY], recipe.columns)
        if len(surveys) == len(files):
            side_tables(first.input, recipe.columns, files, dict(zip(files, surveys, strict=True)))


def check_paths(recipe: Recipe) -> None:
    """The commonest mistakes, found before a cluster is started for them."""
    try:
        _check_input(recipe)
    except (OSError, StorageError) as error:
        # The run itself waits for a store that is busy.
        if not is_busy(error):
            raise UserError(f"Cannot read the input: {error}") from None
    for location in (recipe.output, recipe.work_location):
        if "://" not in (path := location.removeprefix("file://")):
            try:
                Path(path).mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=path).close()
            except OSError as error:
                raise UserError(f"Cannot write to {location}: {error.strerror}") from None


@step(version=1)
def divide(work: Folder, key: str, file: ListedFile, layout: Layout, parts: int) -> Result:
    with opened(file) as (reader, stream):
        return {"extents": [asdict(extent) for extent in reader.divide(stream, file.name, file.size, layout, parts)]}


def _sources(
    inputs: Sequence[Sequence[ListedFile]],
    surveys: Mapping[ListedFile, Survey],
    extents: Mapping[ListedFile, list[Extent]],
    ends: Mapping[ListedFile, int],
    target: int,
) -> Iterator[Source]:
    input_of = {file: index for index, files in enumerate(inputs) for file in files if file in surveys}
    apart = groupby(input_of, lambda file: input_of[file] if len(inputs) <= _MOST_INPUTS_APART else 0)
    for files in (list(group) for _, group in apart):
        weights = [max(surveys[file].size, _LEAST_FILE_BYTES) for file in files]
        for packed in pack([file.name for file in files], weights, target):
            together = files[packed.start : packed.stop]
            parts = extents.get(together[0], [Extent()])
            size = sum(surveys[file].size for file in together) // len(parts)
            for extent in parts:
                passages = (Passage(file, surveys[file].layout, extent, ends.get(file)) for file in together)
                yield Source(tuple(input_of[file] for file in together), size, tuple(passages))


def _with_extractor(file: ListedFile, found: Survey, html: Html) -> Survey:
    """Only these files are read again when the recipe's `html` changes."""
    if reader_for(file.name) not in WITH_PAGES:
        return found
    return replace(found, layout=replace(found.layout, extractor=html.extractor, markdown=html.format == "markdown"))


def _make(job: Job, listed: InputFiles) -> Result:
    files = [file for own in listed.inputs for file in own]
    calls = [
        (files[start].location, partial(_survey, files[start : start + _FILES_PER_SURVEY], job.recipe.columns))
        for start in range(0, len(files), _FILES_PER_SURVEY)
    ]
    # Starting a worker takes longer than reading the heads of a few files.
    surveyed = job.call("file lists", calls) if len(calls) > 1 else [calls[0][1]()]
    found = dict(zip(files, (survey for batch in surveyed for survey in batch), strict=True))
    named, columns = set(job.recipe.input), job.recipe.columns
    tables = {at: why for own in listed.inputs for at, why in side_tables(named, columns, own, found).items()}
    surveys = {
        file: _with_extractor(file, one, job.recipe.html)
        for file, one in found.items()
        if isinstance(one, Survey) and file.location not in tables
    }
    ends: dict[ListedFile, int] = {}
    if job.recipe.limit and (last := last_document(list(surveys), surveys, job.recipe.limit)):
        ends, surveys = dict([last]), dict(islice(surveys.items(), list(surveys).index(last[0]) + 1))
    target = shard_size(sum(survey.size for survey in surveys.values()))

    large = [file for file in surveys if surveys[file].size > OVERSIZE * target and file not in ends]
    pieces = [divide(file, surveys[file].layout, ceil(surveys[file].size / target)) for file in large]
    divided = job.compute("large files", pieces)
    extents = {file: [Extent(**e) for e in result["extents"]] for file, result in zip(large, divided, strict=True)}
    return {
        "version": _VERSION,
        "shard_size": target,
        "sources": list(map(asdict, _sources(listed.inputs, surveys, extents, ends, target))),
        # Tables come first, since one of them may be data that the user meant to have read.
        "passed_over": listing_of(tables | listed.passed_over),
        "passed_over_bytes": listed.passed_over_bytes + sum(file.size for file in files if file.location in tables),
    }


def _parse_passage(file: Result, layout: Result, extent: Result, last_position: int | None = None) -> Passage:
    return Passage(ListedFile(**file), Layout(**layout), Extent(**extent), last_position)


def _parse(key: str, stored: Result) -> Plan:
    sources = [
        Source(tuple(one["inputs"]), one["size"], tuple(_parse_passage(**passage) for passage in one["passages"]))
        for one in stored["sources"]
    ]
    history = stored.get("history", {})
    return Plan(
        key,
        stored["shard_size"],
        sources,
        stored["models"],
        stored["passed_over"],
        stored["passed_over_bytes"],
        stored.get("missing_inputs", []),
        [Earlier(**one) for one in history.get("earlier", [])],
        history.get("made_of", ""),
        history.get("other_dates", []),
    )


def _look(job: Job) -> tuple[str, InputFiles, Result]:
    missing = missing_inputs(job)
    absent = set(missing)
    listed = list_files(job.recipe.model_copy(update={"input": [at for at in job.recipe.input if at not in absent]}))
    present = iter(listed.inputs)
    inputs = [[] if location in absent else next(present) for location in job.recipe.input]
    models = pin(job.recipe, job.work)
    findings = {"models": models, "missing_inputs": missing, "history": history_of(job, [inputs, models])}
    given = job.recipe.input, job.recipe.columns.model_dump(), job.recipe.limit, job.recipe.html.model_dump()
    # Without the sizes of the files that are passed over, or a log that grows beside the input would be a change.
    key = fingerprint(_VERSION, inputs, listed.passed_over, given, findings)
    return f"plan/{key}", replace(listed, inputs=inputs), findings


def load(job: Job) -> Plan:
    job.plan = job.plan or _look(job)[0]
    stored = job.summary("plan", job.plan)
    if stored.get("version") != _VERSION:
        raise UserError("corpusmill was upgraded during the run. Clear the task 'plan', or start a new run.")
    plan = _parse(job.plan, stored)
    if plan.models["sources"] != sources_of(job.recipe):
        raise UserError(
            "The recipe's models, lists or stages changed during the run. Clear the task 'plan', or start a new run."
        )
    return plan


def run(job: Job) -> Result:
    key, listed, findings = _look(job)
    check_pinned(job.recipe, job.work, findings["models"])
    if block := findings["models"].get("block"):
        job.compute("block lists", [list_piece(block)])
    plan = _parse(key, job.summarize(key, lambda: _make(job, listed) | findings))
    return {"plan": key, "files": len(plan.files), "input_bytes": plan.size, "parts": plan.parts(job.workers.cpus())}
