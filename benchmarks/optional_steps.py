"""What the steps that a recipe has to ask for cost, and what decontamination finds."""

import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF, stages
from benchmarks.inputs import DATA, corpus, megabytes, write
from benchmarks.tables import table

_LISTED_DOMAINS = 1_000_000
_PLANTED = 1000


def _run(folder: Path, output: Path, **settings: Any) -> tuple[float, Path]:
    started = time.process_time()
    results = dict(stages(folder, output, **OFF | {"report": {"examples": False}} | settings))
    return time.process_time() - started, Path(results["publish"]["dataset"])


def _mangled(item: str, way: int) -> str:
    return (item, item.swapcase(), re.sub(r"[.,;:!?'\"()-]", "", item), re.sub(r"[.,;:!?'\"()-]", " ", item))[way % 4]


def optional_steps(bench: Bench) -> Iterator[str]:
    folder, sentences = (
        bench.scratch("optional"),
        pq.read_table(DATA / "labelled/language/lingua-sentences.parquet")["text"],
    )
    items = sentences.to_pylist()
    (folder / "items.jsonl").write_text("".join(json.dumps({"question": item}) + "\n" for item in items))
    (folder / "domains").write_text("".join(f"site-{number}.example\n" for number in range(_LISTED_DOMAINS)))
    search = {"benchmarks": folder / "items.jsonl"}
    steps: dict[str, dict[str, Any]] = {
        f"`block`, {_LISTED_DOMAINS:,} domains": {"block": {"lists": folder / "domains"}},
        "`repair`": {"repair": True},
        "`boilerplate`": {"boilerplate": True},
        f"`decontaminate`, {len(items):,} items": {"decontaminate": search},
    }
    _run(DATA / "corpus", folder / "warm-up")
    plain, _ = _run(DATA / "corpus", folder / "plain")
    size, rows = megabytes(DATA / "corpus"), []
    for number, (name, settings) in enumerate(steps.items()):
        seconds, dataset = _run(DATA / "corpus", folder / str(number), **settings)
        rows.append([name, seconds - plain, size / (seconds - plain)])
    yield table("Optional steps", ["step", "added CPU-seconds", "MB per CPU-second"], rows)

    unplanted = pc.sum(pc.equal(pq.read_table(dataset / "dropped")["reason"], "contaminated"), min_count=0).as_py()
    random = np.random.default_rng(0)
    hosts = corpus()["text"].take(random.choice(len(corpus()), _PLANTED, replace=False)).to_pylist()
    chosen = random.choice(len(items), _PLANTED, replace=False).tolist()
    texts = [f"{hosts[way][:500]} {_mangled(items[item], way)} {hosts[way][500:]}" for way, item in enumerate(chosen)]
    planted = write(folder / "planted", [pa.table({"id": [str(item + 1) for item in chosen], "text": texts})])
    hits = pq.read_table(_run(planted, folder / "found", decontaminate=search)[1] / "dropped")
    named = pc.sum(pc.equal(hits["id"], hits["contaminated_item"])).as_py()
    header = ["planted", "found", "with the right item", "hits in the corpus as it is"]
    yield table("Decontamination", header, [[_PLANTED, len(hits), named, unplanted]])
