"""Starts the trials, and tabulates them."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks import s3_server
from benchmarks.bench import Bench
from benchmarks.faults import trials
from benchmarks.faults.injection import KINDS
from benchmarks.faults.trials import Outcome
from benchmarks.inputs import corpus, in_files
from benchmarks.installs import models
from benchmarks.isolation import run_isolated
from benchmarks.tables import table

_TRIALS = 200


def run_trials(
    scratch: Path, settings: dict[str, object], seeds: Iterable[int], longest_outage: int = 30
) -> list[Outcome]:
    command = [
        sys.executable,
        "-m",
        trials.__name__,
        str(scratch),
        json.dumps(settings, default=str),
        str(longest_outage),
    ]
    run_isolated([*command, *map(str, seeds)], scratch / "log", {}, seconds_between_samples=3)
    return [Outcome(**json.loads(line)) for line in (scratch / "outcomes.jsonl").read_text().splitlines()]


def faults(bench: Bench) -> Iterator[str]:
    s3_server.install()
    settings: dict[str, object] = {
        "input": bench.input("corpus", in_files(corpus().slice(0, 1200), 200)),
        "language": {"keep": ["en", "de", "fr", "ru", "ja"]},
        "tokenize": {"tokenizer": models() / "tokenizer.json"},
    }
    outcomes = run_trials(bench.scratch("trials"), settings, range(round(_TRIALS * bench.share)))
    columns = {
        "trials": lambda one: 1,
        "on S3": lambda one: one.storage == "s3",
        "outlasted by the run": lambda one: one.error is None,
        "pieces retried": lambda one: one.retries,
        "same bytes in the end": lambda one: one.is_same,
        "finished pieces before a rerun": lambda one: one.finished_pieces,
        "of those, redone": lambda one: one.redone_pieces,
        "half a data set seen": lambda one: one.saw_half_a_set,
    }
    rows = [
        [kind, *(sum(count(one) for one in outcomes if kind in (one.fault, "all")) for count in columns.values())]
        for kind in (*KINDS, "all")
    ]
    yield table("Faults", ("fault", *columns), rows)
    stages = [one.stage for one in outcomes]
    yield "They struck in " + ", ".join(f"{stage} {stages.count(stage)}" for stage in dict.fromkeys(stages)) + ".\n"
    if failed := [one for one in outcomes if not one.is_same or one.redone_pieces or one.saw_half_a_set]:
        raise RuntimeError(f"Trials failed: {failed}")
