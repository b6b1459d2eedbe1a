"""plan: lists and checks the input, divides it into pieces to ingest, and fetches the models."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from itertools import islice
from math import ceil
from pathlib import Path
from typing import Any

from corpusmill.errors import UserError
from corpusmill.formats.records import Extent, Layout, Survey
from corpusmill.recipe.added_signals import Added, added_by_recipe
from corpusmill.recipe.models import Columns, Recipe
from corpusmill.stages.blocking import list_piece
from corpusmill.stages.dated_input import missing_inputs
from corpusmill.stages.earlier import Earlier, history_of
from corpusmill.stages.inputs import Passage, list_files, opened, side_tables, survey
from corpusmill.stages.interface import Use
from corpusmill.stages.job import Job
from corpusmill.stages.own import added_by
from corpusmill.stages.parts import Part, shard_parts
from corpusmill.stages.pinning import Pinned, check_pinned, pin, sources_of
from corpusmill.stages.sharding import pack, shard_size
from corpusmill.stages.trial import last_document
from corpusmill.store.folder import Folder, concurrently
from corpusmill.store.listing import ListedFile
from corpusmill.store.pieces import Result, fingerprint, step

_VERSION = 2
_FILES_PER_SURVEY = 256
_LISTED_PASSED_OVER = 100
OVERSIZE = 1.25
"""How far above the shard size a file or a last shard may be before it is split."""


@dataclass(frozen=True)
class Source:
    """What one piece of `ingest` reads."""

    input: int
    size: int
    passages: tuple[Passage, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    key: str
    shard_size: int
    sources: list[Source]
    models: Pinned
    passed_over: dict[str, Any]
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


def check_paths(recipe: Recipe) -> None:
    """The commonest mistakes, found before a cluster is started for them."""
    try:
        for files in list_files(recipe)[0]:
            surveys = _survey(files[:_FILES_PER_SURVEY], recipe.columns)
            if len(surveys) == len(files):
                side_tables(recipe, files, dict(zip(files, surveys, strict=True)))
    except OSError as error:
        raise UserError(f"Cannot read the input: {error}") from None
    for location in (recipe.output, recipe.work_location):
        if path := Folder(location).local_path(""):
            try:
                Path(path).mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise UserError(f"Cannot write to {location}: {error.strerror}") from None


@step(version=1)
def divide(work: Folder, key: str, file: ListedFile, layout: Layout, parts: int) -> Result:
    with opened(file) as (reader, stream):
        return {"extents": [asdict(extent) for extent in reader.divide(stream, file.name, file.size, layout, parts)]}


def _listing(passed_over: dict[str, str]) -> Result:
    reasons = dict(islice(passed_over.items(), _LISTED_PASSED_OVER))
    return {"count": len(passed_over), "files": list(reasons), "reasons": reasons}


def _make(job: Job, inputs: list[list[ListedFile]], passed_over: dict[str, str]) -> Result:
    files = [file for listed in inputs for file in listed]
    calls = [
        (files[start].location, partial(_survey, files[start : start + _FILES_PER_SURVEY], job.recipe.columns))
        for start in range(0, len(files), _FILES_PER_SURVEY)
    ]
    # Starting a worker takes longer than reading the heads of a few files.
    surveyed = job.call("file lists", calls) if len(calls) > 1 else [calls[0][1]()]
    found = dict(zip(files, (survey for batch in surveyed for survey in batch), strict=True))
    tables = {location: why for listed in inputs for location, why in side_tables(job.recipe, listed, found).items()}
    surveys = {file: survey for file, survey in found.items() if isinstance(survey, Survey)}
    ends: dict[ListedFile, int] = {}
    if job.recipe.limit and (last := last_document(list(surveys), surveys, job.recipe.limit)):
        ends, surveys = dict([last]), dict(islice(surveys.items(), list(surveys).index(last[0]) + 1))
    inputs = [[file for file in listed if file in surveys] for listed in inputs]
    target = shard_size(sum(survey.size for survey in surveys.values()))

    large = [file for file in surveys if surveys[file].size > OVERSIZE * target and file not in ends]
    pieces = [divide(file, surveys[file].layout, ceil(surveys[file].size / target)) for file in large]
    divided = job.compute("large files", pieces)
    extents = {file: [Extent(**e) for e in result["extents"]] for file, result in zip(large, divided, strict=True)}

    sources = []
    for index, listed in enumerate(inputs):
        for packed in pack([file.name for file in listed], [surveys[file].size for file in listed], target):
            together = listed[packed.start : packed.stop]
            parts = extents.get(together[0], [Extent()])
            size = sum(surveys[file].size for file in together) // len(parts)
            for extent in parts:
                passages = (Passage(file, surveys[file].layout, extent, ends.get(file)) for file in together)
                sources.append(Source(index, size, tuple(passages)))
    # Tables come first, since one of them may be data that the user meant to have read.
    return {"shard_size": target, "sources": list(map(asdict, sources)), "passed_over": _listing(tables | passed_over)}


def _parse_passage(file: Result, layout: Result, extent: Result, last_position: int | None = None) -> Passage:
    return Passage(ListedFile(**file), Layout(**layout), Extent(**extent), last_position)


def _parse(key: str, stored: Result) -> Plan:
    sources = [
        Source(source["input"], source["size"], tuple(_parse_passage(**passage) for passage in source["passages"]))
        for source in stored["sources"]
    ]
    history = stored.get("history", {})
    return Plan(
        key,
        stored["shard_size"],
        sources,
        stored["models"],
        stored["passed_over"],
        stored.get("missing_inputs", []),
        [Earlier(**one) for one in history.get("earlier", [])],
        history.get("made_of", ""),
        history.get("other_dates", []),
    )


def _look(job: Job) -> tuple[str, list[list[ListedFile]], dict[str, str], Result]:
    missing = missing_inputs(job)
    present = tuple(location for location in job.recipe.input if location not in missing)
    listed, passed_over = list_files(job.recipe.model_copy(update={"input": present}))
    inputs = [[] if location in missing else listed.pop(0) for location in job.recipe.input]
    models = pin(job.recipe, job.work)
    findings = {"models": models, "missing_inputs": missing, "history": history_of(job, [inputs, models])}
    given = job.recipe.input, job.recipe.columns.model_dump(), job.recipe.limit
    return f"plan/{fingerprint(_VERSION, inputs, passed_over, given, findings)}", inputs, passed_over, findings


def load(job: Job) -> Plan:
    job.plan = job.plan or _look(job)[0]
    plan = _parse(job.plan, job.summary("plan", job.plan))
    if plan.models["sources"] != sources_of(job.recipe):
        raise UserError(
            "The recipe's models, lists or stages changed during the run. Clear the task 'plan', or start a new run."
        )
    return plan


def run(job: Job) -> Result:
    key, inputs, passed_over, findings = _look(job)
    check_pinned(job.recipe, job.work, findings["models"])
    if block := findings["models"].get("block"):
        job.compute("block lists", [list_piece(block)])
    plan = _parse(key, job.summarize(key, lambda: _make(job, inputs, passed_over) | findings))
    return {"plan": key, "files": len(plan.files), "input_bytes": plan.size, "parts": plan.parts(job.workers.cpus())}
