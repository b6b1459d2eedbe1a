"""How each file of a data set is made from the work folder. Each counts what it wrote, for the balance."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from corpusmill.formats import datatrove, jsonl_output, megatron
from corpusmill.store.folder import Folder


@dataclass(frozen=True)
class Copy:
    source: str

    def place(self, work: Folder, dataset: Folder, name: str) -> None:
        dataset.copy_from(work, self.source, name)

    def count(self, work: Folder, dataset: Folder, name: str) -> int:
        if name.endswith(".idx"):
            with dataset.open(name) as file:
                return megatron.count_documents(file.read(megatron.HEADER_BYTES))
        return dataset.count_rows(name) if name.endswith(".parquet") else 0


@dataclass(frozen=True)
class JsonLines(Copy):
    language: str
    infinite_fields: Sequence[str]

    def place(self, work: Folder, dataset: Folder, name: str) -> None:
        table = jsonl_output.with_language(work.read_table(self.source), self.language)
        dataset.write(name, *jsonl_output.encode(jsonl_output.with_text_for(table, self.infinite_fields), name))

    def count(self, work: Folder, dataset: Folder, name: str) -> int:
        """Of the source, since counting the lines would mean fetching all the text again."""
        return work.count_rows(self.source)


@dataclass(frozen=True)
class DatatroveIndex(Copy):
    def place(self, work: Folder, dataset: Folder, name: str) -> None:
        dataset.write(name, datatrove.index(megatron.lengths(work.read(self.source))))

    def count(self, work: Folder, dataset: Folder, name: str) -> int:
        with dataset.open(name) as file:
            return int(file.size()) // 8


@dataclass(frozen=True)
class Text(Copy):
    """Its source is the content itself."""

    def place(self, work: Folder, dataset: Folder, name: str) -> None:
        dataset.write(name, self.source.encode())


def place(work: Folder, dataset: Folder, files: Sequence[tuple[str, Copy, bool]]) -> Counter[str]:
    """Takes each file's name, its making, and whether it is there. Returns the records in each folder."""
    counts: Counter[str] = Counter()
    for name, making, is_there in files:
        if not is_there:
            making.place(work, dataset, name)
        counts[name.partition("/")[0]] += making.count(work, dataset, name)
    return counts
