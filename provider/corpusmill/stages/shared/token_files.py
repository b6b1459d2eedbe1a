"""Tokens in the work folder, as a pair of Megatron files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats import megatron
from corpusmill.stages.shared.entries import TokenFiles
from corpusmill.store.work import WorkFolder

IDS, MASK = "\0ids", "\0mask"
"""The columns of a table of tokens, each with a list for each document. Only a run that has chats has masks."""


def write_tokens(
    work: WorkFolder, key: str, table: pa.Table, dtype: str, lengths: np.ndarray | None = None
) -> TokenFiles:
    """`lengths` are those of the index's sequences. By default each document is one."""

    def values(column: str) -> list[np.ndarray]:
        return [chunk.flatten().to_numpy() for chunk in table[column].chunks]

    index = megatron.index(lengths_of(table) if lengths is None else lengths, dtype)
    mask = work.store(f"{key}.mask", *values(MASK)) if MASK in table.column_names else None
    return TokenFiles(work.store(f"{key}.bin", *values(IDS)), work.store(f"{key}.idx", index), mask)


def lengths_of(table: pa.Table) -> np.ndarray:
    return np.asarray(pc.list_value_length(table[IDS]).to_numpy(), np.int64)


def read_lengths(work: WorkFolder, files: TokenFiles) -> np.ndarray:
    return megatron.lengths(work.load(files.index).to_pybytes())


def as_lists(ids: np.ndarray, lengths: np.ndarray) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.append(0, np.cumsum(lengths, dtype=np.int64)), ids)


def read_tokens(work: WorkFolder, files: TokenFiles, dtype: str) -> dict[str, pa.Array]:
    lengths = read_lengths(work, files)
    masks = {MASK: as_lists(np.frombuffer(work.load(files.mask), np.uint8), lengths)} if files.mask else {}
    return {IDS: as_lists(np.frombuffer(work.load(files.ids), dtype), lengths), **masks}
