"""Each detector on Lingua's test sentences."""

from collections.abc import Iterator
from statistics import fmean

import fasttext
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.inputs import DATA
from benchmarks.installs import models
from benchmarks.tables import table
from corpusmill.recipe.languages import language_code
from corpusmill.text.language import Cld2, Detector, FastTextDetector, identify_languages


def accuracy(detector: Detector) -> float:
    labelled = pq.read_table(DATA / "labelled" / "language" / "lingua-sentences.parquet")
    found = identify_languages(labelled["text"].combine_chunks(), detector)["language"].to_pylist()
    return fmean(
        code == language_code(label) for code, label in zip(found, labelled["language"].to_pylist(), strict=True)
    )


def language(bench: Bench) -> Iterator[str]:
    small_model = FastTextDetector(fasttext.load_model(str(models() / "lid.176.ftz")))
    rows = [["CLD2, the default", f"{accuracy(Cld2()):.4f}"], ["lid.176.ftz", f"{accuracy(small_model):.4f}"]]
    yield table("Language", ("detector", "accuracy"), rows)
