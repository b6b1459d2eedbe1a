"""corpusmill's own stages and steps, in one process like the others."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.contenders.protocol import Work, column, model, serve
from corpusmill.engine.protocol import Request
from corpusmill.engine.stages import run_stages
from corpusmill.recipe.loading import load_recipe
from corpusmill.recipe.signals import PII_ENTITIES
from corpusmill.runtime.row_cache import RowCache
from corpusmill.runtime.workers import InThisProcess, Workers
from corpusmill.stages.graph import stages_of
from corpusmill.stages.tokenize.run import tokens
from corpusmill.stages.tokenize.tokenizer import PinnedTokenizer
from corpusmill.store import models
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import batches
from corpusmill.text.edits import REPLACEMENTS
from corpusmill.text.pii.find import find_pii
from corpusmill.text.quality.measure import measure_quality

Span = tuple[str, int, int]
OFF = dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], False)
ONLY_SUBSTRING = {"dedup": {"exact": False, "fuzzy": False, "substring": True}}


def stages(
    folder: Path, output: Path | str, workers: Workers | None = None, /, **settings: Any
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Runs one more stage for each item that is taken."""
    recipe = load_recipe({"input": folder, "output": output, **settings})
    names = [stage.name for stage in stages_of(recipe)]
    request = Request(names, "benchmark", recipe.to_dict())
    return zip(names, run_stages(request, lambda stage: workers or InThisProcess()), strict=True)


def spans(texts: pa.Array, edits: pa.ChunkedArray) -> list[list[Span]]:
    """Each text's finds, counted in characters."""
    return [
        [
            (
                REPLACEMENTS[span["replacement"]].strip("<>"),
                len(text[: span["start"]].decode()),
                len(text[: span["end"]].decode()),
            )
            for span in found
        ]
        for text, found in zip(texts.cast(pa.large_binary()).to_pylist(), edits.to_pylist(), strict=True)
    ]


def _dedup(folder: Path, output: Path, dedup: Any, last_stage: str) -> Work:
    def dropped(rest: Iterator[tuple[str, dict[str, Any]]]) -> dict[str, str]:
        table = Path(dict(rest)["publish"]["dataset"], "dropped")
        pairs = zip(column(table, "id").to_pylist(), column(table, "duplicate_of").to_pylist(), strict=True)
        return {id: twin for id, twin in pairs if twin}

    def work() -> Any:
        run = stages(folder, output, **OFF | {"dedup": dedup})
        next(name for name, _ in run if name == last_stage)
        return lambda: dropped(run)

    return work


def fuzzy(folder: Path, output: Path) -> Work:
    return _dedup(folder, output, True, "fuzzy_dedup")


def images(folder: Path, output: Path) -> Work:
    return _dedup(folder, output, {"exact": False, "fuzzy": False, "images": True}, "image_dedup")


def videos(folder: Path, output: Path) -> Work:
    return _dedup(folder, output, {"exact": False, "fuzzy": False, "videos": True}, "video_dedup")


def substring(folder: Path, output: Path) -> Work:
    run = stages(folder, output, **OFF | ONLY_SUBSTRING)
    next(name for name, _ in run if name == "split")
    return lambda: next(run)[1]["cut"]


def quality(folder: Path, output: Path) -> Work:
    texts = column(folder, "text")
    return lambda: sum(
        len(measure_quality(part, c4_cuts=True, c4_terminal_punctuation=False)) for part in batches(texts)
    )


def pii(folder: Path, output: Path) -> Work:
    texts = column(folder, "text")

    def work() -> Any:
        found = pa.concat_tables(find_pii(part, PII_ENTITIES, "en") for part in batches(texts))
        return lambda: spans(texts, found["edits"])

    return work


def tokenize(folder: Path, output: Path) -> Work:
    # A step reads and writes in one folder, and loads its tokenizer once for each folder.
    work_folder, files = WorkFolder(str(output.parent)), sorted(folder.glob("*.parquet"))
    (output / "input").symlink_to(folder)
    gpt2 = PinnedTokenizer(models.keep(work_folder, str(model("tokenizer.json"))), "<u2", None, 50256)
    shards = [File.of(f"{output.name}/input/{file.name}", file.read_bytes()) for file in files]

    def work() -> Any:
        pieces = [
            tokens(shard, [], gpt2, None, False, RowCache(f"{shard.name}.known".replace("/", "-"), []))
            for shard in shards
        ]
        written = [files.ids for piece in pieces if (files := piece(work_folder).entry.files)]
        return lambda: hashlib.sha256(b"".join(map(work_folder.load, written))).hexdigest()

    return work


if __name__ == "__main__":
    serve(fuzzy, substring, images, videos, quality, pii, tokenize)
