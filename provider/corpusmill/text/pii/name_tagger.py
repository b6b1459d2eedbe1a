"""People's names, by a Hugging Face token classifier."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import re2

from corpusmill.errors import UserError
from corpusmill.text.arrays import Array
from corpusmill.text.onnx import Transformer, labels_of

WINDOW = 128
"""In tokens. Such models are trained on single sentences."""
_PERSON = re.compile(r"(?i)([BIESLU][-_])?(PER|PERS|PERSON|(GIVEN|SUR|FIRST|MIDDLE|LAST)_?NAME)")
# `tokenizers` gives no offsets, so words are found here, as BERT finds them, and tokenized one by one.
_WORD = re2.compile(rb"(?:[^\P{L}\p{Han}]|[\p{M}\p{N}\x{AD}\x{200C}\x{200D}\x{2060}])+|[^\s\p{Z}\p{C}]")
_MOST_TOKENS_OF_A_WORD = 12
# Below a half, since a name that stays does more harm than a word that goes.
_LIKELY = 0.2


class NameTagger(Transformer):
    @cached_property
    def _labels(self) -> tuple[Array, Array]:
        """Which labels mean a person, and which of them the first word of a name."""
        labels = labels_of(self._config)
        is_person = np.array([bool(_PERSON.fullmatch(label)) for label in labels])
        if not is_person.any():
            raise UserError(f"The model has no label for people, only {', '.join(labels[:20])}")
        return is_person, is_person & [label.upper().startswith(("B-", "S-", "U-")) for label in labels]

    @cached_property
    def _marks(self) -> tuple[list[int], list[int]]:
        """The special tokens before and after a text."""
        [plain], marked = self._tokens_of(["a"]), self._tokenizer.encode("a", padding=None, truncation=None).ids
        start = marked.index(plain[0])
        return marked[:start], marked[start + len(plain) :]

    def _tokens_of(self, words: list[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch(
            words, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return [encoding.ids[:_MOST_TOKENS_OF_A_WORD] for encoding in encodings]

    def try_out(self) -> None:
        labels = len(self._labels[0])
        shape = self._trial_logits().shape
        if len(shape) != 3 or shape[2] != labels:
            raise UserError(f"The model is not a token classifier: for {labels} labels, it gives {shape[1:]}")

    def _probabilities(self, ids: list[int]) -> Array:
        """For each token and label. Windows overlap, so that each token is judged with context on both sides."""
        before, after = self._marks
        size = self._max_tokens - len(before) - len(after)
        margin = size // 8
        starts = range(0, max(len(ids) - 2 * margin, 1), size - 2 * margin)
        windows = [[*before, *ids[start : start + size], *after] for start in starts]
        logits = np.empty((len(ids), len(self._labels[0])), np.float32)
        for batch in self._batches(windows):
            for row, own in zip(batch, self._logits([windows[row] for row in batch]), strict=True):
                start = starts[row]
                first, end = start + margin * (row > 0), len(ids) if start == starts[-1] else start + size - margin
                logits[first:end] = own[len(before) + first - start : len(before) + end - start]
        return np.asarray(np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)))

    def __call__(self, text: str) -> Iterator[tuple[int, int]]:
        """In bytes."""
        data = text.encode()
        spans = [match.span() for match in _WORD.finditer(data)]
        # To most tokenizers other than BERT's, the space before a word is a part of it.
        spelt = [" " * data[start - 1 : start].isspace() + data[start:end].decode() for start, end in spans]
        words = [(span, ids) for span, ids in zip(spans, self._tokens_of(spelt), strict=True) if ids]
        if not words:
            return
        # In training, only a word's first token has a label.
        firsts = np.cumsum([0, *(len(ids) for _, ids in words[:-1])])
        probabilities = self._probabilities([token for _, ids in words for token in ids])[firsts]
        person, beginning = (probabilities[:, labels].sum(axis=1) for labels in self._labels)
        names: list[tuple[int, int]] = []
        for word in np.flatnonzero(person > _LIKELY).tolist():
            start, end = words[word][0]
            gap = data[names[-1][1] : start] if word and person[word - 1] > _LIKELY else b"\n"
            if b"\n" not in gap and (not gap or 2 * beginning[word] <= person[word]):
                start = names.pop()[0]
            names.append((start, end))
        yield from names
