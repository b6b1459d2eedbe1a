"""What documents are compared by: digests and MinHash signatures. Dedup reads them, and `publish` makes its index."""

import numpy as np
import pyarrow as pa

from corpusmill.formats.index import PERMUTATIONS
from corpusmill.runtime.pieces import step
from corpusmill.stages.shared.entries import IngestedShard
from corpusmill.stages.shared.groups import Numbers
from corpusmill.stages.shared.side_files import SideFile, write_side_file
from corpusmill.store.work import WorkFolder
from corpusmill.text.arrays import batches
from corpusmill.text.turns import TURNS, Parts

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
def signatures(work: WorkFolder, key: str, shard: IngestedShard, folds: bool) -> SideFile:
    """`folds` is false only for comparing with an index of `shingles_version` 1."""
    from corpusmill.text import minhash

    def sign(texts: pa.Array) -> pa.Table:
        values = pa.py_buffer(minhash.signatures(texts, folds))
        return pa.table({"signature": pa.FixedSizeBinaryArray.from_buffers(SIGNATURE, len(texts), [None, values])})

    if not (shard.has_chats and shard.fields):
        return write_side_file(work, key, shard, sign)
    parts = Parts.of(work.load_table(shard.file, ["text"])["text"], work.load_table(shard.fields, [TURNS])[TURNS])
    # A long prompt that all chats share would make them near duplicates of each other.
    table = pa.concat_tables(map(sign, batches(parts.without_system_prompts().texts())))
    return SideFile(work.store_table(f"{key}.parquet", table), len(table))
