"""What documents are compared by: digests and MinHash signatures. Dedup reads them, and `publish` makes its index."""

import numpy as np
import pyarrow as pa

from corpusmill.formats.index import PERMUTATIONS
from corpusmill.runtime.pieces import step
from corpusmill.stages.shared.entries import Shard
from corpusmill.stages.shared.groups import Numbers
from corpusmill.stages.shared.side_files import SideFile, write_side_file
from corpusmill.store.work import WorkFolder

SIGNATURE = pa.binary(4 * PERMUTATIONS)
NO_DIGEST = bytes(16)
"""Of a blank text, which is dropped as `empty` and is nobody's duplicate."""


def _matrix(column: pa.ChunkedArray, dtype: str) -> Numbers:
    array = column.combine_chunks()
    width = array.type.byte_width
    items = width // np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array) * items, array.offset * width).reshape(-1, items)


def signature_matrix(table: pa.Table) -> Numbers:
    return _matrix(table["signature"], "<u4")


def digest_halves(table: pa.Table) -> Numbers:
    return _matrix(table["digest"], "<u8")


@step(version=3)
def signatures(work: WorkFolder, key: str, shard: Shard, folds: bool) -> SideFile:
    """`folds` is false only for comparing with an index of `shingles_version` 1."""
    from corpusmill.text import minhash

    def sign(texts: pa.Array) -> pa.Table:
        values = pa.py_buffer(minhash.signatures(texts, folds))
        return pa.table({"signature": pa.FixedSizeBinaryArray.from_buffers(SIGNATURE, len(texts), [None, values])})

    return write_side_file(work, key, shard, sign)
