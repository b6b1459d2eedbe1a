"""How time and memory follow the input's size, the number of workers and the number of nodes."""

import hashlib
import json
import sys
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import two_nodes
from benchmarks.bench import ON_RAY, Bench, Run
from benchmarks.inputs import WEB, corpus, megabytes, recombined
from benchmarks.tables import table

_COLUMNS = ("seconds", "CPU-seconds", "largest process, MB")
_MEMORY_CAP = 1e9
_COPIES_PER_FILE = 20_000


def _figures(run: Run) -> list[float]:
    return [run.usage.seconds, run.usage.cpu_seconds, run.usage.peak_bytes / 1e6]


def _digest(run: Run) -> str:
    digest = hashlib.sha256()
    for file in sorted(run.dataset.glob("*/**/part-*")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def scale(bench: Bench) -> Iterator[str]:
    small, large = (bench.input("distinct", recombined(corpus(), size * bench.share)) for size in (1e8, 1e9))
    sizes = megabytes(small), megabytes(large)
    first = bench.run({"input": small, **ON_RAY}, "--direct", "--workers", "2")
    two = bench.run({"input": large, **ON_RAY}, "--direct", "--workers", "2")
    one = bench.run({"input": large, **ON_RAY}, "--direct", "--workers", "1")
    state = bench.scratch("two-nodes")
    nodes = bench.run(
        {"input": large, "cluster": two_nodes.CLUSTER},
        "--direct",
        inside=[sys.executable, "-m", two_nodes.__name__, str(state)],
    )
    tasks = json.loads((state / "tasks.json").read_text())
    if len({_digest(run) for run in (two, one, nodes)}) > 1 or len(tasks) != 2:
        raise RuntimeError(f"The data sets differ, or the nodes did not share the tasks: {tasks}")
    rows = [
        [sizes[0], "2 workers", *_figures(first)],
        [sizes[1], "2 workers", *_figures(two)],
        [sizes[1], "1 worker", *_figures(one)],
        [sizes[1], "2 nodes", *_figures(nodes)],
    ]
    yield table("Size and workers", ("MB", "Ray", *_COLUMNS), rows)
    yield (
        f"Ten times the text takes {two.usage.seconds / first.usage.seconds:.1f}x the time and "
        f"{two.usage.peak_bytes / first.usage.peak_bytes:.2f}x the memory. Two workers are "
        f"{one.usage.seconds / two.usage.seconds:.2f}x as fast as one. The nodes ran {tasks[0]} and {tasks[1]} tasks. "
        "The three large runs wrote the same bytes.\n"
    )


def _near_copies(count: int) -> Iterator[pa.Table]:
    page = next(text for text in corpus().filter(WEB)["text"].to_pylist() if 1000 < len(text) < 1100)
    for start in range(0, count, _COPIES_PER_FILE):
        numbers = pa.array(np.arange(start, min(start + _COPIES_PER_FILE, count))).cast(pa.string())
        yield pa.table({"text": pc.binary_join_element_wise(page, numbers, "\nVisitor ")})


def copies(bench: Bench) -> Iterator[str]:
    rows = []
    for count in (int(250_000 * bench.share), int(1_000_000 * bench.share)):
        run = bench.run(
            {"input": bench.input("copies", _near_copies(count)), **ON_RAY}, "--direct", memory_cap=_MEMORY_CAP
        )
        if (kept := run.report["documents"]["kept"]) != 1:
            raise RuntimeError(f"{kept:,} of {count:,} near copies survived")
        rows.append([count, kept, *_figures(run)])
    yield table("Near copies of one page", ("documents", "kept", *_COLUMNS), rows)
