"""Tokens in the work folder, as a pair of Megatron files."""

import numpy as np
import pyarrow as pa

from corpusmill.formats import megatron
from corpusmill.stages.shared.entries import TokenFiles
from corpusmill.store.work import WorkFolder


def write_tokens(work: WorkFolder, key: str, tokens: pa.ChunkedArray, dtype: str) -> TokenFiles:
    """`tokens` has a list of ids for each document."""
    ids = [chunk.flatten().to_numpy() for chunk in tokens.chunks]
    lengths = np.concatenate([chunk.value_lengths().to_numpy() for chunk in tokens.chunks])
    return TokenFiles(work.store(f"{key}.bin", *ids), work.store(f"{key}.idx", megatron.index(lengths, dtype)))


def as_lists(ids: np.ndarray, lengths: np.ndarray) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.append(0, np.cumsum(lengths, dtype=np.int64)), ids)


def read_tokens(work: WorkFolder, files: TokenFiles, dtype: str) -> pa.Array:
    return as_lists(np.frombuffer(work.load(files.ids), dtype), megatron.lengths(work.load(files.index).to_pybytes()))
