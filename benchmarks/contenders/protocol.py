"""How a contender is called, and what is timed."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

Work = Callable[[], Any]
"""The part that is timed. If it returns a function, that reads the answer back, untimed."""

Task = Callable[[Path, Path], Work]
"""Takes a folder of Parquet files and an empty folder to write in."""


def model(name: str) -> str:
    return f"{os.environ['BENCHMARK_MODELS']}/{name}"


def column(folder: Path, name: str) -> pa.Array:
    return pq.read_table(sorted(folder.glob("*.parquet")), columns=[name])[name].combine_chunks()


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def serve(*tasks: Task) -> None:
    """Runs the named task on each input in turn. Only the last counts, so an earlier one takes the start-up."""
    name, scratch, *inputs = sys.argv[1:]
    task = next(task for task in tasks if task.__name__ == name)
    for index, folder in enumerate(inputs):
        output = Path(scratch, str(index))
        output.mkdir()
        work = task(Path(folder), output)
        started = _cpu_seconds()
        answer = work()
        seconds = _cpu_seconds() - started
    result = {"cpu_seconds": seconds, "answer": answer() if callable(answer) else answer}
    Path(scratch, "result.json").write_text(json.dumps(result))
