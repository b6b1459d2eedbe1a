"""publish: checks the gates, has workers place the files, and then writes `report.json` and `latest.json`."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from corpusmill.errors import UserError
from corpusmill.recipe.models import Gates
from corpusmill.report import integrity
from corpusmill.report.build import Report, stage_usage
from corpusmill.report.files import EXAMPLES, PAGE, checksum, parse_examples
from corpusmill.report.page import Curation, render
from corpusmill.report.summary import for_the_tab, summarize
from corpusmill.runtime.job import Job
from corpusmill.runtime.needs import write_needs
from corpusmill.runtime.pieces import Result, fingerprint
from corpusmill.stages.publish.contents import Contents
from corpusmill.stages.publish.filling import fill
from corpusmill.stages.publish.placing import Files
from corpusmill.stages.shared.entries import History
from corpusmill.stages.shared.forgotten import pin_forgotten
from corpusmill.stages.shared.other_dates import other_dates
from corpusmill.store import catalogue
from corpusmill.store.events import Event, last_events
from corpusmill.store.files import stat
from corpusmill.store.folder import Folder
from corpusmill.store.leases import turn

# A stage's seconds are rounded to hundredths.
_CLOCK_SLACK_SECONDS = 0.01


def _check_gates(gates: Gates, report: Report) -> None:
    read, kept = report["documents"]["read"], report["documents"]["kept"]
    if kept < gates.min_documents:
        closed = f"gates.min_documents is {gates.min_documents:,}"
    elif (read - kept) / read > gates.max_removal_rate:
        closed = f"{(read - kept) / read:.1%} were removed, where gates.max_removal_rate is {gates.max_removal_rate:g}"
    else:
        return
    reasons = Counter(report["errors"]) + Counter({row["reason"]: row["documents"] for row in report["removed"]})
    commonest = "".join(f" {count:,} {reason}." for reason, count in reasons.most_common(5))
    raise UserError(f"Nothing was published: {kept:,} of {read:,} documents were kept, and {closed}.{commonest}")


def _dataset_for(job: Job, files: Files, report: Report) -> Folder:
    """Its name is a hash of its content, and of what its report tells."""
    content = {name: placement.made_of() for name, placement in files.items()}
    told = report | {"recipe": job.recipe.shaping_settings(), "bytes": report["bytes"] | {"passed_over": None}}
    return Folder(f"{job.run.output.location}/datasets/{fingerprint(content, told)[:16]}")


def _write_report(job: Job, dataset: Folder, report: Report, examples: bytes | None) -> None:
    """A published one stays as it is, unless it is damaged."""
    stored = integrity.intact_report(dataset)
    if stored and all(integrity.is_as_reported(dataset, stored, name) for name in (PAGE, integrity.CHECKSUMS)):
        return
    reasons = {reason: meaning for stage in job.run.stages for reason, meaning in stage.reasons.items()}
    page = render(
        [Curation(report=stored or report, dataset=dataset.location, examples=parse_examples(examples))], reasons
    )
    integrity.write_report(dataset, stored or {"run": job.run.name, **report}, page.encode())


def _announce(job: Job, history: History, dataset: Folder, report: Report) -> bool:
    """Says whether there is something new for those who follow the output."""
    output, date = job.run.output, job.run.date
    name = dataset.location.removeprefix(f"{output.location}/")
    if date is None:
        return catalogue.point_at(output, name)
    is_empty = not report["documents"]["kept"]
    entry = catalogue.Entry(date.name, date.time, name, history.made_of, history.other_dates, is_empty)
    return catalogue.enter(output, entry) and not is_empty


def _published_meanwhile(job: Job, dataset: Folder, endings: Sequence[Event]) -> str | None:
    """The data set that another run has published since this one began, and that this one's is about to replace."""
    pointer = f"catalogue/{job.run.date.name}.json" if job.run.date else "latest.json"
    began = min(datetime.fromisoformat(one["time"]).timestamp() - one.get("seconds", 0) for one in endings)
    file, stored = stat(f"{job.run.output.location}/{pointer}"), job.run.output.read_json(pointer, "dataset")
    if not (file and stored) or file.modified / 1e9 <= began + _CLOCK_SLACK_SECONDS:
        return None
    other = f"{job.run.output.location}/{stored['dataset']}"
    return other if other != dataset.location else None


def run(job: Job) -> Result:
    contents = Contents(job)
    report, history = contents.report(), contents.overview.history
    _check_gates(job.recipe.gates or Gates(), report)
    files = contents.files()
    dataset = _dataset_for(job, files, report)
    fill(job, dataset, files, report)
    write_needs(job.work, f"published/{fingerprint(dataset.location)}", job.needed, dataset.location)

    examples = dataset.read(EXAMPLES) if EXAMPLES in files else None
    own_ending = {"stage": job.stage.name, "time": str(datetime.now(UTC)), **job.executor.usage()}
    endings = [*last_events(job.run.output, job.run.name), own_ending]
    report["stages"] = stage_usage([stage.name for stage in job.run.stages], endings)
    with turn(job.run.output, "publishers", job.run.name):
        if other_dates(job, history.made_of) != history.other_dates:
            raise UserError(
                "Nothing was published: another date was published while this one ran, and they may share documents. "
                "Run this date again; in Airflow, clear the task 'plan' and all after it."
            )
        if pin_forgotten(job.recipe, job.work) != job.pinned.get("forgotten"):
            raise UserError(
                "Nothing was published: `corpusmill forget` took documents down while this run went on. "
                "Run it again; in Airflow, clear the task 'plan' and all after it."
            )
        replaced = _published_meanwhile(job, dataset, endings)
        _write_report(job, dataset, report, examples)
        is_new = _announce(job, history, dataset, report)
    job.volume = {"documents": report["documents"]["kept"]}
    tab = {"report": for_the_tab(report), "dataset": dataset.location, "examples": examples and checksum(examples)}
    return {"dataset": dataset.location, "new": is_new, "replaced": replaced, **summarize(report), "tab": tab}
