"""Keys that sort documents by a signal, the best first. Ties fall in an order that favours no part of the input."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.recipe.filtering import Ranking
from corpusmill.runtime.selection import Keys, keys_from, scrambled
from corpusmill.stages.shared.entries import Cutoff
from corpusmill.stages.shared.groups import numbers

_SIGN = np.uint64(1 << 63)


def rank_keys(table: pa.Table, ranking: Ranking) -> tuple[Keys, NDArray[np.bool_]]:
    """And which documents have a value. The others are not ranked."""
    values = table[ranking.signal].to_numpy().astype(np.float64)
    # Adding zero turns -0 into 0. With these bits flipped, doubles sort as unsigned numbers do.
    bits = ((-values if ranking.end == "top" else values) + 0.0).view(np.uint64)
    ordered = np.where(bits & _SIGN, ~bits, bits | _SIGN)
    return keys_from(ordered, scrambled(numbers(table, "document"))), ~np.isnan(values)


def best_value_left_out(cutoff: Cutoff) -> float | None:
    if not cutoff.selection.below:
        return None
    ordered = np.uint64(int(cutoff.selection.below[:16], 16))
    value = float((ordered ^ _SIGN if ordered & _SIGN else ~ordered).view(np.float64))
    return (-value if cutoff.ranking.end == "top" else value) + 0.0 if np.isfinite(value) else None
