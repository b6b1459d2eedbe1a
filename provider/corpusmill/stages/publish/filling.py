"""Fills a data set's folder. If it is published already, this checks it and restores what is damaged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeVar

from corpusmill.errors import UserError
from corpusmill.report import integrity
from corpusmill.report.build import Report
from corpusmill.runtime.job import Job
from corpusmill.runtime.workers import Call
from corpusmill.stages.publish.placing import Files, Placed, place
from corpusmill.store.folder import File, Folder

T = TypeVar("T")

_FILES_PER_CALL = 16
# Up to this size, reading a data set takes less time than starting a worker.
_CHECKED_BY_THE_DRIVER = 256 << 20


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _FILES_PER_CALL] for start in range(0, len(items), _FILES_PER_CALL))


def _place(job: Job, dataset: Folder, files: Files) -> list[Placed]:
    calls: list[Call] = [
        (own[0][0], partial(place, job.work, dataset, dict(own))) for own in _batches([*files.items()])
    ]
    return [placed for batch in job.executor.call("file lists", calls) for placed in batch]


def _check_balance(job: Job, report: Report, placed: Sequence[Placed]) -> None:
    written: Counter[str] = Counter()
    for one in placed:
        is_token_index = one.file.name.startswith("mix/") and not one.file.name.endswith(".parquet")
        written[one.file.name.partition("/")[0]] += 0 if is_token_index else one.records
    drawn = sum(report["mix"][split]["documents"] for split in ("train", "validation")) if "mix" in report else 0
    if written["mix"] != drawn:
        raise UserError(
            f"Nothing was published: the mix holds {written['mix']:,} documents, and {drawn:,} were drawn for it. "
            "This is a fault of corpusmill; please report it."
        )
    counted = report["documents"]
    found = {"kept": written["documents"], "dropped": written["dropped"], "errors": written["errors"]}
    tokenized, indexed = written["tokens"] if job.recipe.tokenize else found["kept"], written["index"]
    if counted != {"read": sum(found.values()), **found} or {tokenized, indexed} != {found["kept"]}:
        raise UserError(
            f"The counts do not balance, so nothing was published: {counted['read']:,} records were read, but the "
            f"files hold {found['kept']:,} kept ({tokenized:,} tokenized, {indexed:,} indexed), {found['dropped']:,} "
            f"dropped and {found['errors']:,} errors. This is a fault of corpusmill; please report it."
        )


def _damaged(job: Job, dataset: Folder, listed: Sequence[File]) -> list[str]:
    if sum(file.size for file in listed) <= _CHECKED_BY_THE_DRIVER:
        return list(integrity.damaged_files(dataset, listed))
    calls: list[Call] = [(own[0].name, partial(integrity.damaged_files, dataset, own)) for own in _batches(listed)]
    return [name for faults in job.executor.call("file checks", calls, only_reads=True) for name in faults]


def fill(job: Job, dataset: Folder, files: Files, report: Report) -> None:
    published = integrity.intact_report(dataset)
    listed = published and integrity.listed_files(dataset, published)
    if not listed:
        placed = _place(job, dataset, files)
        _check_balance(job, report, placed)
        integrity.write_checksums(dataset, (one.file for one in placed))
    elif damaged := _damaged(job, dataset, listed):
        print(f"corpusmill: restoring {len(damaged):,} damaged files of {dataset.location}")
        for name in damaged:
            job.executor.events.add("file_damaged", file=f"{dataset.location}/{name}")
        restored = {one.file.name: one.file for one in _place(job, dataset, {name: files[name] for name in damaged})}
        integrity.write_checksums(dataset, (restored.get(file.name, file) for file in listed))
