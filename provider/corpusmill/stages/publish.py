"""publish: workers copy the files into a data set; then come the balance check, `report.json` and `latest.json`."""

from collections import Counter
from functools import partial

import numpy as np

from corpusmill.errors import UserError
from corpusmill.formats import megatron
from corpusmill.report.build import Report, ShardTally, build_report, stage_usage, summarize
from corpusmill.stages import annotate, filter, ingest, split, tokenize
from corpusmill.stages import plan as planning
from corpusmill.stages.dropped import DROPPED
from corpusmill.stages.job import Job
from corpusmill.stages.plan import Plan
from corpusmill.store.events import last_events
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, fingerprint

_FILES_PER_CALL = 16

Files = dict[str, str]
"""For each name in the data set, the file in the work folder."""


def _copy(work: Folder, dataset: Folder, files: list[tuple[str, str]]) -> Counter[str]:
    """Counts the records in the copies themselves, by folder, so that the balance does not rest on the markers."""
    counts: Counter[str] = Counter()
    for name, source in files:
        dataset.copy_from(work, source, name)
        if name.endswith(".parquet"):
            counts[name.partition("/")[0]] += dataset.count_rows(name)
        elif name.endswith(".idx"):
            with dataset.open(name) as file:
                counts["tokens"] += megatron.count_documents(file.read(megatron.HEADER_BYTES))
    return counts


def _numbered(folder: str, sources: list[str]) -> Files:
    return {f"{folder}/part-{index:06}.parquet": source for index, source in enumerate(sources)}


def _gather(job: Job, plan: Plan) -> tuple[Files, Report]:
    divided = split.load(job, plan)
    corpus = ingest.load(job, plan)
    filtered = job.require("filter", filter.pieces(job, plan, divided.shards))
    tokenized = iter(job.require("tokenize", tokenize.pieces(plan, filtered)) if job.recipe.tokenize else [])

    files: Files = {}
    tallies = []
    numbers: Counter[str] = Counter()
    for shard, result in zip(divided.shards, filtered, strict=True):
        language, tokens = shard.language, next(tokenized, None) if result["kept"] else None
        stem = f"part-{numbers[language]:06}"
        if result["kept"]:
            numbers[language] += 1
            files[f"documents/language={language}/{stem}.parquet"] = result["file"]
        if tokens:
            files |= {f"tokens/{language}/{stem}{suffix}": tokens["stem"] + suffix for suffix in (".bin", ".idx")}
        count = tokens["tokens"] if tokens else None
        judged = annotate.scores_toxicity(job, language), annotate.names_model(job, plan, language) is not None
        tallies.append(ShardTally(language, result["kept"], count, result["kept_by_input"], result["pii"], *judged))

    drops = [*divided.drops, *(result["drops"] for result in filtered)]
    files |= _numbered("dropped", [result["dropped_file"] for result in drops if result["removed"]])
    files |= _numbered("errors", [result["errors_file"] for result in corpus.results if result["errors"]])
    read = [0] * len(job.recipe.input)
    for source, result in zip(plan.sources, corpus.results, strict=True):
        read[source.input] += result["read"]
    report = build_report(job.recipe, read, ingest.count_errors(corpus.results), drops, tallies)
    report["passed_over"] = plan.passed_over
    damaged = [file["file"] for file in ingest.damaged_files(corpus.results)]
    report["damaged"] = {"count": len(damaged), "files": damaged[:100]}
    if tokenizer := plan.models.get("tokenizer"):
        report["tokenizer"] = {
            "checksum": tokenizer["file"].rpartition("/")[2],
            "dtype": np.dtype(tokenizer["dtype"]).name,
            **{role: tokenizer[role] for role in ("bos_id", "eos_id")},
        }
    return files, report


def _check_balance(job: Job, report: Report, written: Counter[str]) -> None:
    counted = report["documents"]
    found = {"kept": written["documents"], "dropped": written["dropped"], "errors": written["errors"]}
    tokenized = written["tokens"] if job.recipe.tokenize else found["kept"]
    if counted != {"read": sum(found.values()), **found} or tokenized != found["kept"]:
        raise UserError(
            f"The counts do not balance, so nothing was published: {counted['read']:,} records were read, but "
            f"the files hold {found['kept']:,} kept ({tokenized:,} tokenized), {found['dropped']:,} dropped and "
            f"{found['errors']:,} errors. If files in {job.work.location} were changed, delete it and run again."
        )


def run(job: Job) -> Result:
    files, report = _gather(job, planning.load(job))
    # The report tells of these too, and a published one is never rewritten.
    settings = job.recipe.model_dump(mode="json", exclude={"cluster", "schedule", "output", "work"})
    name = f"datasets/{fingerprint(files, settings, report['passed_over'])[:16]}"
    dataset = Folder(f"{job.output.location}/{name}")

    present = {file.removeprefix(f"{name}/") for file in job.output.names(name)}
    if not present >= {*files, "report.json"}:
        listed = list(files.items())
        calls = [
            (listed[start][0], partial(_copy, job.work, dataset, listed[start : start + _FILES_PER_CALL]))
            for start in range(0, len(listed), _FILES_PER_CALL)
        ]
        _check_balance(job, report, sum(job.call("file lists", calls), Counter()))
        # An empty table, so that a reader's glob finds the schema.
        for folder, schema in (("dropped", DROPPED), ("errors", ingest.ERRORS)):
            if f"{folder}/part-000000.parquet" not in files:
                dataset.write_table(f"{folder}/part-000000.parquet", schema.empty_table())

    endings = [*last_events(job.output, job.run), {"stage": job.stage, **job.usage()}]
    report["stages"] = stage_usage(job.recipe, endings)
    if "report.json" not in present:
        dataset.write_json("report.json", {"run": job.run, **report}, indent=2)
    job.output.write_json("latest.json", {"dataset": name})
    return {"dataset": dataset.location, **summarize(report)}
