"""What grows from 1 GB to 10 GB."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.large.sizing import sizing
from benchmarks.large.through_s3 import LargeRun, run_through_s3
from benchmarks.tables import table


def _figures(run: LargeRun) -> dict[str, float]:
    return {
        "documents": run.report["documents"]["read"],
        "documents kept": run.report["documents"]["kept"],
        "seconds": run.seconds,
        **{f"seconds of `{stage['name']}`": float(stage["seconds"]) for stage in run.report["stages"]},
        **{f"CPU-seconds of {name}": role.cpu_seconds for name, role in run.roles.items()},
        **{f"MB of the largest process of {name}": role.peak_bytes / 1e6 for name, role in run.roles.items()},
        "requests to S3": int(run.traffic["requests"]),
        "GB read from S3": run.traffic["read"] / 1e9,
        "GB written to S3": run.traffic["written"] / 1e9,
    }


def large(bench: Bench) -> Iterator[str]:
    runs = [run_through_s3(bench, size * bench.share) for size in (1e9, 1e10)]
    first, second = map(_figures, runs)
    rows = [[name, first[name], second[name], second[name] / first[name] if first[name] else ""] for name in first]
    yield table("Two nodes and S3", ("", *(f"{run.text_bytes / 1e9:.3g} GB" for run in runs), "growth"), rows)
    yield from sizing(*runs)
