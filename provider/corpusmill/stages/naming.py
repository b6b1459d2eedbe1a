"""Which of the input a piece works on, for a message about it."""

import pyarrow as pa

from corpusmill.stages.inputs import Passage
from corpusmill.stages.interface import Use
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Piece


def describe_shard(work: Folder, shard: str) -> str:
    sources = work.read_table(shard, ["source_file", "source_position"]).take(pa.array([0, work.count_rows(shard) - 1]))
    first, last = (f"{row['source_file']}:{row['source_position']}" for row in sources.to_pylist())
    span = f"from {first} to {last}" if first != last else f"at {first}"
    return f"the shard {work.location}/{shard} with the documents {span}"


def describe(work: Folder, piece: Piece) -> str:
    subject = piece.args[0]
    if isinstance(subject, tuple) and isinstance(subject[0], Passage):
        starts = [f"{passage.file.location}:{passage.extent.first_position}" for passage in subject]
        return f"{piece.key}, which reads {len(subject):,} of the input's files, from {starts[0]} on,"
    given = [one for argument in piece.args for one in (argument if isinstance(argument, list) else [argument])]
    stages = ", ".join(use.name for use in given if isinstance(use, Use))
    name = f"{piece.key} of the stage {stages}" if stages else piece.key
    shard = getattr(subject, "file", subject)
    is_shard = isinstance(shard, str) and shard.endswith(".parquet")
    return f"{name}, on {describe_shard(work, shard)}," if is_shard else name
