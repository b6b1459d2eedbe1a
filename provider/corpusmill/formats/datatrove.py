"""datatrove's token files: a `.ds` of bare ids, as Megatron's `.bin` is, and two files beside it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def index(lengths: NDArray[Any]) -> bytes:
    return np.cumsum(lengths, dtype="<u8").tobytes()


def metadata(tokenizer: str, dtype: str, tokens: int) -> str:
    """Readers take the bytes per token from the first line. The last is for people."""
    return f"{tokenizer.replace('|', '_')}|{np.dtype(dtype).itemsize}\n{tokens}\n{tokens:,} T"
