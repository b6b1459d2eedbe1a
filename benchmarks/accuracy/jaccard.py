"""Exact similarity of all pairs, written from the definition in the docs and sharing no code with corpusmill."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])"
_STEPS = (
    (r"\p{Cf}", ""),
    (r"[|©®─-◿]", " "),
    (r"(?m)^[^\pL\pN\n]+", ""),
    (r"([^\pL\pN])[-−–](\pN)", r"\1 minus \2"),
    (r" ([*/]) ", r" ÷ "),
    (r"([\p{Sm}\p{Sc}\p{So}%&^])", r" \1 "),
    (_UNSPACED, r" \1 "),
    (r"[^\pL\pM\pN\p{Sm}\p{Sc}\p{So}%&^]+", " "),
)
_ROWS_AT_ONCE = 500


def _words(texts: Sequence[str]) -> list[list[str]]:
    folded = pc.utf8_lower(pa.array([unicodedata.normalize("NFKD", text) for text in texts]))
    for pattern, replacement in _STEPS:
        folded = pc.replace_substring_regex(folded, pattern, replacement)
    return [text.split() for text in folded.to_pylist()]


def _shingles(words: list[str]) -> Any:
    grams = zip(*(words[skip:] for skip in range(min(5, len(words)))), strict=False)
    return np.unique(np.fromiter(map(hash, grams), np.int64))


def similarities(texts: Sequence[str], floor: float) -> sparse.csr_array:
    """Jaccard similarity of 5-word shingles, for every two different texts that reach `floor`."""
    shingles = [
        _shingles(words)
        for start in range(0, len(texts), _ROWS_AT_ONCE)
        for words in _words(texts[start : start + _ROWS_AT_ONCE])
    ]
    sizes = np.array([len(own) for own in shingles])
    columns = np.unique(np.concatenate(shingles), return_inverse=True)[1]
    holds = sparse.csr_array((np.ones(len(columns), np.int32), columns, np.cumsum([0, *sizes])))
    held_by = holds.T.tocsr()
    blocks = []
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        common = (holds[start : start + _ROWS_AT_ONCE] @ held_by).tocoo()
        values = common.data / (sizes[start + common.row] + sizes[common.col] - common.data)
        wanted = (values >= floor) & (start + common.row != common.col)
        blocks.append(sparse.csr_array((values[wanted], (common.row[wanted], common.col[wanted])), common.shape))
    return sparse.vstack(blocks, format="csr")
