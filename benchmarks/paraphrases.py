"""dedup.semantic: its accuracy and speed beside semhash, and its search beside brute force."""

import json
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF, stages
from benchmarks.inputs import DATA, ENGLISH, corpus, in_files, megabytes
from benchmarks.installs import models
from benchmarks.piece_times import PieceTimes
from benchmarks.tables import table
from corpusmill.runtime.pieces import parser_of
from corpusmill.runtime.shuffle import PartitionedFile, read_segments
from corpusmill.stages.semantic.vectors import Embedded, read_vectors
from corpusmill.stages.shared.groups import numbers
from corpusmill.store.models import fetch
from corpusmill.store.work import WorkFolder
from corpusmill.text.neighbours import unit_vectors

_HUB = "hf://Xenova/all-MiniLM-L6-v2"
_MODELS: dict[str, dict[str, Any]] = {
    "minilm": {},
    "quantized": {"model": f"{_HUB}/onnx/model_quantized.onnx"},
    "static": {"static": True},
}
_SEARCH = ("vector_sample", "cell_centres", "vectors_by_cell", "cell_pairs", "pair_verdicts")


def _curate(folder: Path, work: Path, **semantic: Any) -> tuple[dict[str, str], PieceTimes]:
    """Each removed document's survivor."""
    times, dedup = PieceTimes(), {"exact": False, "fuzzy": False, "semantic": {"languages": "en", **semantic}}
    with threadpool_limits(1):
        results = dict(stages(folder, work.with_name("out"), times, **OFF | {"dedup": dedup, "work": work}))
    dropped = pq.read_table(Path(results["publish"]["dataset"], "dropped")).to_pydict()
    return dict(zip(dropped["id"], dropped["duplicate_of"], strict=True)), times


def _share_models(work: Path) -> None:
    """semhash gets the same weights, and the static table that corpusmill has made of them."""
    (folder := models() / "minilm").mkdir(exist_ok=True)
    for name in ("onnx/model.onnx", "tokenizer.json"):
        shutil.copy(fetch(f"{_HUB}/{name}"), folder / name.removeprefix("onnx/"))
    shutil.copy(next(work.glob("static_table/*.npy")), folder / "static.npy")


def _sentences(count: int, joined: int = 1) -> pa.Table:
    """Distinct real ones. For more than the corpus has, each is joined with others."""
    texts = corpus().filter(ENGLISH)["text"].to_pylist()
    found = dict.fromkeys(one for text in texts for one in re.split(r"(?<=[.!?]) +|\n", text) if 30 < len(one) < 300)
    random, stock = np.random.default_rng(0), np.array(list(found), object)
    columns = [stock[np.resize(random.permutation(len(stock)), count)]]
    columns += [random.choice(stock, count) for _ in range(joined - 1)]
    return pa.table({"text": list(map(" ".join, zip(*columns, strict=True)))})


def _scores(records: list[dict[str, Any]], twins: Mapping[str, str]) -> list[float]:
    """Precision and recall of pairs. A survivor and all that were removed for it count as pairs with each other."""

    def pairs(groups: Iterator[object]) -> int:
        return sum(size * (size - 1) // 2 for size in Counter(groups).values())

    true, found = (
        [(one["collection"], one["cluster"]) for one in records],
        [twins.get(one["id"], one["id"]) for one in records],
    )
    right = pairs(zip(true, found, strict=True))
    return [right / pairs(iter(found)), right / pairs(iter(true))]


def citations(bench: Bench) -> Iterator[str]:
    """With the static model these inputs are too small to time, so a larger one follows."""
    records = list(map(json.loads, (DATA / "labelled/near-duplicates/citations.jsonl").read_bytes().splitlines()))
    records = [one | {"id": str(number)} for number, one in enumerate(records)]
    folders = [
        bench.input(name, [pa.Table.from_pylist([one for one in records if one["collection"] == name])])
        for name in dict.fromkeys(one["collection"] for one in records)
    ]
    size, work, rows = sum(map(megabytes, folders)), bench.scratch("ours") / "work", []
    for name, settings in _MODELS.items():
        for threshold in (0.9, 0.95):
            runs = [_curate(folder, work, **settings, threshold=threshold) for folder in folders]
            twins = {id: twin for found, _ in runs for id, twin in found.items()}
            seconds = sum(sum(times.of("embeddings", *_SEARCH)) for _, times in runs)
            rows.append(
                [
                    "corpusmill",
                    name,
                    threshold,
                    *_scores(records, twins),
                    1000 * size / seconds if threshold == 0.9 else "",
                ]
            )
    _share_models(work)
    for name in ("minilm", "static"):
        trials = [bench.trial("semhash", name, folder) for folder in folders]
        twins = {id: twin for trial in trials for id, twin in trial.answer.items()}
        rows.append(
            ["semhash", name, 0.9, *_scores(records, twins), 1000 * size / sum(one.cpu_seconds for one in trials)]
        )
    yield table("Citations", ("tool", "model", "threshold", "precision", "recall", "kB per CPU-second"), rows)

    folder = bench.input("sentences", in_files(_sentences(int(1e5 * bench.share)), 10_000))
    (twins, times), theirs = _curate(folder, work, static=True), bench.trial("semhash", "static", folder)
    rows = [
        ["corpusmill", sum(times.of("embeddings", *_SEARCH)), len(twins)],
        ["semhash", theirs.cpu_seconds, len(theirs.answer)],
    ]
    yield table(
        f"Sentences, {megabytes(folder):.1f} MB, with the static model", ("tool", "CPU-seconds", "removed"), rows
    )


def _results(work: Path, step: str, kind: Any) -> list[Any]:
    return [parser_of(kind)(json.loads(marker.read_text())["result"]) for marker in work.glob(f"{step}/*.json")]


def _all_of(work: Path, step: str, columns: list[str]) -> pa.Table:
    store, written = WorkFolder(str(work)), _results(work, step, PartitionedFile)
    segments = ([one.segment(number) for number in range(len(one.spans))] for one in written)
    return pa.concat_tables(read_segments(store, own).select(columns) for own in segments)


def _beside_brute_force(work: Path, threshold: float, twins: Mapping[str, str]) -> list[object]:
    parts = (read_vectors(WorkFolder(str(work)), one.files) for one in _results(work, "embeddings", Embedded))
    embedded = pa.concat_tables(parts).sort_by("document")
    matrix, ids, true, gone = unit_vectors(embedded), embedded["id"].to_pylist(), set(), set()
    for start in range(0, len(matrix), 1000):
        close = np.tril(matrix[start : start + 1000] @ matrix[: start + 1000].T >= threshold, start - 1)
        for row, twin in np.argwhere(close).tolist():
            true.add((ids[start + row], ids[twin]))
            if twin not in gone:
                gone.add(start + row)
    cells, id_of = defaultdict(set), dict(zip(numbers(embedded, "document").tolist(), ids, strict=True))
    for one in _all_of(work, "vectors_by_cell", ["id", "cell"]).to_pylist():
        cells[one["id"]].add(one["cell"])
    listed = {
        (id_of[one["document"]], one["id"]) for one in _all_of(work, "cell_pairs", ["document", "id"]).to_pylist()
    }
    met, both_kept = (
        sum(bool(cells[one] & cells[other]) for one, other in true),
        sum(map(twins.keys().isdisjoint, true)),
    )
    shares = f"{met / len(true):.2%}", f"{len(listed & true) / len(true):.0%}"
    return [threshold, len(true), *shares, both_kept, len(gone), len(twins), len(twins.items() - true)]


def _search(folder: Path, work: Path) -> str:
    rows = []
    for threshold in (0.95, 0.9, 0.8, 0.7):
        for step in (*_SEARCH, "manifests"):
            shutil.rmtree(work / step, ignore_errors=True)
        twins, _ = _curate(folder, work, **_MODELS["quantized"], threshold=threshold)
        rows.append(_beside_brute_force(work, threshold, twins))
    header = (
        "threshold",
        "pairs",
        "meet in a cell",
        "listed",
        "both kept",
        "removed by brute force",
        "removed",
        "below it",
    )
    return table("The search beside brute force", header, rows)


def vectors(bench: Bench) -> Iterator[str]:
    count, work, rows = int(1e5 * bench.share), bench.scratch("recall") / "work", []
    yield _search(bench.input("sentences", in_files(_sentences(count), 10_000)), work)
    for size in (count, 10 * count):
        twins, times = _curate(bench.input("texts", in_files(_sentences(size, 2), 10_000)), work, static=True)
        rows.append([size, len(twins), sum(times.of("embeddings")), sum(times.of(*_SEARCH))])
    yield table("Growth", ("vectors", "removed", "CPU-seconds to embed", "CPU-seconds to search"), rows)
