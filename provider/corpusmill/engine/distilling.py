"""Trains a fastText model on the labels that a classifier gave in published data sets."""

import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from corpusmill.engine.forgetting.published import Published
from corpusmill.errors import UserError
from corpusmill.recipe.llm import are_numbers
from corpusmill.recipe.section import unknown
from corpusmill.report.fates import datasets_in
from corpusmill.store.folder import Folder
from corpusmill.text.classifiers import FastText

FEWEST_DOCUMENTS = 20
_ONE_HELD_OUT_IN = 5
_MARK = "__label__"
_MOST_CHARACTERS = 50_000
_UPDATES = 100_000
"""A small sample is read more often, or fastText would stop before it has learnt anything."""


@dataclass(frozen=True)
class Distilled:
    labels: dict[str, int]
    """How many documents have each, as the model spells them."""
    held_out: int
    agreement: float
    baseline: float
    """The agreement of always giving the label that was commonest in training."""
    correlation: float | None
    """Of the mean label with the held-out labels, where those are numbers that differ."""
    dropped: int
    """Labelled documents that the run went on to drop, and whose text is therefore not published."""
    wanted: list[str]
    """The labels that the recipe scored."""


def _datasets(location: str, name: str) -> list[Published]:
    places = (folder.location.rpartition("/") for folder in datasets_in(location))
    found = [Published(Folder(parent), own) for parent, _, own in places]
    names = [{one for own in dataset.recipe.by_source().values() for one in own.classifiers} for dataset in found]
    if not (known := set().union(*names)):
        raise UserError(f"The recipe of {location} has no classifiers, so there are no labels to learn from")
    if name not in known:
        raise UserError(unknown("classifier", name, sorted(known)))
    return [dataset for dataset, own in zip(found, names, strict=True) if name in own]


def _spelt(label: str) -> str:
    return re.sub(r"\s", "_", label.removeprefix(_MARK))


def _labelled(datasets: Sequence[Published], column: str) -> Iterator[tuple[str, str]]:
    """Each label and text, as fastText reads them."""
    for dataset in datasets:
        for file in dataset.folder.names("documents"):
            for row in dataset.documents(file, ["text", column]).drop_null().to_pylist():
                text = " ".join(row["text"][:_MOST_CHARACTERS].replace("</s>", " ").replace("\0", " ").split())
                yield _spelt(row[column]), text.replace(_MARK, "label_")


def _dropped(dataset: Published, column: str) -> int:
    tables = (dataset.folder.read_table(file, [column, "reason"]) for file in dataset.parquet_files("signals"))
    return sum(len(table.drop_null()) for table in tables)


def _train(lines: Path, starts: list[int]) -> Any:
    """In one thread and a fixed order, so that the same labels give the same model."""
    import fasttext

    # Documents are published by source and language, and fastText would learn mostly from the last.
    random.Random(0).shuffle(starts)
    with lines.open("rb") as source, (shuffled := lines.with_name("shuffled")).open("wb") as target:
        for start in starts:
            source.seek(start)
            target.write(source.readline())
    sizes = {
        "dim": 32,
        "bucket": min(max(100 * len(starts), 10_000), 2_000_000),
        "minCount": 1 + (len(starts) > 10_000),
    }
    epochs = min(max(_UPDATES // len(starts), 5), 100)
    return fasttext.train_supervised(str(shuffled), epoch=epochs, lr=0.5, wordNgrams=2, thread=1, verbose=0, **sizes)


def _judged(model: FastText, held_out: list[tuple[str, str]]) -> tuple[float, float | None]:
    given, scores = [label for label, _ in held_out], model.scores(pa.array([text for _, text in held_out]))
    agreement = float(np.mean(np.array(model.labels)[scores.argmax(axis=1)] == np.array(given)))
    if not are_numbers([*given, *model.labels]) or len(set(given)) < 2:
        return agreement, None
    means = scores @ np.array(model.labels, float)
    return agreement, float(np.corrcoef(means, np.array(given, float))[0, 1]) if means.std() else 0


def distil(location: str, name: str, destination: str) -> Distilled:
    datasets, column = _datasets(location, name), f"{name}_label"
    trained, starts, held_out = Counter[str](), list[int](), list[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as scratch:
        with (lines := Path(scratch, "lines")).open("wb") as file:
            for label, text in _labelled(datasets, column):
                # By its text, so that no copy of a held-out document is trained on.
                if xxhash.xxh3_64_intdigest(text.encode()) % _ONE_HELD_OUT_IN == 0:
                    held_out.append((label, text))
                else:
                    trained[label] += 1
                    starts.append(file.tell())
                    file.write(f"{_MARK}{label} {text}\n".encode())
        labels = trained + Counter(label for label, _ in held_out)
        if labels.total() < FEWEST_DOCUMENTS or not held_out:
            raise UserError(
                f"Only {labels.total()} published documents have a label of {name}. Label more: raise sample."
            )
        if len(trained) < 2:
            raise UserError(
                f"Nearly all documents have the label {labels.most_common(1)[0][0]!r}, so there is nothing to learn"
            )
        (model := _train(lines, starts)).save_model(f"{scratch}/model")
        folder, _, file_name = destination.rpartition("/")
        Folder(folder or "/").copy_from(Folder(scratch), "model", file_name)
    agreement, correlation = _judged(FastText(model), held_out)
    baseline = [label for label, _ in held_out].count(trained.most_common(1)[0][0]) / len(held_out)
    dropped = sum(_dropped(dataset, column) for dataset in datasets)
    scored = (own.classifiers[name].label for own in datasets[0].recipe.by_source().values() if name in own.classifiers)
    wanted = [label for label in map(_spelt, next(scored)) if label in trained]
    return Distilled(
        {label: labels[label] for label in sorted(trained)},
        len(held_out),
        agreement,
        baseline,
        correlation,
        dropped,
        wanted,
    )
