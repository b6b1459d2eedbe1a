"""What the benchmarks of models share."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.inputs import DATA, ENGLISH, WEB, corpus
from corpusmill.extensions.exporting import exporter_python
from corpusmill.extensions.hub_models import onnx_files

T = TypeVar("T")
_REFERENCE = Path(__file__).parent / "contenders" / "transformers_reference.py"


def files_of(model: str, task: str, quantize: bool = False) -> dict[str, Path]:
    return {part: Path(location) for part, location in onnx_files(model, task, quantize).items()}


def web_pages(count: int) -> pa.Array:
    """In English, from all over the corpus."""
    pages = corpus().filter(WEB & ENGLISH)["text"].combine_chunks()
    return pages[:: len(pages) // count][:count]


def comments(file: str) -> list[dict[str, Any]]:
    return list(map(json.loads, (DATA / "labelled" / "hap" / file).read_bytes().splitlines()))


def timed(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """With its CPU-seconds."""
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def hours_per_gigabyte(seconds: float, texts: pa.Array) -> float:
    return float(seconds / 3600 * 1e9 / pc.sum(pc.binary_length(texts)).as_py())


def in_transformers(task: str, model: str, texts: pa.Array) -> tuple[Any, float]:
    """Its answer, and the CPU-seconds of the work alone."""
    printed = subprocess.check_output(
        [*exporter_python(), _REFERENCE, task, model],
        input=json.dumps(texts.to_pylist()),
        env=os.environ | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"},
        text=True,
    )
    result = json.loads(printed)
    return result["answer"], result["seconds"]
