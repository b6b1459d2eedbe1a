"""Token ids from any Hugging Face tokenizer, with special tokens and boundaries that no text can forge."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import tokenizers
from numpy.typing import NDArray


@dataclass(frozen=True)
class Boundaries:
    start: int | None
    end: int


class DocumentTokenizer:
    def __init__(self, definition: str, boundaries: Boundaries) -> None:
        # Ray gives a task one core; more threads would only take time from its neighbours.
        tokenizers.set_max_threads(1)
        self._tokenizer = tokenizers.Tokenizer.from_str(definition).compile()
        self._boundaries = boundaries
        if (safer := self._with_unspellable_special_tokens(definition)) is not None:
            self._tokenizer = tokenizers.Tokenizer.from_str(safer).compile()

    def _with_unspellable_special_tokens(self, definition: str) -> str | None:
        """XLM-R's model has them among its own pieces. Those keep their ids, and get names that no text holds."""
        parsed = json.loads(definition)
        model, added = parsed["model"], parsed.get("added_tokens", [])
        special = {token["content"]: token["id"] for token in added if token.get("special")}
        spellings = [form.format(token) for token in special for form in ("{}", " {} ", "a{}a")]
        ids = set(np.concatenate([np.empty(0, np.uint32), *self._encode(spellings)]).tolist())
        hidden = {token: f"\U0010fffe{id}\U0010fffe" for token, id in special.items() if id in ids}
        if not hidden:
            return None
        if isinstance(model["vocab"], dict):
            model["vocab"] = {hidden.get(piece, piece): id for piece, id in model["vocab"].items()}
        else:
            model["vocab"] = [[hidden.get(piece, piece), score] for piece, score in model["vocab"]]
        if "merges" in model:
            pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
            model["merges"] = [pair for pair in pairs if hidden.keys().isdisjoint([*pair, "".join(pair)])]
        if model.get("unk_token") in hidden:
            model["unk_token"] = hidden[model["unk_token"]]
        parsed["added_tokens"] = [
            token | {"content": hidden.get(token["content"], token["content"])} for token in added
        ]
        return json.dumps(parsed)

    def _encode(self, texts: list[str]) -> list[NDArray[np.uint32]]:
        encodings = self._tokenizer.encode_batch(
            texts, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return [np.from_dlpack(encoding.ids_dlpack).astype(np.uint32) for encoding in encodings]

    def _encode_without_boundaries(self, text: str) -> NDArray[np.uint32]:
        """For a boundary that is an ordinary token of the model: break each such spelling in two."""
        parts = [text]
        for boundary in {self._boundaries.start, self._boundaries.end} - {None}:
            token = self._tokenizer.id_to_token(boundary or 0) or ""
            for index in reversed(range(len(parts))):
                first, *others = parts[index].split(token)
                parts[index : index + 1] = [first, *(half for rest in others for half in (token[0], token[1:] + rest))]
        return np.concatenate(self._encode(parts))

    def encode_text(self, text: str) -> NDArray[np.uint32]:
        """Without the boundaries."""
        return self.encode(pa.array([text]))[0][self._boundaries.start is not None : -1]

    def encode(self, texts: pa.Array) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """All documents' ids in one array, and how many belong to each."""
        start = np.array([] if self._boundaries.start is None else [self._boundaries.start], np.uint32)
        end = np.array([self._boundaries.end], np.uint32)
        strings = texts.to_pylist()
        encoded = self._encode(strings)
        for row, ids in enumerate(encoded):
            if end[0] in ids or (len(start) and start[0] in ids):
                encoded[row] = self._encode_without_boundaries(strings[row])
        lengths = np.array([len(ids) + len(start) + 1 for ids in encoded], np.int64)
        return np.concatenate([part for ids in encoded for part in (start, ids, end)]), lengths
