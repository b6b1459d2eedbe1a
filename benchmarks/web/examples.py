"""Turns a labelled page into labelled blocks."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.web.pages import Labelled, shingles, squeezed, words
from corpusmill.text.arrays import Array
from corpusmill.text.web.features import Features
from corpusmill.text.web.parsing import blocks_of, parse
from corpusmill.text.web.rendering import plain

_PASSAGE_WEIGHT = 6


@dataclass
class Example:
    page: Labelled
    features: Features
    labels: Array
    weights: Array
    title: str

    def shortened(self, length: int) -> "Example":
        """With only the start of its main text, since few labelled pages have less text than notices."""
        stays = ~self.labels | (np.cumsum(self.features.lengths * self.labels) - self.features.lengths <= length)
        page = replace(self.features.page, blocks=self.features.page.blocks[stays])
        return Example(self.page, Features(page, self.title), self.labels[stays], self.weights[stays], self.title)


def _held_by(reference: str, texts: list[str]) -> Array:
    """Whether each block is in the reference. A short one must be a line there, or have a neighbour that is in it."""
    known, lines = shingles(reference), {tuple(words(line)) for line in reference.splitlines()}
    running = f" {' '.join(words(reference))} "
    own = [words(text) for text in texts]
    is_long = np.array([len(one) >= 8 for one in own])
    shares = [
        np.mean([one in known for one in shingles(text)]) if long else 0
        for text, long in zip(texts, is_long, strict=True)
    ]
    held = np.array(shares) > 0.5
    occurs = np.array([not long and f" {' '.join(one)} " in running for one, long in zip(own, is_long, strict=True)])
    occurs |= [not one for one in own]
    places = np.arange(len(texts))
    sure = np.flatnonzero(held)
    if not len(sure):
        return held
    is_line = np.array([bool(one) and tuple(one) in lines for one in own])
    held |= occurs & is_line & (places > sure[0] - 12) & (places < sure[-1] + 4)
    for order in (places[1:], places[-2::-1]):
        step = 1 if len(order) and order[0] == 1 else -1
        for at in order:
            held[at] |= occurs[at] and held[at - step] and sure[0] < at < sure[-1]
    return held


def example(page: Labelled, reference: str) -> Example | None:
    """`reference` is the page's main text, by its labellers or else by another extractor. None if it does not fit."""
    if isinstance(tree := parse(page.html, page.html.encode()), str):
        return None
    title = tree.title or ""
    blocks = blocks_of(tree)
    if not (texts := [squeezed(plain(blocks.text_of(block))) for block in range(len(blocks.blocks))]):
        return None
    features, labels = Features(blocks, title), _held_by(reference, texts)
    weights = np.clip(np.sqrt(features.lengths / 60), 0.3, 2.5)
    if page.main_text:
        found = shingles("\n".join(text for text, label in zip(texts, labels, strict=True) if label))
        if (found & (wanted := shingles(reference))).total() < 0.7 * wanted.total():
            return None
        # Whole sections are missing from some references, so prose that is left out within one says little.
        inner = np.maximum.accumulate(labels) & np.maximum.accumulate(labels[::-1])[::-1]
        weights *= np.where(inner & ~labels & (features.lengths > 120) & (features.linked < 0.3), 0.4, 1)
    starts, whole = np.cumsum([0, *(len(text) + 1 for text in texts)]), " ".join(texts)
    for label, passages in ((True, page.wanted), (False, page.unwanted)):
        for passage in filter(None, map(squeezed, passages)):
            places, at = [], -1
            while (at := whole.find(passage, at + 1)) >= 0:
                places.append(
                    slice(np.searchsorted(starts, at, "right") - 1, np.searchsorted(starts, at + len(passage)))
                )
            # A wanted passage may also stand in a menu, and an unwanted one in a sentence.
            if label and len(places) > 1:
                places = [place for place in places if labels[place].all()][:1]
            for place in places:
                if label or len(places) == 1 or features.lengths[place].sum() < 3 * len(passage):
                    labels[place], weights[place] = label, _PASSAGE_WEIGHT / len(places) + 1
    return Example(page, features, labels, weights, title)
