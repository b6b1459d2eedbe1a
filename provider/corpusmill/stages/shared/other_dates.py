"""Which of an output's data sets an incremental run is deduplicated against."""

from corpusmill.errors import UserError
from corpusmill.formats.index import MANIFEST
from corpusmill.runtime.job import Job
from corpusmill.store import catalogue
from corpusmill.store.folder import Folder, concurrently


def _all_still_hold(output: Folder, then: list[str], now: list[str]) -> bool:
    """A set may have been replaced by one of the same texts. Were that a change, two dates would undo each other."""
    if not (replaced := set(then) - set(now)):
        return True

    def checksums(datasets: set[str]) -> set[str | None]:
        manifests = concurrently(lambda dataset: output.read_json(f"{dataset}/{MANIFEST}", "checksum"), datasets)
        return {manifest["checksum"] if manifest else None for manifest in manifests}

    return checksums(replaced) <= checksums(set(now) - set(then)) - {None}


def other_dates(job: Job, made_of: str) -> list[str]:
    """The output's data sets that this date's must share no document with.

    Those are all others, so that a date that comes late or has changed repeats nothing of the later ones either.
    But a date that has not changed stays as it is: the dates after it have already made way for it.
    """
    if not job.run.date and catalogue.is_kept(job.run.output):
        raise UserError(
            f"{job.run.output.location} holds data sets by date, and this run has no date. "
            "Set dedup.incremental, or use another output."
        )
    if not (job.recipe.incremental and job.run.date):
        return []
    entries = catalogue.entries(job.run.output)
    others = list(dict.fromkeys(entry.dataset for entry in entries if entry.date != job.run.date.name))
    for own in (entry for entry in entries if entry.date == job.run.date.name):
        if own.made_of == made_of and _all_still_hold(job.run.output, own.against, others):
            return own.against
    return others
