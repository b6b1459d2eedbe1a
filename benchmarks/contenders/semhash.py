"""semhash with its usual index, and with the two models that corpusmill is measured with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from model2vec import StaticModel
from semhash import SemHash
from tokenizers import Tokenizer

from benchmarks.contenders.protocol import Work, column, model, serve

_BATCH = 32


def _tokenizer() -> Any:
    """Of an older `tokenizers` than ours."""
    return Tokenizer.from_file(model("minilm/tokenizer.json"))


class _MiniLm:
    """In ONNX Runtime, in batches by length and cut at 256 tokens, as sentence-transformers runs it."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model("minilm/model.onnx"), options)
        self._tokenizer = _tokenizer()
        self._tokenizer.enable_truncation(256)
        self._tokenizer.enable_padding()

    def encode(self, texts: Sequence[str], **_: Any) -> Any:
        order, vectors = np.argsort(list(map(len, texts))), np.empty((len(texts), 384), np.float32)
        for rows in (order[start : start + _BATCH] for start in range(0, len(order), _BATCH)):
            encodings = self._tokenizer.encode_batch([texts[row] for row in rows])
            ids, mask = np.array([one.ids for one in encodings]), np.array([one.attention_mask for one in encodings])
            tokens = self._session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})[0]
            vectors[rows] = (tokens * mask[..., None]).sum(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _dedup(folder: Path, encoder: Any) -> Work:
    texts = zip(column(folder, "id").to_pylist(), column(folder, "text").to_pylist(), strict=True)
    records = [{"id": id, "text": text} for id, text in texts]

    def work() -> Any:
        result = SemHash.from_records(records, ["text"], model=encoder).self_deduplicate(threshold=0.9)
        return lambda: {one.record["id"]: one.duplicates[0][0]["id"] for one in result.filtered}

    return work


def minilm(folder: Path, output: Path) -> Work:
    return _dedup(folder, _MiniLm())


def static(folder: Path, output: Path) -> Work:
    tokenizer = _tokenizer()
    tokenizer.no_padding()
    return _dedup(folder, StaticModel(np.load(model("minilm/static.npy")), tokenizer, normalize=True))


if __name__ == "__main__":
    serve(minilm, static)
