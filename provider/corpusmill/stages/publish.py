"""publish: the gates; workers place the files; then come the balance check, `report.json` and `latest.json`."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from corpusmill.errors import UserError
from corpusmill.recipe.models import Gates
from corpusmill.report.build import Report, stage_usage
from corpusmill.report.files import EXAMPLES, PAGE, REPORT, checksum, parse_examples
from corpusmill.report.page import Curation, render
from corpusmill.report.summary import for_the_tab, summarize
from corpusmill.stages import earlier, ingest
from corpusmill.stages import plan as planning
from corpusmill.stages.contents import Contents, Files
from corpusmill.stages.dropped import DROPPED
from corpusmill.stages.job import Job
from corpusmill.stages.pinning import pinned_keys
from corpusmill.stages.placing import place
from corpusmill.stages.plan import Plan
from corpusmill.store import catalogue
from corpusmill.store.events import Event, last_events
from corpusmill.store.files import stat
from corpusmill.store.folder import Folder
from corpusmill.store.leases import turn
from corpusmill.store.needs import write_needs
from corpusmill.store.pieces import Result, fingerprint

_FILES_PER_CALL = 16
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


def _check_balance(job: Job, report: Report, written: Counter[str]) -> None:
    counted = report["documents"]
    found = {"kept": written["documents"], "dropped": written["dropped"], "errors": written["errors"]}
    tokenized, indexed = written["tokens"] if job.recipe.tokenize else found["kept"], written["index"]
    if counted != {"read": sum(found.values()), **found} or {tokenized, indexed} != {found["kept"]}:
        raise UserError(
            f"The counts do not balance, so nothing was published: {counted['read']:,} records were read, but the "
            f"files hold {found['kept']:,} kept ({tokenized:,} tokenized, {indexed:,} indexed), {found['dropped']:,} "
            f"dropped and {found['errors']:,} errors. If files in {job.work.location} were changed, delete it and "
            "run again."
        )


def _fill(job: Job, dataset: Folder, files: Files, report: Report) -> None:
    """A file appears whole or not at all, so those that an earlier try placed are only counted."""
    present = set(dataset.names(""))
    if present >= {*files, REPORT}:
        return
    listed = [(name, making, name in present) for name, making in files.items()]
    calls = [
        (listed[start][0], partial(place, job.work, dataset, listed[start : start + _FILES_PER_CALL]))
        for start in range(0, len(listed), _FILES_PER_CALL)
    ]
    try:
        _check_balance(job, report, sum(job.call("file lists", calls), Counter()))
    except UserError:
        for name in () if REPORT in present else files:
            dataset.delete(name)  # Or the next try would count the same files again.
        raise
    # An empty table, so that a reader's glob finds the schema.
    for folder, schema in (("dropped", DROPPED), ("errors", ingest.ERRORS)):
        if f"{folder}/part-000000.parquet" not in files:
            dataset.write_table(f"{folder}/part-000000.parquet", schema.empty_table())


def _announce(job: Job, plan: Plan, dataset: Folder, report: Report, page: str) -> bool:
    """Says whether there is something new for those who follow the output."""
    name = dataset.location.removeprefix(f"{job.output.location}/")
    if earlier.other_dates(job, plan.made_of) != plan.other_dates:
        raise UserError(
            "Nothing was published: another date was published while this one ran, and they may share documents. "
            "Run this date again; in Airflow, clear the task 'plan' and all after it."
        )
    if dataset.read_json(REPORT) is None:
        dataset.write(PAGE, page.encode())
        dataset.write_json(REPORT, {"run": job.run, **report}, indent=2)
    if job.date is None:
        return catalogue.point_at(job.output, name)
    is_empty = not report["documents"]["kept"]
    entry = catalogue.Entry(job.date.name, job.date.time, name, plan.made_of, plan.other_dates, is_empty)
    return catalogue.enter(job.output, entry) and not is_empty


def _published_meanwhile(job: Job, dataset: Folder, endings: Sequence[Event]) -> str | None:
    """The data set that another run has published since this one began, and that this one's is about to replace."""
    pointer = f"catalogue/{job.date.name}.json" if job.date else "latest.json"
    began = min(datetime.fromisoformat(one["time"]).timestamp() - one.get("seconds", 0) for one in endings)
    file, stored = stat(f"{job.output.location}/{pointer}"), job.output.read_json(pointer)
    if not (file and stored) or file.modified / 1e9 <= began + _CLOCK_SLACK_SECONDS:
        return None
    other = f"{job.output.location}/{stored['dataset']}"
    return other if other != dataset.location else None


def run(job: Job) -> Result:
    plan = planning.load(job)
    contents = Contents(job, plan)
    report = contents.report()
    _check_gates(job.recipe.gates or Gates(), report)
    files = contents.files()
    # The report tells of these too, and a published one is never rewritten.
    told = (
        job.recipe.shaping_settings(),
        *(report[key] for key in ("passed_over", "without_documents", "date", "against")),
        report.get("benchmarks"),
    )
    dataset = Folder(f"{job.output.location}/datasets/{fingerprint(files, told)[:16]}")
    _fill(job, dataset, files, report)
    needed = {*job.needed, *pinned_keys(plan.models)}
    write_needs(job.work, f"published/{fingerprint(dataset.location)}", needed, dataset.location)

    examples = dataset.read(EXAMPLES) if EXAMPLES in files else None
    endings = [*last_events(job.output, job.run), {"stage": job.stage, "time": str(datetime.now(UTC)), **job.usage()}]
    report["stages"] = stage_usage(job.recipe, endings)
    page = render([Curation(report=report, dataset=dataset.location, examples=parse_examples(examples))])
    with turn(job.output, "publishers", job.run):
        replaced = _published_meanwhile(job, dataset, endings)
        is_new = _announce(job, plan, dataset, report, page)
    job.volume = {"documents": report["documents"]["kept"]}
    tab = {"report": for_the_tab(report), "dataset": dataset.location, "examples": examples and checksum(examples)}
    return {"dataset": dataset.location, "new": is_new, "replaced": replaced, **summarize(report), "tab": tab}
