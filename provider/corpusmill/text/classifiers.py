"""Models that give a whole document a score for each of their labels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.text.arrays import Array


class Model(ABC):
    labels: list[str]

    @abstractmethod
    def scores(self, texts: pa.Array) -> Array:
        """A row for each text, and a column for each label."""

    @abstractmethod
    def try_out(self) -> list[str]:
        """Its labels. Raises UserError if it cannot score texts."""

    def classify(self, texts: pa.Array, wanted: Sequence[str], mean_label: bool = False) -> dict[str, Any]:
        """The likeliest label, and the score of those wanted, or the mean label, or else the score of that one."""
        scores = self.scores(texts)
        chosen = scores[:, np.isin(self.labels, wanted)].sum(axis=1) if wanted else scores.max(axis=1)
        chosen = scores @ np.array(self.labels, float) if mean_label else chosen
        winners = pa.array(self.labels).take(scores.argmax(axis=1)) if len(self.labels) > 1 else pa.nulls(len(texts))
        # Further digits depend on the processor, and on which documents shared a batch.
        return {"score": chosen.round(4), "label": winners}


class FastText(Model):
    def __init__(self, model: Any) -> None:
        self._model = model
        self._columns = {label: column for column, label in enumerate(model.get_labels())}
        self.labels = [label.removeprefix("__label__") for label in self._columns]

    def try_out(self) -> list[str]:
        try:
            self.scores(pa.array(["word"]))
        except ValueError:
            raise UserError("The model has word vectors only, and no labels") from None
        return self.labels

    def scores(self, texts: pa.Array) -> Array:
        # fastText stops reading at either.
        lines = [text.replace("\n", " ").replace("</s>", " ") for text in texts.to_pylist()]
        scores = np.zeros((len(lines), len(self.labels)))
        for row, (labels, own) in enumerate(zip(*self._model.predict(lines, k=-1), strict=True)):
            scores[row, [self._columns[label] for label in labels]] = own
        return np.minimum(scores, 1.0)
