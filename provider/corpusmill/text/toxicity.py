"""Toxicity sentence by sentence, so that one abusive passage shows in a long page."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from corpusmill.text.arrays import Array, as_texts, buffers
from corpusmill.text.characters import NEWLINE, SPACE, TERMINAL, next_point, tables
from corpusmill.text.kernels import kernel
from corpusmill.text.senses import PlainSenses

Scorer = Callable[[pa.Array], Array]
"""Gives each sentence a probability of being toxic."""

TOXIC_SENTENCE = 0.9
_SUSPECT_SENTENCE = 0.5
# Text without punctuation is cut at a space after this many bytes, or abuse in it would be diluted.
_LONGEST_SENTENCE = 400


@kernel
def _sentence_offsets(data: Array, offsets: Array, classes: Array) -> tuple[Array, Array]:
    """Offsets that divide the same bytes into sentences, and the index of each text's first sentence."""
    bounds = np.empty(offsets[-1] - offsets[0] + len(offsets), np.int64)
    firsts = np.empty(len(offsets) - 1, np.int64)
    count = 0
    for row in range(len(firsts)):
        at, end = offsets[row], offsets[row + 1]
        firsts[row] = count
        bounds[count] = at
        count += 1
        ended = spaced = begun = False
        while at < end:
            point, following = next_point(data, at)
            if classes[point] & SPACE:
                spaced = True
                ended |= point == NEWLINE or at - bounds[count - 1] > _LONGEST_SENTENCE
            else:
                if begun and ended and spaced:
                    bounds[count] = at
                    count += 1
                begun = True
                ended = classes[point] & TERMINAL != 0
                # Full-width stops and their kin need no space after them.
                spaced = ended and point >= 0x80
            at = following
    bounds[count] = offsets[-1]
    return bounds[: count + 1], firsts


def _rescore_plain_senses(texts: pa.Array, sentences: pa.Array, firsts: Array, scores: Array, scorer: Scorer) -> None:
    """Only the few sentences that score high are looked at."""
    suspects = np.flatnonzero(scores > _SUSPECT_SENTENCE)
    rows = np.searchsorted(firsts, suspects, "right") - 1
    known = {row: PlainSenses(texts[row].as_py()) for row in set(rows.tolist())}
    kept = [
        known[row].removed_from(one)
        for row, one in zip(rows.tolist(), sentences.take(suspects).to_pylist(), strict=True)
    ]
    scores[suspects] = np.minimum(scores[suspects], scorer(pa.array(kept, pa.large_string())))


def measure_toxicity(texts: pa.Array, scorer: Scorer, knows_senses: bool = False) -> pa.Table:
    """The worst sentence's score, and the share of the text that is in toxic sentences."""
    data, offsets = buffers(texts)
    bounds, firsts = _sentence_offsets(data, offsets, tables()[0])
    scores = scorer(sentences := as_texts(data, bounds))
    if not knows_senses:
        _rescore_plain_senses(texts, sentences, firsts, scores, scorer)
    toxic_bytes = np.add.reduceat(np.diff(bounds) * (scores > TOXIC_SENTENCE), firsts)
    return pa.table(
        {
            "toxicity_score": np.maximum.reduceat(scores, firsts),
            "toxic_fraction": toxic_bytes / np.maximum(np.diff(offsets), 1),
        }
    )
