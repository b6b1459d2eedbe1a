"""Which of the input a piece works on, for a message about it."""

import pyarrow as pa

from corpusmill.stages.inputs import Passage
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece


def _span(first: str, last: str) -> str:
    return f"from {first} to {last}" if first != last else f"at {first}"


def describe(work: Folder, piece: Piece) -> str:
    subject = piece.args[0]
    if isinstance(subject, tuple) and isinstance(subject[0], Passage):
        starts = [f"{passage.file.location}:{passage.extent.first_position}" for passage in subject]
        return f"{piece.key}, which reads {len(subject):,} of the input's files, from {starts[0]} on,"
    shard = getattr(subject, "file", subject)
    if not (isinstance(shard, str) and shard.endswith(".parquet")):
        return piece.key
    sources = work.read_table(shard, ["source_file", "source_position"]).take(pa.array([0, work.count_rows(shard) - 1]))
    first, last = (f"{row['source_file']}:{row['source_position']}" for row in sources.to_pylist())
    return f"{piece.key}, on the shard {work.location}/{shard} with the documents {_span(first, last)},"
