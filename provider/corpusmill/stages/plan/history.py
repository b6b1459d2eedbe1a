"""The earlier data sets that a run is deduplicated against. `plan` chooses them, and all later stages keep to that."""

import os
import re

from corpusmill.errors import UserError
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import fingerprint
from corpusmill.stages.shared.entries import History
from corpusmill.stages.shared.indexes import index_of
from corpusmill.stages.shared.other_dates import other_dates
from corpusmill.store import catalogue
from corpusmill.store.folder import Folder, concurrently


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


def history_of(job: Job, files: object) -> History:
    against = job.recipe.dedup.against if job.recipe.dedup else ()
    named = [dataset for location in against for dataset in _datasets_in(location, job.recipe.output)]
    made_of = fingerprint(files, job.pinned, job.recipe.shaping_settings(), named)
    others = other_dates(job, made_of)
    if not (against or job.run.date):
        return History()
    datasets = dict.fromkeys([*named, *(f"{job.run.output.location}/{name}" for name in others)])
    return History({index.dataset: fingerprint(index) for index in concurrently(index_of, datasets)}, made_of, others)
