"""How each file of a data set is made from the work folder. Each counts its records, for the balance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.formats import datatrove, jsonl_output, megatron
from corpusmill.store.folder import File, Folder, parquet_bytes
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Placed:
    file: File
    records: int


def _write(dataset: Folder, name: str, chunks: Sequence[Any], records: int) -> Placed:
    dataset.write(name, *chunks)
    return Placed(File.of(name, *chunks), records)


@dataclass(frozen=True)
class Copy:
    source: File

    def made_of(self) -> object:
        """What decides the content. Where that was computed does not."""
        return self.source.checksum

    def place(self, work: WorkFolder, dataset: Folder, name: str) -> Placed:
        # Also for a copy within an object store, which would otherwise publish a damaged file unseen.
        content = work.load(self.source)
        if dataset.shares_a_store_with(work) and not work.local_path(name):
            dataset.copy_from(work, self.source.name, name)
        else:
            dataset.write(name, content)
        return Placed(File(name, self.source.size, self.source.checksum), self._count(name, content))

    def _count(self, name: str, content: pa.Buffer) -> int:
        if name.endswith(".idx"):
            return megatron.count_documents(content[: megatron.HEADER_BYTES].to_pybytes())
        is_records = name.endswith(".parquet") and "/_" not in name
        return int(pq.read_metadata(content).num_rows) if is_records else 0


@dataclass(frozen=True)
class JsonLines(Copy):
    language: str
    infinite_fields: Sequence[str]

    def made_of(self) -> object:
        return self.source.checksum, self.infinite_fields

    def place(self, work: WorkFolder, dataset: Folder, name: str) -> Placed:
        table = jsonl_output.with_language(work.load_table(self.source), self.language)
        lines = jsonl_output.encode(jsonl_output.with_text_for(table, self.infinite_fields), name)
        return _write(dataset, name, list(lines), len(table))


@dataclass(frozen=True)
class DatatroveIndex(Copy):
    def place(self, work: WorkFolder, dataset: Folder, name: str) -> Placed:
        lengths = megatron.lengths(work.load(self.source).to_pybytes())
        return _write(dataset, name, [datatrove.index(lengths)], len(lengths))


@dataclass(frozen=True)
class Text:
    content: str

    def made_of(self) -> object:
        return self.content

    def place(self, work: WorkFolder, dataset: Folder, name: str) -> Placed:
        return _write(dataset, name, [self.content.encode()], 0)


@dataclass(frozen=True)
class EmptyTable:
    """So that a reader's glob finds the schema."""

    schema: pa.Schema

    def made_of(self) -> object:
        return self.schema.names

    def place(self, work: WorkFolder, dataset: Folder, name: str) -> Placed:
        return _write(dataset, name, [parquet_bytes(self.schema.empty_table())], 0)


Placement = Copy | Text | EmptyTable
Files = dict[str, Placement]


def place(work: WorkFolder, dataset: Folder, files: Files) -> list[Placed]:
    return [placement.place(work, dataset, name) for name, placement in files.items()]
