"""What Airflow adds to each stage: the same recipe through `corpusmill run`, and with `--direct`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from benchmarks.bench import ON_RAY, Bench, Run
from benchmarks.inputs import corpus
from benchmarks.tables import table

_AROUND = "before and after"


def _seconds_by_stage(run: Run) -> dict[str, list[float]]:
    """For each job, the time from the end of the one before it to its own. Both kinds of run have one at a time."""
    events = [json.loads(line) for file in run.output.glob("events/*/*") for line in file.read_text().splitlines()]
    times = sorted((datetime.fromisoformat(event["time"]), event["event"], event["stage"]) for event in events)
    seconds: dict[str, list[float]] = defaultdict(list)
    last = times[0][0]
    for time, event, stage in times:
        if event == "stage_done":
            seconds[stage].append((time - last).total_seconds())
            last = time
    return {**seconds, _AROUND: [run.usage.seconds - (last - times[0][0]).total_seconds()]}


def overhead(bench: Bench) -> Iterator[str]:
    recipe = {"input": bench.sample("corpus", corpus()), **ON_RAY}
    runs = bench.run(recipe, "--direct"), bench.run(recipe)
    direct, airflow = map(_seconds_by_stage, runs)
    rows: list[list[object]] = [
        [stage, len(jobs), sum(direct[stage]), sum(jobs), (sum(jobs) - sum(direct[stage])) / len(jobs)]
        for stage, jobs in ((stage, airflow[stage]) for stage in direct)
    ]
    rows.append(["all", "", *(run.usage.seconds for run in runs), ""])
    yield table("What Airflow adds", ("stage", "Ray jobs", "direct, s", "through Airflow, s", "added per job, s"), rows)
