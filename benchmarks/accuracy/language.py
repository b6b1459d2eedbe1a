"""Each detector on Lingua's test sentences, and on the same in Latin letters."""

import time
from collections.abc import Iterator
from statistics import fmean

import fasttext
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from anyascii import anyascii

from benchmarks.bench import Bench
from benchmarks.inputs import DATA, corpus
from benchmarks.installs import models
from benchmarks.tables import table
from corpusmill.recipe.languages import language_code
from corpusmill.text.cld2 import Cld2, first_guess
from corpusmill.text.language import Detector, FastTextDetector, identify_languages

_OFTEN_ROMANIZED = ("ar", "bn", "el", "fa", "hi", "ja", "ko", "ru", "ta", "te", "th", "uk", "ur", "zh")
_CONFIDENT = 0.65


class Cld2Alone(Cld2):
    def detect(self, samples: list[str]) -> list[tuple[str, float]]:
        return [first_guess(sample)[:2] for sample in samples]


def held_out() -> pa.Table:
    """Every third sentence. The default detector's few settings were chosen on the others."""
    labelled = pq.read_table(DATA / "labelled" / "language" / "lingua-sentences.parquet")
    return labelled.take(np.arange(0, len(labelled), 3))


def accuracy(detector: Detector) -> float:
    labelled = held_out()
    found = identify_languages(labelled["text"].combine_chunks(), detector)["language"].to_pylist()
    return fmean(map(str.__eq__, found, map(language_code, labelled["language"].to_pylist())))


def confidently_wrong(detector: Detector) -> float:
    """The share of the romanized sentences that get another language, and a score that FineWeb would accept."""
    labelled = held_out().filter(pc.field("language").isin(_OFTEN_ROMANIZED)).to_pylist()
    found = identify_languages(pa.array([anyascii(row["text"]) for row in labelled]), detector).to_pylist()
    pairs = zip(labelled, found, strict=True)
    return fmean(one["language"] != row["language"] and one["language_score"] >= _CONFIDENT for row, one in pairs)


def _megabytes_per_second(texts: pa.Array, detector: Detector) -> float:
    started = time.process_time()
    identify_languages(texts, detector)
    return float(texts.nbytes / 1e6 / (time.process_time() - started))


def language(bench: Bench) -> Iterator[str]:
    detectors: dict[str, Detector] = {
        "the default": Cld2(),
        "CLD2 alone": Cld2Alone(),
        "lid.176.ftz": FastTextDetector(fasttext.load_model(str(models() / "lid.176.ftz"))),
    }
    inputs = held_out()["text"].combine_chunks(), corpus()["text"].combine_chunks()[:5000]
    rows = [
        [
            name,
            f"{accuracy(one):.4f}",
            f"{confidently_wrong(one):.1%}",
            *(_megabytes_per_second(own, one) for own in inputs),
        ]
        for name, one in detectors.items()
    ]
    header = ("detector", "accuracy", "romanized, confidently wrong", "MB per CPU-second: sentences", "documents")
    yield table("Language", header, rows)
