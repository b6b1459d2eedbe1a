"""Reads the documents, the index and the tokens of a published data set, in any of their formats."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import UserError
from corpusmill.formats import jsonl_output, megatron
from corpusmill.formats.index import MANIFEST
from corpusmill.formats.records import FIELD
from corpusmill.recipe.loading import parse_recipe
from corpusmill.recipe.models import Recipe
from corpusmill.report.files import REPORT
from corpusmill.stages.shared.field_values import URL_FIELDS, urls_of
from corpusmill.stages.shared.groups import Numbers
from corpusmill.store.files import stat
from corpusmill.store.folder import Folder


class Published:
    def __init__(self, output: Folder, name: str) -> None:
        self.name, self.folder = name, Folder(f"{output.location}/{name}")
        if (report := self.folder.read_json(REPORT, "documents", "recipe")) is None:
            raise UserError(f"{self.folder.location} has no {REPORT}")
        self.report = report
        self.recipe: Recipe = parse_recipe(report["recipe"])

    def parquet_files(self, folder: str) -> list[str]:
        return [name for name in self.folder.names(folder) if name.endswith(".parquet")]

    @cached_property
    def index(self) -> dict[str, Any]:
        return self.folder.read_json(MANIFEST, "settings", "files") or {"files": {}, "settings": {}}

    @property
    def folds(self) -> bool:
        return bool(self.index["settings"].get("shingles_version") != 1)

    @cached_property
    def run_ended(self) -> int:
        """In nanoseconds. A set that a takedown wrote is younger than its run."""
        file = stat(f"{self.folder.location}/{REPORT}")
        return int(self.report.get("forgotten", {}).get("run_ended") or (file.modified if file else 0))

    @cached_property
    def dtype(self) -> str:
        return "<u2" if self.report["tokenizer"]["dtype"] == "uint16" else "<i4"

    def lines(self, name: str) -> list[bytes]:
        """Of a file of documents in JSON Lines."""
        with pa.input_stream(
            self.folder.open(name), compression=jsonl_output.CODECS.get(name.rpartition(".")[2])
        ) as file:
            return list(file.read().splitlines(keepends=True))

    def documents(self, name: str, columns: Sequence[str]) -> pa.Table:
        """Those of the columns that it has. From JSON Lines, a value that is neither text nor a number is JSON."""
        if name.endswith(".parquet"):
            return self.folder.read_table(name, columns)
        rows = list(map(json.loads, self.lines(name)))
        values = {column: [row[column] for row in rows] for column in columns if column in rows[0]}
        return pa.table(
            {
                column: [json.dumps(one) if isinstance(one, dict | list) else one for one in own]
                for column, own in values.items()
            }
        )

    def ids_and_urls(self, name: str) -> Iterator[tuple[list[str], list[str | None]]]:
        """Once for each field that may hold the URL."""
        named = {own.block.field for own in self.recipe.by_source().values() if own.block}
        for field in named | {None}:
            paths = [field] if field else URL_FIELDS
            table = self.documents(name, list({"id", *paths, *(path.partition(".")[0] for path in paths)}))
            table = table.rename_columns([one if one == "id" else FIELD + one for one in table.column_names])
            yield table["id"].to_pylist(), urls_of(table, field)

    def sequence_lengths(self, stem: str) -> Numbers:
        assert self.recipe.tokenize
        if self.recipe.tokenize.format == "megatron":
            return megatron.lengths(self.folder.read(f"{stem}.idx")).astype(np.int64)
        return np.diff(np.frombuffer(self.folder.read(f"{stem}.ds.index"), "<u8").astype(np.int64), prepend=0)

    def token_ids(self, stem: str) -> Numbers:
        assert self.recipe.tokenize
        suffix = "bin" if self.recipe.tokenize.format == "megatron" else "ds"
        return np.frombuffer(self.folder.read(f"{stem}.{suffix}"), self.dtype)


def rows_with(column: pa.ChunkedArray, values: set[str]) -> Numbers:
    return np.flatnonzero(np.asarray(pc.is_in(column.cast(pa.string()), pa.array(values, pa.string()))))


def tokens_stem(documents_file: str) -> str:
    folder, _, name = documents_file.removeprefix("documents/language=").partition("/")
    return f"tokens/{folder}/{name.partition('.')[0]}"
