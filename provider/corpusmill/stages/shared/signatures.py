"""What documents are compared by: digests and MinHash signatures. Dedup reads them, and `publish` makes its index."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from corpusmill.formats.index import PERMUTATIONS
from corpusmill.runtime.pieces import step
from corpusmill.stages.shared.entries import IngestedShard
from corpusmill.stages.shared.groups import Numbers
from corpusmill.stages.shared.media_records import has_media
from corpusmill.stages.shared.side_files import SideFile, write_side_file
from corpusmill.store.work import WorkFolder
from corpusmill.text.turns import TURNS, Parts

SIGNATURE = pa.binary(4 * PERMUTATIONS)
NO_DIGEST = bytes(16)
"""Of a blank text, which is dropped as `empty` and is nobody's duplicate."""


def matrix_of(column: pa.ChunkedArray, dtype: str) -> Numbers:
    array = column.combine_chunks()
    width = array.type.byte_width
    items = width // np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array) * items, array.offset * width).reshape(-1, items)


def signature_matrix(table: pa.Table) -> Numbers:
    return matrix_of(table["signature"], "<u4")


def digest_halves(table: pa.Table) -> Numbers:
    return matrix_of(table["digest"], "<u8")


def sign(texts: pa.Array, turns: pa.Array | pa.ChunkedArray | None, folds: bool) -> pa.Table:
    """A column of signatures. Two chats are alike only if their system prompts are the same, and the rest is alike.

    Signed whole, a long prompt that all chats share would make them near duplicates of each other.
    """
    from corpusmill.text import minhash

    if turns is None:
        values = minhash.signatures(texts, folds)
    else:
        parts = Parts.of(texts, turns)
        values = minhash.signatures(parts.of_the_system(False).texts(), folds)
        prompts = map(str.strip, parts.of_the_system(True).texts().to_pylist())
        salts = np.array([xxhash.xxh32_intdigest(one.encode()) if one else 0 for one in prompts], np.uint32)
        values ^= (salts * (values != minhash.UNSIGNED).any(axis=1))[:, None]
    return pa.table(
        {"signature": pa.FixedSizeBinaryArray.from_buffers(SIGNATURE, len(texts), [None, pa.py_buffer(values)])}
    )


@step(version=4)
def signatures(work: WorkFolder, key: str, shard: IngestedShard, folds: bool) -> SideFile:
    """`folds` is false only for comparing with an index of `shingles_version` 1."""
    turns = work.load_table(shard.fields, [TURNS])[TURNS] if shard.has_chats and shard.fields else None
    is_caption = has_media(work.load_table(shard.keys)) if shard.media else None
    start = 0

    def sign_next(texts: pa.Array) -> pa.Table:
        nonlocal start
        start += len(texts)
        if is_caption is not None:
            # An empty text is left unsigned, and so is like no other.
            texts = pc.if_else(is_caption[start - len(texts) : start], "", texts)
        return sign(texts, None if turns is None else turns[start - len(texts) : start], folds)

    return write_side_file(work, key, shard, sign_next)
