"""Starts the trials, and tabulates them."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.faults import trials
from benchmarks.faults.injection import KINDS
from benchmarks.faults.trials import Outcome
from benchmarks.inputs import corpus, in_files
from benchmarks.installs import models
from benchmarks.isolation import ROOT, run_isolated
from benchmarks.tables import table

_TRIALS = 200
# Side by side, so that one has the cores while the other waits out a fault.
_CLUSTERS = 2


def run_trials(
    scratch: Path, settings: dict[str, object], seeds: Iterable[int], longest_outage: int = 60
) -> list[Outcome]:
    command = [
        sys.executable,
        "-m",
        trials.__name__,
        str(scratch),
        json.dumps(settings, default=str),
        str(longest_outage),
    ]
    run_isolated([*command, *map(str, seeds)], scratch / "log", {})
    return [Outcome(**json.loads(line)) for line in (scratch / "outcomes.jsonl").read_text().splitlines()]


def faults(bench: Bench) -> Iterator[str]:
    subprocess.run(["make", "--silent", "s3-server"], cwd=ROOT, check=True, stdout=sys.stderr)
    settings: dict[str, object] = {
        "input": bench.input("corpus", in_files(corpus().slice(0, 1200), 200)),
        "language": {"keep": ["en", "de", "fr", "ru", "ja"]},
        "tokenize": {"tokenizer": models() / "tokenizer.json"},
        # `annotate` still runs, for the quality signals. Every run would spend most of its time loading these models.
        "pii": False,
        "toxicity": False,
    }
    seeds = range(round(_TRIALS * bench.share))
    folders = [bench.scratch("trials") for _ in range(_CLUSTERS)]
    with ThreadPoolExecutor(_CLUSTERS) as pool:
        shares = pool.map(lambda n: run_trials(folders[n], settings, seeds[n::_CLUSTERS]), range(_CLUSTERS))
        outcomes = [one for share in shares for one in share]
    columns = {
        "trials": lambda one: 1,
        "on S3": lambda one: one.storage == "s3",
        "outlasted by the run": lambda one: one.error is None,
        "pieces retried": lambda one: one.retries,
        "same bytes after the rerun": lambda one: one.is_same,
        "finished pieces": lambda one: one.finished_pieces,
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
