"""Hugging Face models in ONNX Runtime, since `transformers` needs an older `tokenizers` than ours."""

import mmap
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers

from corpusmill.errors import UserError
from corpusmill.text.arrays import Array
from corpusmill.text.classifiers import Model

_CUDA = "CUDAExecutionProvider"
# Far more than any token has, so that a book is not tokenized for the sake of its first page.
_CHARACTERS_PER_TOKEN = 32
_PADDING_STEP = 16
# The activations of a larger batch fall out of a core's cache.
_TOKENS_PER_CORE = 256


def open_session(model: Path, on_gpu: bool) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError:
        raise UserError("ONNX models need airflow-provider-corpusmill[onnx], or [onnx-gpu], where Ray runs") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Ray gives a task one core.
    has_cuda = on_gpu and _CUDA in onnxruntime.get_available_providers()
    if has_cuda:
        onnxruntime.preload_dlls()
    try:
        session = onnxruntime.InferenceSession(model, options, [_CUDA if has_cuda else "CPUExecutionProvider"])
    except Exception as error:  # Its errors have no common base.
        raise UserError(f"ONNX Runtime cannot load the model, which has to be one file: {error}") from None
    # Left to itself, it would go on on the CPU, a hundred times slower.
    if on_gpu and _CUDA not in session.get_providers():
        raise UserError(
            "A model was given a GPU, and this worker's ONNX Runtime cannot use CUDA. "
            "Install airflow-provider-corpusmill[onnx-gpu] in place of [onnx], or set its gpus to 0."
        )
    return session


def _scales_whole_batches(model: Path) -> bool:
    """The usual dynamic quantization does, so that a text's score would depend on its neighbours."""
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"DynamicQuantize") >= 0


def labels_of(config: Mapping[str, Any]) -> list[str]:
    # As in `transformers`, which leaves these out of the file.
    names = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    return [str(names[number]) for number in sorted(names, key=int)]


class Transformer:
    """Runs texts through a model, those of one length together."""

    def __init__(
        self,
        model: Path,
        tokenizer: str,
        config: Mapping[str, Any],
        max_tokens: int,
        batch_size: int,
        on_gpu: bool,
        pads: bool = True,
    ) -> None:
        """Padding makes fuller batches, which a GPU needs. To a core it is only more work."""
        tokenizers.set_max_threads(1)
        try:
            self._tokenizer = tokenizers.Tokenizer.from_str(tokenizer).compile()
        except ValueError as error:
            raise UserError(f"Its tokenizer.json cannot be read: {error}") from None
        self._session, self._config, self._on_gpu = open_session(model, on_gpu), config, on_gpu
        self._batch_size = 1 if _scales_whole_batches(model) else batch_size
        self._padding_step = _PADDING_STEP if pads else 1
        positions = config.get("max_position_embeddings") or config.get("n_positions")
        self._max_tokens: int = min(max_tokens, positions or max_tokens)

    def _width(self, ids: Sequence[int]) -> int:
        """A text is padded by its own length alone, so that its score does not depend on its neighbours."""
        return min(-(-max(len(ids), 1) // self._padding_step) * self._padding_step, self._max_tokens)

    def _logits(self, texts: Sequence[Sequence[int]]) -> Array:
        ids = np.full((len(texts), self._width(texts[0])), self._config.get("pad_token_id") or 0, np.int64)
        mask = np.arange(ids.shape[1]) < np.array([len(text) for text in texts])[:, None]
        ids[mask] = np.concatenate(texts)
        inputs = {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.tile(np.arange(ids.shape[1], dtype=np.int64), (len(ids), 1)),
        }
        return np.asarray(
            self._session.run(None, {one.name: inputs[one.name] for one in self._session.get_inputs()})[0]
        )

    def _batches(self, encoded: Sequence[Sequence[int]]) -> Iterator[list[int]]:
        widths = list(map(self._width, encoded))
        for width, alike in groupby(sorted(range(len(encoded)), key=widths.__getitem__), widths.__getitem__):
            rows = list(alike)
            size = self._batch_size if self._on_gpu else min(self._batch_size, max(_TOKENS_PER_CORE // width, 1))
            yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def _encode(self, texts: pa.Array) -> list[list[int]]:
        starts = pc.utf8_slice_codeunits(texts, 0, self._max_tokens * _CHARACTERS_PER_TOKEN).to_pylist()
        cut = tokenizers.Truncation(self._max_tokens)
        encodings = self._tokenizer.encode_batch(starts, encode_special_tokens=True, padding=None, truncation=cut)
        return [encoding.ids for encoding in encodings]

    def _trial_logits(self) -> Array:
        try:
            return self._logits(self._encode(pa.array(["word " * self._max_tokens])))
        except Exception as error:
            raise UserError(f"The model fails on a text of max_tokens, {self._max_tokens}: {error!r}") from None


class SequenceClassifier(Transformer, Model):
    def __init__(self, model: Path, tokenizer: str, config: Mapping[str, Any], *args: Any, **kwargs: Any) -> None:
        super().__init__(model, tokenizer, config, *args, **kwargs)
        self.labels = labels_of(config)

    def try_out(self) -> list[str]:
        shape = self._trial_logits().shape
        if shape != (1, len(self.labels)):
            raise UserError(
                f"The model is not a sequence classifier: for {len(self.labels)} labels, it gives {shape[1:]}"
            )
        return self.labels

    def scores(self, texts: pa.Array) -> Array:
        encoded, logits = self._encode(texts), np.empty((len(texts), len(self.labels)))
        for batch in self._batches(encoded):
            logits[batch] = self._logits([encoded[row] for row in batch])
        problem = self._config.get("problem_type")
        if problem == "multi_label_classification":
            return np.asarray(np.exp(-np.logaddexp(0, -logits)))
        if problem == "regression" or len(self.labels) == 1:
            return logits
        return np.asarray(np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)))

    def probabilities(self, texts: pa.Array) -> Array:
        """Also of a model whose scores are its plain outputs."""
        scores, problem = self.scores(texts), self._config.get("problem_type")
        is_plain = problem == "regression" or (len(self.labels) == 1 and problem != "multi_label_classification")
        return np.asarray(np.exp(-np.logaddexp(0, -scores))) if is_plain else scores
