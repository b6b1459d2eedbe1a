"""How surprising a text is to a language model: KenLM's n-grams, or a causal transformer."""

import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.errors import UserError
from corpusmill.text.onnx import Transformer

_MISSING = "KenLM models need airflow-provider-corpusmill[perplexity] where Ray runs"
_DECIMALS = 3
_LARGEST_EXPONENT = 300
# The spellings that CCNet's models were trained on (Wenzek et al. 2020).
_PLAIN_PUNCTUATION = {
    **dict.fromkeys("„“”«»「」《》", '"'),
    **dict(zip("，、。´’∶：？！（）；–━►～〈〉【】％", ",,.''::?!();---~<>[]%", strict=True)),
    "—": " - ",
    "．": ". ",
    "…": "...",
}


class _Spellings(dict[int, str]):
    """A table for `str.translate`, filled in as characters are met."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        by_category = {"Mn": "", "Cc": "", "Nd": "0"}.get(unicodedata.category(character))
        self[point] = _PLAIN_PUNCTUATION.get(character, character) if by_category is None else by_category
        return self[point]


_SPELLINGS = _Spellings()


def normalized(text: str) -> str:
    """As in CCNet: lower case, no accents, 0 for each digit, plain punctuation, and no controls, so no line breaks."""
    return unicodedata.normalize("NFD", text.strip().lower()).translate(_SPELLINGS)


def _load_kenlm(path: Path) -> Any:
    try:
        import kenlm
    except ImportError:
        raise UserError(_MISSING) from None
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(str(path), config)
    except (OSError, UnicodeDecodeError) as error:
        is_too_long = "KenLM was compiled to support up to" in str(error)
        raise UserError(
            "The model's n-grams are longer than this build of KenLM reads. Install it with a larger MAX_ORDER"
            if is_too_long
            else "The model is not a whole KenLM file, in ARPA or binary form"
        ) from None


def _load_sentencepiece(path: Path) -> Any:
    try:
        from sentencepiece import SentencePieceProcessor
    except ImportError:
        raise UserError(_MISSING) from None
    try:
        return SentencePieceProcessor(model_file=str(path))
    except (OSError, RuntimeError):
        raise UserError("The file under sentencepiece is not a SentencePiece model") from None


class NgramModel:
    def __init__(self, model: Path, sentencepiece: Path | None) -> None:
        self._model = _load_kenlm(model)
        self._pieces = _load_sentencepiece(sentencepiece) if sentencepiece else None

    def _perplexity(self, text: str) -> float | None:
        """Each line is a sentence, whose end counts as a word."""
        if self._pieces is not None:
            text = " ".join(self._pieces.encode(normalized(text), out_type=str))
        # In bytes, since KenLM parts words at ASCII spaces only. It would stop at a NUL.
        lines = [line for line in text.encode().replace(b"\0", b" ").split(b"\n") if line.strip()]
        if not lines:
            return None
        exponent = -sum(map(self._model.score, lines)) / (sum(map(len, map(bytes.split, lines))) + len(lines))
        return round(float(10.0 ** min(exponent, _LARGEST_EXPONENT)), _DECIMALS)

    def perplexities(self, texts: pa.Array) -> pa.Array:
        return pa.array(map(self._perplexity, texts.to_pylist()), pa.float64())


class CausalModel(Transformer):
    def try_out(self) -> None:
        if any(one.name.startswith("past") for one in self._session.get_inputs()):
            raise UserError("The model takes a cache of keys and values. Name its repository, which plan then exports")
        logits = self._trial_logits()
        if logits.ndim != 3 or logits.shape[2] < self._tokenizer.get_vocab_size():
            raise UserError(f"The model is not a language model: for a text, it gives the shape {logits.shape[1:]}")
        # A masked model sees the token that it is asked for, and would find every text likely.
        one, other = (self._logits([[1, 2, last]])[0, :2] for last in (3, 4))
        if not np.allclose(one, other, atol=0.05 * np.ptp(one)):
            raise UserError("The model is not causal: what it predicts depends on later tokens")

    def perplexities(self, texts: pa.Array) -> pa.Array:
        """As `transformers` computes its loss, so the first token is not predicted."""
        encoded, losses = self._encode(texts), np.full(len(texts), np.nan)
        # One at a time, since the logits of 512 tokens take 100 MB.
        for row, ids in enumerate(encoded):
            if len(ids) > 1:
                logits = self._logits([ids])[0, : len(ids) - 1].astype(np.float32, copy=False)
                logits -= logits.max(axis=1, keepdims=True)
                chosen = logits[np.arange(len(logits)), ids[1:]]
                losses[row] = np.mean(np.log(np.exp(logits, out=logits).sum(axis=1)) - chosen)
        return pa.array(np.exp(np.minimum(losses, _LARGEST_EXPONENT)).round(_DECIMALS), from_pandas=True)
