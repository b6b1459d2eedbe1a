"""Language identification, on a sample spread over each text."""

import string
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
_ASCII_LETTERS = string.ascii_letters.encode()


class Detector(Protocol):
    def languages(self) -> set[str]: ...

    def detect(self, samples: list[str]) -> Sequence[tuple[str, float]]:
        """A label and a score from 0 to 1 for each sample."""


class Cld2:
    """The score is the share of the sample that is in the language. For Russian that is an upper estimate."""

    def languages(self) -> set[str]:
        import pycld2

        return {language_code(code) for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}

    def detect(self, samples: list[str]) -> Sequence[tuple[str, float]]:
        return [self._detect(sample) for sample in samples]

    def _detect(self, sample: str) -> tuple[str, float]:
        code, score = self._best_known(sample)
        if code == "en" and not sample.isascii():
            # CLD2 gives up on some passages in other scripts, and the English terms between them would then win.
            whole = sample.encode()
            rest = whole.translate(None, _ASCII_LETTERS)
            ascii_letters = len(whole) - len(rest)
            others = len(whole) - len(sample.encode("ascii", "ignore"))
            if others > ascii_letters:
                code = self._best_known(rest.decode())[0]
                score = 0.0 if code == UNDETERMINED else others / (others + ascii_letters)
        return code, score

    @staticmethod
    def _best_known(sample: str) -> tuple[str, float]:
        import pycld2

        guesses = pycld2.detect(sample, isPlainText=True, bestEffort=True)[2]
        known = [(code, percent) for _, code, percent, _ in guesses if code != "un"]
        code, percent = known[0] if known else (UNDETERMINED, 0)
        if code == "ru":
            # CLD2 leaves up to two thirds of plain Russian unassigned.
            percent = min(3 * percent, 100 - sum(other for _, other in known[1:]))
        return code, percent / 100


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
