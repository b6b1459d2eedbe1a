"""Unpacks a large compressed JSON Lines file into chunks, so that its parsing can be shared among workers."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa

from corpusmill.formats import jsonl
from corpusmill.formats.records import Survey
from corpusmill.formats.streams import is_packed
from corpusmill.runtime.pieces import step
from corpusmill.stages.shared.entries import Chunk
from corpusmill.stages.shared.inputs import CHUNK_CODEC, opened, reader_of
from corpusmill.store.files import ListedFile
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Unpacked:
    chunks: list[tuple[int, Chunk]]
    """Each with the number of its first line. A damaged file has none, and one task reads what it can of it."""


def is_worth_unpacking(file: ListedFile, survey: Survey, shard_size: int, input_size: int) -> bool:
    """Among many such files every worker has its own, and the copy would only cost time."""
    is_in_lines = reader_of(file) is jsonl.READER and survey.layout.form == "lines"
    return (
        is_in_lines
        and is_packed(file.name)
        and survey.size > min(max(4 * shard_size, input_size / 64), 64 * shard_size)
    )


@step(version=1)
def unpack(work: WorkFolder, key: str, file: ListedFile, chunk_size: int) -> Unpacked:
    def store(number: int, lines: bytes) -> tuple[File, int, int]:
        return (
            work.store(f"{key}.{number}.{CHUNK_CODEC}", pa.compress(lines, CHUNK_CODEC)),
            len(lines),
            lines.count(b"\n"),
        )

    writes: list[Future[tuple[File, int, int]]] = []
    with opened(file) as (_, stream), ThreadPoolExecutor(1) as writer:
        for lines in jsonl.chunks_of_lines(stream, file.name, chunk_size):
            if lines is None:
                return Unpacked([])
            if writes:
                writes[-1].result()  # So that no more than two chunks are in memory.
            writes.append(writer.submit(store, len(writes), lines))
    stored = [write.result() for write in writes]
    chunks, position, total = [], 1, sum(size for _, size, _ in stored)
    for chunk, size, line_count in stored:
        chunks.append((position, Chunk(chunk, size, file.size * size // total)))
        position += line_count
    return Unpacked(chunks)
