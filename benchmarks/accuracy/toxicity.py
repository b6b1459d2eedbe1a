"""The default toxicity model on labelled comments, and on manuals, which it should leave alone."""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy.curate import reasons
from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF
from benchmarks.inputs import DATA, ENGLISH, MANUALS, corpus
from benchmarks.tables import table
from corpusmill.text.profanity import ProfanityScorer
from corpusmill.text.toxicity import measure_toxicity

_TOXICITY_ALONE = OFF | {"toxicity": True}


def manuals_removed() -> tuple[int, int]:
    """How many, and of how many. Only English is scored."""
    manuals = corpus().filter(ENGLISH & MANUALS)
    return list(reasons(manuals, **_TOXICITY_ALONE).values()).count("toxic"), len(manuals)


def _row(name: str, file: str) -> list[object]:
    rows = list(map(json.loads, (DATA / "labelled" / "hap" / file).read_bytes().splitlines()))
    texts, toxic = pa.array([row["text"] for row in rows]), np.array([row["label"] == 1 for row in rows])
    scores = measure_toxicity(texts, ProfanityScorer())["toxicity_score"].to_numpy()
    dropped = np.isin(np.arange(len(rows)), list(map(int, reasons(pa.table({"text": texts}), **_TOXICITY_ALONE))))
    shares = (f"{chosen[label].mean():.0%}" for chosen in (scores > 0.5, dropped) for label in (toxic, ~toxic))
    return [name, len(rows), f"{roc_auc_score(toxic, scores):.2f}", *shares]


def toxicity(bench: Bench) -> Iterator[str]:
    header = (
        "data",
        "texts",
        "AUC",
        "toxic, score over 0.5",
        "harmless, over 0.5",
        "toxic, removed",
        "harmless, removed",
    )
    yield table("Toxicity", header, [_row("Surge", "surge-toxicity.jsonl"), _row("HateCheck", "hatecheck.jsonl")])
    yield "The default removes {:,} of {:,} English manual pages as toxic.\n".format(*manuals_removed())
