"""Transformers for toxicity and names. Their settings were chosen on the even rows of each file of labels."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy.pii import Labelled, recall_and_precision
from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF, stages
from benchmarks.contenders.protocol import column
from benchmarks.inputs import DATA, ENGLISH, WEB, corpus, in_files, megabytes
from benchmarks.models import comments, files_of, hours_per_gigabyte, timed, web_pages
from benchmarks.tables import table
from corpusmill.extensions.models import name_tagger
from corpusmill.recipe.signals import PERSON
from corpusmill.stages.annotate.toxicity import transformer_toxicity

_TOXIC_BERT = "unitary/toxic-bert"
_HELD_OUT = slice(1, None, 2)
_TEXTS_IN_A_PAGE = 25


def _toxicity_row(bench: Bench, settings: Any, file: str) -> list[object]:
    rows, folder = comments(file), bench.scratch("judged")
    given = bench.input("comments", [pa.table({"text": [row["text"] for row in rows]})])
    run = stages(given, folder, **OFF | {"toxicity": settings, "filter": False})
    documents = folder / dict(run)["publish"]["dataset"] / "documents" / "language=und"
    order = np.argsort(list(map(int, column(documents, "id").to_pylist())))
    scores, shares = (column(documents, name).to_numpy()[order] for name in ("toxicity_score", "toxic_fraction"))
    toxic = np.array([row["label"] == 1 for row in rows])
    areas = (f"{roc_auc_score(toxic[part], scores[part]):.3f}" for part in (_HELD_OUT, slice(None)))
    return [*areas, *(f"{(shares > 0.2)[label].mean():.0%}" for label in (toxic, ~toxic))]


def toxicity(bench: Bench) -> Iterator[str]:
    models = {
        "the default": True,
        "with a second opinion": {"second_opinion": True},
        _TOXIC_BERT: {"model": _TOXIC_BERT},
    }
    rows = [
        [name, model, *_toxicity_row(bench, settings, file)]
        for name, file in (("Surge", "surge-toxicity.jsonl"), ("HateCheck", "hatecheck.jsonl"))
        for model, settings in models.items()
    ]
    yield table("Toxicity", ("data", "model", "AUC, held out", "AUC, all", "toxic, removed", "harmless, removed"), rows)
    files, pages = files_of(_TOXIC_BERT, "text-classification", True), web_pages(int(40 * bench.share))

    def measure(texts: pa.Array) -> Any:
        return transformer_toxicity(pa.record_batch({"text": texts}), "toxic", "identity_hate", **files)

    measure(pages[:1])
    hours = hours_per_gigabyte(timed(measure, pages)[1], pages)
    yield f"{_TOXIC_BERT} takes {hours:.0f} core-hours per GB of web pages.\n"


def second_opinion_cost(bench: Bench) -> Iterator[str]:
    """Runs of the real command with the default recipe, once the model has been exported and quantized."""
    # A folder, since these runs have no network.
    model = bench.scratch("model")
    for file in files_of(_TOXIC_BERT, "text-classification").values():
        (model / file.name).symlink_to(file)
    files_of(str(model), "text-classification", True)
    web, rows = bench.input("web", in_files(corpus().filter(WEB & ENGLISH))), []
    for name, folder in (("English web pages", web), ("The whole corpus", DATA / "corpus")):
        plain, judged = (
            bench.run({"input": folder, "toxicity": {"second_opinion": second}}, "--direct").usage.cpu_seconds
            for second in (False, {"model": model})
        )
        size = megabytes(folder)
        rows.append([name, size, plain, judged, f"{judged / plain:.1f}×", (judged - plain) / size / 3.6])
    header = ("text", "MB", "CPU-seconds without", "with", "ratio", "added core-hours per GB")
    yield table("A second opinion's cost", header, rows)


def _in_pages(labelled: Labelled) -> Labelled:
    """Joined into texts of several windows each."""
    texts, spans = [], []
    for first in range(0, len(labelled.texts), _TEXTS_IN_A_PAGE):
        rows = slice(first, first + _TEXTS_IN_A_PAGE)
        parts, own = labelled.texts[rows], labelled.spans[rows]
        starts = accumulate((len(part) + 1 for part in parts), initial=0)
        texts.append(" ".join(parts))
        spans.append(
            [(kind, at + start, at + end) for at, some in zip(starts, own, strict=False) for kind, start, end in some]
        )
    return Labelled(texts, spans)


def names(bench: Bench) -> Iterator[str]:
    every, pages, rows = Labelled.read(), web_pages(int(20 * bench.share)), []
    held_out = Labelled(every.texts[_HELD_OUT], every.spans[_HELD_OUT])
    for quantize in (True, False):
        tagger = name_tagger(**files_of("dslim/bert-base-NER", "token-classification", quantize))
        scores = [recall_and_precision(one, one.ours(tagger), PERSON) for one in (held_out, _in_pages(held_out))]
        seconds = timed(Labelled(pages.to_pylist(), []).ours, tagger)[1]
        shown = ("{:.3f} / {:.3f}".format(*score) for score in scores)
        rows.append([str(quantize).lower(), *shown, hours_per_gigabyte(seconds, pages)])
    yield table("Names", ("`quantize`", "recall / precision", "joined into long texts", "core-hours per GB"), rows)
