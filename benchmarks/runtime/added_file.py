"""One file is added to 40 of 7 MB, at the start, in the middle and at the end."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import stages
from benchmarks.inputs import corpus, recombined
from benchmarks.installs import models
from benchmarks.tables import table
from corpusmill import stage

_FILES, _FILE_BYTES = 40, 7e6
_ADDED = {"first": "0", "in the middle": "19b", "last": "99"}
_SEEN: Counter[str] = Counter()


@stage(signals="size", version=1)
def size(batch: pa.RecordBatch) -> dict[str, pa.Array]:
    _SEEN["user"] += len(batch)
    return {"size": pc.binary_length(batch["text"])}


def _files(count: int, file_bytes: float) -> Iterator[pa.Table]:
    documents = pa.concat_tables(recombined(corpus(), count * file_bytes))
    rows = len(documents) // count
    return (documents.slice(number * rows, rows) for number in range(count))


def _curate(folder: Path, output: Path) -> tuple[Path, dict[str, float]]:
    """The data set, and for each step the share of its documents that it worked on."""
    before, started = set(output.glob("work/*/*.json")), time.process_time()
    _SEEN.clear()
    settings = {"stages": [f"{__name__}:size"], "tokenize": {"tokenizer": models() / "tokenizer.json"}}
    results = dict(stages(folder, output, **settings))
    seconds, computed = time.process_time() - started, Counter[str]()
    for marker in set(output.glob("work/*/*.json")) - before:
        if marker.parent.name in ("annotations", "tokens"):
            computed[marker.parent.name] += json.loads(marker.read_text())["result"]["documents"]
    survivors = results["split"]["documents"]
    return Path(results["publish"]["dataset"]), {
        "annotate": computed["annotations"] - _SEEN["user"],
        "a user's stage": _SEEN["user"] / survivors,
        "tokenize": computed["tokens"] / results["filter"]["kept"],
        "seconds": seconds,
    }


def _content(dataset: Path) -> dict[Path, bytes]:
    files = (file for file in dataset.glob("*/**/*") if file.is_file())
    return {file.relative_to(dataset): hashlib.sha256(file.read_bytes()).digest() for file in files}


def added_file(bench: Bench) -> Iterator[str]:
    folder, output = bench.scratch("input"), bench.scratch("out")
    files = _files(_FILES + len(_ADDED), _FILE_BYTES * bench.share)
    for number in range(_FILES):
        pq.write_table(next(files), folder / f"{number:02}.parquet")
    runs = {"none: the first run": _curate(folder, output)}
    for place, name in _ADDED.items():
        pq.write_table(next(files), folder / f"{name}.parquet")
        runs[place] = _curate(folder, output)
    if _content(runs["last"][0]) != _content(_curate(folder, bench.scratch("fresh"))[0]):
        raise RuntimeError("The data set differs from that of a fresh run")
    whole = next(iter(runs.values()))[1]["annotate"]
    rows = [
        [
            place,
            *(f"{share:.1%}" for share in (one["annotate"] / whole, one["a user's stage"], one["tokenize"])),
            one["seconds"],
        ]
        for place, (_, one) in runs.items()
    ]
    yield table("An added file", ("the new file is", "annotate", "a user's stage", "tokenize", "CPU-seconds"), rows)
