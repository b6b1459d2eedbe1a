"""The default recipe on two Ray nodes, with the input, the work folder and the data set on S3."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import two_nodes
from benchmarks.bench import PROGRAM, Bench
from benchmarks.inputs import corpus, recombined
from benchmarks.installs import models
from benchmarks.isolation import Sampled, run_isolated
from benchmarks.s3_server import BUCKET, S3Server, install, s3_server
from corpusmill.store import catalogue
from corpusmill.store.folder import Folder

# By a part of the command line. The first that fits counts.
_ROLES = {
    "JobSupervisor": "Ray's services",
    "ray::DashboardAgent": "Ray's services",
    "ray::RuntimeEnvAgent": "Ray's services",
    "fork server": "Ray's services",
    "ray::": "workers",
    "corpusmill.engine.job": "driver",
    "weed": "S3 server",
    "corpusmill run": "the command",
    "ray": "Ray's services",
    "corpusmill.clusters.local.head": "Ray's services",
}


@dataclass(frozen=True)
class LargeRun:
    text_bytes: int
    seconds: float
    traffic: dict[str, float]
    work_bytes: int
    report: dict[str, Any]
    roles: dict[str, Sampled]
    """The CPU time of all processes of a kind, and the memory of the largest. The S3 server's include the upload."""


def _upload(server: S3Server, size: float) -> int:
    text_bytes = 0
    for number, texts in enumerate(recombined(corpus(), size, new_words=True)):
        name = f"{BUCKET}/input/part-{number:04}.parquet"
        pq.write_table(texts, name, 1000, compression="zstd", filesystem=server.client())
        text_bytes += pc.sum(pc.binary_length(texts["text"])).as_py()
    return text_bytes


def _run_inside(folder: Path, size: float) -> None:
    output = f"s3://{BUCKET}/out"
    recipe = {"input": f"s3://{BUCKET}/input", "output": output, "cluster": two_nodes.CLUSTER}
    (folder / "recipe.yaml").write_text(json.dumps(recipe | {"tokenize": {"tokenizer": f"{models()}/tokenizer.json"}}))
    (folder / "s3").mkdir()
    with s3_server(folder / "s3") as server:
        os.environ.update(server.variables())
        text_bytes = _upload(server, size)
        two_nodes.TwoNodes(folder)
        before, started = server.traffic(), time.monotonic()
        subprocess.run([PROGRAM, "run", folder / "recipe.yaml", "--direct"], check=True)
        result: dict[str, Any] = {"text_bytes": text_bytes, "seconds": time.monotonic() - started}
        result["traffic"] = {name: total - before[name] for name, total in server.traffic().items()}
        subprocess.run([PROGRAM, "verify", output], check=True)
        stored = Folder(output)
        result["work_bytes"] = sum(stored.sizes("work").values())
        result["report"] = json.loads(stored.read(f"{catalogue.latest(stored)}/report.json"))
        (folder / "result.json").write_text(json.dumps(result))


def run_through_s3(bench: Bench, size: float) -> LargeRun:
    install()
    models()
    folder = bench.scratch("large")
    usage = run_isolated(
        [sys.executable, "-m", __name__, folder, str(size)], folder / "log", {}, seconds_between_samples=1
    )
    result, roles = json.loads((folder / "result.json").read_text()), {role: Sampled() for role in _ROLES.values()}
    for process in usage.processes:
        if role := next((roles[name] for part, name in _ROLES.items() if part in process.command), None):
            role.cpu_seconds += process.cpu_seconds
            role.peak_bytes = max(role.peak_bytes, process.peak_bytes)
    peaks = (stage["peak_memory_bytes"] for stage in result["report"]["stages"])
    roles["workers"].peak_bytes = max(roles["workers"].peak_bytes, *peaks)
    return LargeRun(**result, roles=roles)


if __name__ == "__main__":
    _run_inside(Path(sys.argv[1]), float(sys.argv[2]))
