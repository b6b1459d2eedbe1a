"""Language identification, on a sample spread over each text."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from corpusmill.recipe.languages import UNDETERMINED, language_code
from corpusmill.text.arrays import Array, as_texts, buffers
from corpusmill.text.characters import LETTER, SPACE, UNPRINTABLE, next_point, tables
from corpusmill.text.kernels import kernel

_WINDOWS = 8
_WINDOW_BYTES = 320
_BLANK = ord(" ")


class Detector(Protocol):
    def languages(self) -> set[str]: ...

    def detect(self, samples: list[str]) -> Sequence[tuple[str, float]]:
        """A label and a score from 0 to 1 for each sample."""


class FastTextDetector:
    """The score is the model's probability."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def languages(self) -> set[str]:
        return set(map(language_code, self._model.get_labels()))

    def detect(self, samples: list[str]) -> Sequence[tuple[str, float]]:
        return [
            (labels[0], min(float(scores[0]), 1.0)) if labels else (UNDETERMINED, 0.0)
            for labels, scores in zip(
                *self._model.predict([sample.replace("</s>", " ") for sample in samples]), strict=True
            )
        ]


@kernel
def _sample(data: Array, offsets: Array, classes: Array, out: Array) -> Array:
    """Windows of each text, on one line and without the control characters that CLD2 refuses.

    A sample without a letter is left empty: a model would only guess.
    """
    new_offsets = np.zeros(len(offsets), np.int64)
    size = 0
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1]
        at = start
        kinds = 0
        for window in range(_WINDOWS):
            first = start + (end - start) * window // _WINDOWS
            if first > at:
                at = first
                while at < end and data[at] & 0xC0 == 0x80:
                    at += 1
                out[size] = _BLANK
                size += 1
            while at < min(first + _WINDOW_BYTES, end):
                point, following = next_point(data, at)
                kinds |= classes[point]
                for byte in range(at, following):
                    out[size] = _BLANK if classes[point] & (SPACE | UNPRINTABLE) else data[byte]
                    size += 1
                at = following
        if not kinds & LETTER:
            size = new_offsets[row]
        new_offsets[row + 1] = size
    return new_offsets


def identify_languages(texts: pa.Array, detector: Detector) -> pa.Table:
    data, offsets = buffers(texts)
    out = np.empty(offsets[-1] - offsets[0] + _WINDOWS * len(texts), np.uint8)
    samples = as_texts(out, _sample(data, offsets, tables()[0], out)).to_pylist()
    found = [
        (language_code(label), score) if sample else (UNDETERMINED, 0.0)
        for sample, (label, score) in zip(samples, detector.detect(samples), strict=True)
    ]
    return pa.table(
        {
            "language": pa.array([language for language, _ in found], pa.string()),
            "language_score": pa.array([score for _, score in found], pa.float64()),
        }
    )
