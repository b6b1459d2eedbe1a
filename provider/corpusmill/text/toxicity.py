"""Toxicity sentence by sentence, so that one abusive passage shows in a long page."""

from collections.abc import Callable
from dataclasses import dataclass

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
_LONGEST_PASSAGE = 500
# The embedded model gives much abuse without a swear word hardly more than this.
_SLIGHTEST_SUSPICION = 0.03
# This decides how many scores pass `TOXIC_SENTENCE`, and not their order. At 0.01, praise of a minority passes it.
_USUAL_ODDS_OF_HATE = 0.1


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


@kernel
def _passage_starts(sizes: Array, is_first: Array, chosen: Array) -> Array:
    """Which of the chosen sentences begin a passage, which is a run of them within one text."""
    begins, size = np.zeros(len(sizes), np.bool_), 0
    for at in range(len(sizes)):
        if chosen[at]:
            begins[at] = is_first[at] or not chosen[at - 1] or size + sizes[at] > _LONGEST_PASSAGE
            size = sizes[at] + (0 if begins[at] else size)
    return begins


def _score_passages(data: Array, bounds: Array, firsts: Array, chosen: Array, judge: Scorer) -> Array:
    """For each chosen sentence, its passage's score. A transformer judges better with the sentences around."""
    is_first = np.zeros(len(chosen), np.bool_)
    is_first[firsts] = True
    begins = _passage_starts(np.diff(bounds), is_first, chosen)
    cuts = begins | ~chosen
    passages = as_texts(data, bounds[np.append(cuts, True)]).filter(begins[cuts])
    return np.asarray(judge(passages)[np.cumsum(begins)[chosen] - 1])


@dataclass(frozen=True)
class Suspicion:
    """What is worth a second opinion, which costs by the byte and can change one verdict for each text."""

    min_score: float
    min_share: float
    short_bytes: int

    def chosen(self, scores: Array, sizes: Array, firsts: Array) -> Array:
        suspects, totals = scores > self.min_score, np.add.reduceat(sizes, firsts)
        is_doubtful = np.add.reduceat(sizes * suspects, firsts) >= self.min_share * totals
        slightest = min(self.min_score, _SLIGHTEST_SUSPICION)
        is_read_whole = (totals <= self.short_bytes) & (np.maximum.reduceat(scores, firsts) > slightest)
        counts = np.diff(firsts, append=len(scores))
        return np.asarray(np.repeat(is_read_whole, counts) | (suspects & np.repeat(is_doubtful, counts)))


def with_hate(toxic: Array, hate: Array | None = None) -> Array:
    """By Bayes' rule, the odds of `toxic` times the evidence for hate: its odds over its usual ones."""
    if hate is None:
        return toxic
    weight = toxic * hate / _USUAL_ODDS_OF_HATE
    return np.asarray(weight / np.maximum(weight + (1 - toxic) * (1 - hate), 1e-300))


def _signals(scores: Array, bounds: Array, firsts: Array, offsets: Array) -> pa.Table:
    """The worst sentence's score, and the share of the text that is in toxic sentences."""
    toxic_bytes = np.add.reduceat(np.diff(bounds) * (scores > TOXIC_SENTENCE), firsts)
    return pa.table(
        {
            "toxicity_score": np.maximum.reduceat(scores, firsts),
            "toxic_fraction": toxic_bytes / np.maximum(np.diff(offsets), 1),
        }
    )


def measure_toxicity(
    texts: pa.Array, scorer: Scorer, knows_senses: bool = False, review: tuple[Suspicion, Scorer] | None = None
) -> pa.Table:
    """With a `review`, the second scorer's word holds for what it reads."""
    data, offsets = buffers(texts)
    bounds, firsts = _sentence_offsets(data, offsets, tables()[0])
    scores = scorer(sentences := as_texts(data, bounds))
    if not knows_senses:
        _rescore_plain_senses(texts, sentences, firsts, scores, scorer)
    if review and (chosen := review[0].chosen(scores, np.diff(bounds), firsts)).any():
        scores[chosen] = _score_passages(data, bounds, firsts, chosen, review[1])
    return _signals(scores, bounds, firsts, offsets)


def measure_by_passage(texts: pa.Array, judge: Scorer) -> pa.Table:
    data, offsets = buffers(texts)
    bounds, firsts = _sentence_offsets(data, offsets, tables()[0])
    scores = _score_passages(data, bounds, firsts, np.ones(len(bounds) - 1, np.bool_), judge)
    return _signals(scores, bounds, firsts, offsets)
