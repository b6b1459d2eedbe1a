"""A plan of 170,000 shards, and a single compressed file of 5 GB."""

import gzip
import json
import time
from collections.abc import Iterator, Sequence
from typing import Any
from unittest.mock import patch

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF, stages
from benchmarks.inputs import corpus
from benchmarks.tables import table
from corpusmill.formats.records import Extent, Layout
from corpusmill.runtime.manifests import Manifest
from corpusmill.runtime.parts import shard_parts
from corpusmill.runtime.pieces import parser_of
from corpusmill.runtime.sharding import MIB
from corpusmill.runtime.workers import Call, InThisProcess
from corpusmill.stages.shared.entries import InputGroup, InputRange
from corpusmill.store.files import ListedFile
from corpusmill.store.work import WorkFolder

_SHARDS, _CORES = 170_000, 256
_TEXT_BYTES = 5e9


def large_plan(bench: Bench) -> Iterator[str]:
    """The plan's entries are made up, and are stored and read as a run's are."""
    work, count = WorkFolder(str(bench.scratch("work"))), round(_SHARDS * bench.share)
    files = (ListedFile(f"s3://corpus/{n:06}.parquet", f"{n:06}.parquet", 128 * MIB, 0) for n in range(count))
    sources = [InputGroup([InputRange(file, Layout("text", None), Extent())], [0], file.size) for file in files]
    Manifest(work, "plan", "manifests/plan").write(InputGroup.kind, 0, sources)
    parts = shard_parts([source.size for source in sources], _CORES)
    own, sizes, rows = parts[len(parts) // 2], work.sizes(), []
    for name, share in {f"one of {len(parts)} tasks": range(own["start"], own["stop"]), "all": range(count)}.items():
        with patch.object(work, "read", side_effect=work.read) as read:
            started = time.process_time()
            entries = list(
                map(parser_of(InputGroup), Manifest(work, "plan", "manifests/plan").read(InputGroup.kind, share))
            )
            seconds = time.process_time() - started
        fetched = sum(sizes[call.args[0]] for call in read.call_args_list)
        rows.append([name, len(entries), read.call_count, fetched / 1e6, seconds])
    yield table("Reading a large plan", ("range", "shards", "files read", "MB", "CPU-seconds"), rows)


class _Timed(InThisProcess):
    def __init__(self) -> None:
        self.seconds: list[float] = []

    def run(self, what: str, calls: Sequence[Call], gpus: float) -> Iterator[tuple[int, Any]]:
        for index, (_, call) in enumerate(calls):
            started = time.monotonic()
            value = call()
            self.seconds.append(time.monotonic() - started)
            yield index, value


def large_file(bench: Bench) -> Iterator[str]:
    lines = "".join(
        json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in corpus()["text"].to_pylist()
    ).encode()
    member, folder = gzip.compress(lines, 6), bench.scratch("input")
    copies = max(round(_TEXT_BYTES * bench.share / len(lines)), 1)
    with (folder / "all.jsonl.gz").open("wb") as file:
        file.writelines([member] * copies)
    workers, rows = _Timed(), []
    run = stages(folder, bench.scratch("out"), workers, **OFF)
    for work in ("unpacking, in plan", "parsing and writing shards, in ingest"):
        workers.seconds.clear()
        next(run)
        rows.append([work, len(workers.seconds), sum(workers.seconds), max(workers.seconds)])
    title = f"One gzip file of {copies * len(lines) / 1e9:.1f} GB, {copies * len(member) / 1e9:.1f} GB as stored"
    yield table(title, ("work", "tasks", "seconds in all", "of the longest"), rows)
