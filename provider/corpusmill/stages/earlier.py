"""The earlier data sets that a run is deduplicated against. `plan` chooses them, and all later stages keep to that."""

import os
import re
from dataclasses import asdict, dataclass
from typing import Any

from corpusmill.errors import UserError
from corpusmill.formats.index import MANIFEST, SETTINGS
from corpusmill.stages.job import Job
from corpusmill.store import catalogue
from corpusmill.store.folder import Folder, concurrently
from corpusmill.store.pieces import fingerprint


@dataclass(frozen=True)
class Earlier:
    dataset: str
    files: dict[str, int]
    """The files of its index, each with its number of documents."""
    folds: bool = True
    """False for an index of `shingles_version` 1."""


def _datasets_in(location: str, own_output: str) -> list[str]:
    if os.path.realpath(location.removeprefix("file://")) == os.path.realpath(own_output.removeprefix("file://")):
        raise UserError(f"dedup.against names {location}, which is this run's own output")
    folder = Folder(location)
    names = [*(entry.dataset for entry in catalogue.entries(folder)), catalogue.latest(folder)]
    if found := [f"{location}/{name}" for name in names if name]:
        return found
    if re.search(r"/datasets/\w+$", location):
        return [location]
    raise UserError(f"dedup.against names {location}, where nothing is published: it has no latest.json")


def _index_of(dataset: str) -> Earlier:
    folder = Folder(dataset)
    if folder.read_json("report.json") is None:
        raise UserError(f"Cannot deduplicate against {dataset}: no such data set is published")
    manifest = folder.read_json(MANIFEST)
    if manifest is None:
        raise UserError(f"Cannot deduplicate against {dataset}: it has no index. Run its recipe again to get one.")
    folds = manifest["settings"].get("shingles_version") != 1
    wanted = SETTINGS if folds else SETTINGS | {"shingles_version": 1}
    if unlike := [name for name, value in wanted.items() if manifest["settings"].get(name) != value]:
        differences = ", ".join(f"{name} {manifest['settings'].get(name)} for {SETTINGS[name]}" for name in unlike)
        raise UserError(f"Cannot deduplicate against {dataset}: its index has other MinHash settings ({differences})")
    return Earlier(dataset, manifest["files"], folds)


def _all_still_hold(output: Folder, then: list[str], now: list[str]) -> bool:
    """A set may have been replaced by one of the same texts. Were that a change, two dates would undo each other."""
    if not (replaced := set(then) - set(now)):
        return True

    def checksums(datasets: set[str]) -> set[str | None]:
        manifests = concurrently(lambda dataset: output.read_json(f"{dataset}/{MANIFEST}"), datasets)
        return {manifest["checksum"] if manifest else None for manifest in manifests}

    return checksums(replaced) <= checksums(set(now) - set(then)) - {None}


def other_dates(job: Job, made_of: str) -> list[str]:
    """The output's data sets that this date's must share no document with.

    Those are all others, so that a date that comes late or has changed repeats nothing of the later ones either.
    But a date that has not changed stays as it is: the dates after it have already made way for it.
    """
    if not job.date and catalogue.is_kept(job.output):
        raise UserError(
            f"{job.output.location} holds data sets by date, and this run has no date. "
            "Set dedup.incremental, or use another output."
        )
    if not (job.recipe.incremental and job.date):
        return []
    entries = catalogue.entries(job.output)
    others = list(dict.fromkeys(entry.dataset for entry in entries if entry.date != job.date.name))
    for own in (entry for entry in entries if entry.date == job.date.name):
        if own.made_of == made_of and _all_still_hold(job.output, own.against, others):
            return own.against
    return others


def history_of(job: Job, sources: object) -> dict[str, Any]:
    """For the plan. `sources` is what the run reads: the input's files and the models."""
    against = job.recipe.dedup.against if job.recipe.dedup else ()
    named = [dataset for location in against for dataset in _datasets_in(location, job.recipe.output)]
    made_of = fingerprint(sources, job.recipe.shaping_settings(), named)
    others = other_dates(job, made_of)
    if not (against or job.date):
        return {}
    datasets = dict.fromkeys([*named, *(f"{job.output.location}/{name}" for name in others)])
    return {"made_of": made_of, "other_dates": others, "earlier": list(map(asdict, concurrently(_index_of, datasets)))}
