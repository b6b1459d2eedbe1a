"""The answers that have been paid for, by a hash of the document as it was sent.

Each is written as soon as it arrives, as a file of its own, since an object store cannot append. At the end of a
piece they become one table, which is named by the range of its hashes and by its checksum.
"""

import re
from dataclasses import asdict

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.stages.label.asking import Answer
from corpusmill.store.folder import File, concurrently, parquet_bytes
from corpusmill.store.work import WorkFolder

FOLDER = "llm_answers"
_NAME = re.compile(r".*/([0-9a-f]{32})(?:\.json|-([0-9a-f]{32})\.([0-9a-f]+)\.parquet)")


class AnswerStore:
    def __init__(self, work: WorkFolder, folder: str, keys: set[str]) -> None:
        self._work, self._folder = work, folder
        self.known: dict[str, Answer] = {}
        self._single: list[str] = []
        lowest, highest = min(keys), max(keys)
        for found in filter(None, map(_NAME.fullmatch, work.names(folder))):
            if not found[2] and found[1] in keys:
                self._single.append(found[1])
            elif found[2] and found[1] <= highest and found[2] >= lowest:
                self._read_table(found[0], found[3], keys)
        for key, stored in zip(
            self._single, concurrently(work.intact_record, map(self._name, self._single)), strict=True
        ):
            self.known |= {key: Answer(**stored)} if stored else {}

    def _name(self, key: str) -> str:
        return f"{self._folder}/{key}.json"

    def _read_table(self, name: str, checksum: str, keys: set[str]) -> None:
        if File.of(name, content := self._work.read(name)).checksum == checksum:
            rows = pq.read_table(pa.BufferReader(content)).to_pylist()
            self.known |= {key: Answer(**row) for row in rows if (key := row.pop("key")) in keys}

    def add(self, key: str, answer: Answer) -> None:
        self._work.store_record(self._name(key), answer)
        self.known[key] = answer
        self._single.append(key)

    def compact(self) -> None:
        if keys := sorted(self.known.keys() & self._single):
            content = parquet_bytes(pa.Table.from_pylist([{"key": key, **asdict(self.known[key])} for key in keys]))
            self._work.write(f"{self._folder}/{keys[0]}-{keys[-1]}.{File.of('', content).checksum}.parquet", content)
            concurrently(self._work.delete, map(self._name, keys))
