"""Compiles every kernel, and derives their arrays, ahead of the first run: `python -m corpusmill.text.warm_up`."""

import numpy as np
import pyarrow as pa

from corpusmill.text.arrays import buffers
from corpusmill.text.boilerplate import Lines
from corpusmill.text.characters import tables
from corpusmill.text.cld2 import Cld2
from corpusmill.text.embedding import VECTORS, packed, quarter_sums, quarter_wordings
from corpusmill.text.fasttext_file import TreeModel
from corpusmill.text.fasttext_tree import TreeDetector
from corpusmill.text.language import identify_languages
from corpusmill.text.lsh import bucket_components, components, find_twins
from corpusmill.text.minhash import signatures
from corpusmill.text.neighbours import Cell
from corpusmill.text.overlap import ItemIndex
from corpusmill.text.passage_edges import narrow_spans
from corpusmill.text.profanity import ProfanityScorer
from corpusmill.text.quality.keywords import keyword_fractions
from corpusmill.text.quality.measure import measure_quality
from corpusmill.text.repeats import anchor_runs, gather, repeated_windows
from corpusmill.text.survivors import first_with_survivor
from corpusmill.text.toxicity import measure_by_passage, measure_toxicity
from corpusmill.text.web.extraction import extract


def _smallest_model() -> TreeModel:
    zero = np.frombuffer(bytes(4), np.float32).reshape(1, 1)
    return TreeModel([b"</s>"], {"en": 1, "de": 1}, (0, 0), np.zeros(1, np.int32), zero, zero)


def _warm_up_passages(texts: pa.Array) -> None:
    data, offsets = buffers(texts)
    anchors, starts, counts = anchor_runs(data, offsets, 10)
    repeated_windows(data, anchors, starts, counts, np.column_stack([starts, starts]), 10)
    gather(data, starts, counts)
    narrow_spans(data, offsets, starts[:1], starts[:1], starts[:1], tables()[0])


def _warm_up_paraphrases() -> None:
    quarter_wordings(np.array([0]))
    vector = packed(quarter_sums(np.ones((1, 1), np.float32), np.array([0]))[0], "<i2")
    table = pa.table([[vector], [b""], [False]], VECTORS)
    for name in ("id", "document", "compared", "context"):
        table = table.append_column(name, pa.array([0]))
    list(Cell(1).pairs_with(table))


def warm_up() -> None:
    texts = pa.array(["Menu\nA line that is long enough to stay."])
    find_twins(signatures(texts), 0.8)
    components(np.array([1]), np.array([0]))
    bucket_components(np.array([1], np.uint64), np.array([0]))
    first_with_survivor(np.array([1]), np.array([0]), 2)
    _warm_up_passages(texts)
    _warm_up_paraphrases()
    Lines(texts, 1)
    ItemIndex(texts, 3, 3).search(texts)
    identify_languages(texts, Cld2())
    identify_languages(texts, TreeDetector(_smallest_model()))
    keyword_fractions(texts)
    measure_toxicity(texts, ProfanityScorer())
    measure_by_passage(texts, ProfanityScorer())
    measure_quality(texts, c4_cuts=True, c4_terminal_punctuation=True)
    extract("<table><tr><td>A cell</table>")


if __name__ == "__main__":
    warm_up()
