"""Whether enough of the input was readable for the run to go on."""

from collections import Counter
from collections.abc import Iterable

from corpusmill.errors import NoInputError, UserError
from corpusmill.runtime.job import Job
from corpusmill.stages.shared.entries import Ingested, Overview
from corpusmill.stages.shared.field_values import URL_FIELDS
from corpusmill.stages.shared.losses import Losses, count_errors, cures, spell


def _check_errors(job: Job, overview: Overview, groups: list[Ingested], inputs: str) -> None:
    errors, dropped, rate = count_errors(groups), Counter[str](), job.recipe.max_error_rate
    for row in (row for group in groups for row in group.drops.removed):
        dropped[row["reason"]] += row["documents"]
    read = sum(group.read for group in groups) + dropped.total()
    if read == 0:
        raise (NoInputError if overview.may_be_empty else UserError)(f"The input holds no records: {inputs}")
    has_text = any(group.has_text for group in groups)
    if not has_text and not errors:
        counts = dropped + Counter(empty=read - dropped.total())
        raise UserError(f"No record of the input holds any text ({spell(counts)}): {inputs}")
    # A trial's few records say little about the rate.
    if (errors.total() > rate * read and not job.recipe.limit) or not has_text:
        worst = max((group.errors for group in groups if group.errors), key=lambda one: sum(one.reasons.values()))
        raise UserError(
            f"{errors.total():,} of {read:,} records are unreadable ({spell(errors)}), and max_error_rate is {rate:g}. "
            f"See {worst.first['file']}, line or row {worst.first['position']}, "
            f"and {job.work.location}/{worst.file.name}.{cures(errors)}"
        )
    if errors and not job.recipe.limit:
        Losses(file for group in groups for file in group.files).check(rate)


def _check_fields(where: Iterable[str], groups: list[Ingested]) -> None:
    """A misspelt field would drop every document, or with `not_in` none."""
    for field in where:
        if not any(field in group.where_fields for group in groups):
            raise UserError(f"where: no document has the field {field}")


def _check_urls(sources: dict[str, Job], groups: list[Ingested]) -> None:
    """Sources that share a `block` section are judged together, since code and chats seldom have URLs."""
    blocks = {name: own.pinned["block"] for name, own in sources.items() if "block" in own.pinned}
    for block in blocks.values():
        own = [group for group in groups if blocks.get(group.source_name) == block]
        if any(group.without_url for group in own) and not any(group.with_url for group in own):
            fields = block["field"] or ", ".join(URL_FIELDS)
            raise UserError(f"No document has a URL for the block lists, in {fields}. Name its field in block.field.")


def _check_media(settings: dict[str, str], groups: list[Ingested]) -> None:
    """With a misspelt field, records would be compared by their captions."""
    for section, field in (("images", settings["image_field"]), ("videos", settings["video_field"])):
        if field and not any(group.with_media for group in groups):
            raise UserError(
                f"dedup.{section}: no record has anything in the field {field}. Name it in dedup.{section}.field"
            )


def check(job: Job) -> None:
    """Each source is judged alone, or the loss of a small one would hide behind a large one."""
    [overview], groups, sources = job.read(Overview), job.read(Ingested), job.by_source()
    quiet = []
    for name, own in sources.items():
        read = [group for group in groups if group.source_name == name]
        try:
            _check_errors(own, overview, read, f"the source {name}" if name else overview.first_inputs)
            _check_fields(own.recipe.where or (), read)
        except NoInputError as error:
            quiet.append(error)
        except UserError as error:
            raise UserError(f"sources.{name}: {error}" if name else str(error)) from None
    if len(quiet) == len(sources):
        raise quiet[0]
    _check_urls(sources, groups)
    if "media" in job.pinned and not (overview.may_be_empty or job.recipe.limit):
        _check_media(job.pinned["media"], groups)
