"""Has a causal language model choose among labels, by their probability as the answer. It generates no text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tokenizers

from corpusmill.text.arrays import Array
from corpusmill.text.onnx import open_session

# The model gives a logit for every word at every position, which for so many tokens can take a gigabyte.
_TOKENS_PER_CALL = 2048
_MOST_PADDING = 1.25


def _by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (
            lengths[row] * (len(batch) + 1) > _TOKENS_PER_CALL or lengths[row] > _MOST_PADDING * lengths[batch[0]]
        ):
            yield batch
            batch = []
        batch.append(row)
    yield from [batch] if batch else []


class LabelChooser:
    def __init__(self, model: Path, tokenizer: str, marks: Sequence[str], labels: Sequence[str], on_gpu: bool) -> None:
        """`marks` are the texts before a question, after it, and after an answer."""
        tokenizers.set_max_threads(1)
        self._session, self._tokenizer = open_session(model, on_gpu), tokenizers.Tokenizer.from_str(tokenizer).compile()
        self._before, self._after, end = (self._encode(mark, is_data=False) for mark in marks)
        self._labels, spelt = labels, list(map(self._encode, labels))
        # An answer that begins with 10 would count for 1 too, unless each has to end there.
        has_prefixes = any(longer[: len(ids)] == ids != longer for ids in spelt for longer in spelt)
        self._endings = [ids + end for ids in spelt] if has_prefixes else spelt

    def _encode(self, text: str, is_data: bool = True) -> list[int]:
        options = {"add_special_tokens": False, "encode_special_tokens": is_data}
        return list(self._tokenizer.encode(text, padding=None, truncation=None, **options).ids)

    def encode(self, prompt: str) -> list[int]:
        return self._before + self._encode(prompt) + self._after

    def _last_logits(self, rows: Sequence[list[int]], count: int) -> list[Array]:
        """The log-probabilities after each of a row's last `count` tokens. Padding follows, and changes none."""
        found: dict[int, Array] = {}
        for batch in _by_length(list(map(len, rows))):
            mask = np.arange(len(rows[batch[-1]])) < np.array([len(rows[row]) for row in batch])[:, None]
            ids = np.zeros(mask.shape, np.int64)
            ids[mask] = np.concatenate([rows[row] for row in batch])
            inputs = {
                "input_ids": ids,
                "attention_mask": mask.astype(np.int64),
                "position_ids": mask.cumsum(axis=1) - 1,
            }
            logits = self._session.run(["logits"], {one.name: inputs[one.name] for one in self._session.get_inputs()})[
                0
            ]
            for row, own in zip(batch, logits, strict=True):
                last = own[: len(rows[row])][-count:]
                found[row] = last - np.logaddexp.reduce(last, axis=1, keepdims=True)
        return [found[row] for row in range(len(rows))]

    def choose(self, questions: Sequence[list[int]]) -> list[str]:
        """Labels of one token share one pass over a question."""
        stems = list(dict.fromkeys(tuple(ending[:-1]) for ending in self._endings))
        rows = [[*question, *stem] for question in questions for stem in stems]
        logits, chosen = iter(self._last_logits(rows, max(map(len, self._endings)))), []
        for _ in questions:
            after = {stem: next(logits) for stem in stems}
            scores = [after[tuple(ids[:-1])][np.arange(-len(ids), 0), ids].sum() for ids in self._endings]
            chosen.append(self._labels[int(np.argmax(scores))])
        return chosen
