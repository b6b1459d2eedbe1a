"""Whether enough of the input was readable for the run to go on."""

from collections import Counter

from corpusmill.errors import NoInputError, UserError
from corpusmill.runtime.job import Job
from corpusmill.stages.ingest.blocking import URL_FIELDS
from corpusmill.stages.shared.entries import Ingested, Overview
from corpusmill.stages.shared.losses import Losses, count_errors, cures, spell


def _check_errors(job: Job, overview: Overview, sources: list[Ingested]) -> None:
    errors, dropped, rate = count_errors(sources), Counter[str](), job.recipe.max_error_rate
    for row in (row for source in sources for row in source.drops.removed):
        dropped[row["reason"]] += row["documents"]
    read = sum(source.read for source in sources) + dropped.total()
    if read == 0:
        raise (NoInputError if overview.may_be_empty else UserError)(
            f"The input holds no records: {overview.first_inputs}"
        )
    has_text = any(source.has_text for source in sources)
    if not has_text and not errors:
        counts = dropped + Counter(empty=read - dropped.total())
        raise UserError(f"No record of the input holds any text ({spell(counts)}): {overview.first_inputs}")
    # A trial's few records say little about the rate.
    if (errors.total() > rate * read and not job.recipe.limit) or not has_text:
        worst = max((source.errors for source in sources if source.errors), key=lambda one: sum(one.reasons.values()))
        raise UserError(
            f"{errors.total():,} of {read:,} records are unreadable ({spell(errors)}), and max_error_rate is {rate:g}. "
            f"See {worst.first['file']}, line or row {worst.first['position']}, "
            f"and {job.work.location}/{worst.file.name}.{cures(errors)}"
        )
    if errors and not job.recipe.limit:
        Losses(file for source in sources for file in source.files).check(rate)


def _check_urls(field: str | None, sources: list[Ingested]) -> None:
    documents = sum(source.read + source.removed for source in sources) - count_errors(sources).total()
    if sum(source.without_url for source in sources) == documents:
        fields = field or ", ".join(URL_FIELDS)
        raise UserError(f"No document has a URL for the block lists, in {fields}. Name its field in block.field.")


def check(job: Job) -> None:
    sources = job.read(Ingested)
    _check_errors(job, job.read(Overview)[0], sources)
    if block := job.pinned.get("block"):
        _check_urls(block["field"], sources)
