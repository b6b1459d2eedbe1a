"""The benchmark items that `decontaminate` looks for: read by `plan` into one table, and indexed in each worker."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.errors import UserError
from corpusmill.formats.disguises import refuse_container, refuse_pointer
from corpusmill.formats.documents import TEXT_READER
from corpusmill.formats.readers import TABLES, reader_for
from corpusmill.formats.records import Extent, Layout, NoSuchColumnError
from corpusmill.formats.side_files import is_paper
from corpusmill.recipe.models import Recipe
from corpusmill.stages.shared.input_files import reasons_to_pass_over
from corpusmill.stages.shared.inputs import opened
from corpusmill.store import models
from corpusmill.store.files import ListedFile
from corpusmill.store.folder import parquet_bytes
from corpusmill.store.listing import list_input
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.overlap import ItemIndex

_QUESTIONS = ("question", "prompt", "problem", "query", "instruction", "ctx", "goal", "sentence", "input", "text")
_NO_FIELD = "(the question)"
"""Makes a table's reader say which columns there are. A text file has none, and takes any name."""


def _files(location: str) -> list[ListedFile]:
    """A file that is passed over would leave its items in the data set, so only hidden ones and papers are."""
    listed = list_input(location, what="benchmark")
    reasons = reasons_to_pass_over(listed, location)
    files = [file for file in listed if reasons.get(file) not in ("hidden", "side_file") and not is_paper(file.name)]
    unfit = [file for file in files if reader_for(file.name) not in (*TABLES, TEXT_READER)] if files else listed
    if unfit:
        raise UserError(
            f"{unfit[0].location} is no benchmark in JSON Lines, Parquet, Arrow, CSV or text. "
            "Convert it, or name the benchmarks by a glob that leaves it out."
        )
    return files


def _layout(file: ListedFile, field: str) -> Layout:
    with opened(file) as (reader, stream):
        refuse_pointer(stream, file.location)
        refuse_container(stream, file.location)
        return reader.survey(stream, file.location, file.size, field, None).layout


def _layouts(file: ListedFile, fields: tuple[str, ...]) -> dict[str, Layout]:
    """Of the named fields that this benchmark has, or else of its question."""
    try:
        return {"": _layout(file, _NO_FIELD)}
    except NoSuchColumnError as error:
        columns = error.columns
    questions = [column for name in _QUESTIONS for column in columns if column.lower() == name]
    if chosen := [field for field in fields if field in columns] or questions[:1]:
        return {field: _layout(file, field) for field in chosen}
    raise UserError(
        f"The benchmark {file.location} has no field that is named like a question. "
        f"It has {', '.join(column[:40] for column in columns[:40])}. Set decontaminate.fields. "
        "A CSV file needs a header."
    )


def _items(file: ListedFile, layout: Layout) -> Iterator[tuple[str, str]]:
    with opened(file) as (reader, stream):
        for records in reader.read(stream, file.name, layout, Extent()):
            for position, reason in records.errors:
                raise UserError(
                    f"The {layout.text} of the benchmark {file.location} is unreadable "
                    f"at line or row {position}: {reason}"
                )
            for row in records.table.select(["id", "position", "text"]).to_pylist() if records.table else ():
                if reader is TEXT_READER:
                    lines = enumerate(row["text"].split("\n"), 1)
                    yield from ((str(number), line) for number, line in lines if line.strip())
                else:
                    yield row["id"] or str(row["position"]), row["text"]


def _read(file: ListedFile, layouts: Iterable[Layout]) -> list[dict[str, str]]:
    items = [item for layout in layouts for item in _items(file, layout)]
    if not items:
        raise UserError(f"The benchmark {file.location} is empty")
    return [{"benchmark": file.location, "item": item, "text": text} for item, text in items]


def pin_benchmarks(recipe: Recipe, work: WorkFolder) -> dict[str, Any] | None:
    """The table's name in `work`, and for the report each benchmark's number of items and of those too short."""
    if (settings := recipe.decontaminate) is None:
        return None
    from corpusmill.text.overlap import ItemIndex

    rows, listed, unseen = [], [], set(settings.fields)
    for file in {file.location: file for location in settings.benchmarks for file in _files(location)}.values():
        layouts = _layouts(file, settings.fields) if file.size else {}
        own, unseen = _read(file, layouts.values()), unseen - set(layouts)
        is_searched = ItemIndex(pa.array([row["text"] for row in own]), settings.ngram, settings.min_words).is_searched
        searched = {row["item"] for row, is_found in zip(own, is_searched, strict=True) if is_found}
        if not searched:
            raise UserError(f"No item of the benchmark {file.location} has decontaminate.min_words words")
        items = len({row["item"] for row in own})
        listed.append({"benchmark": file.location, "items": items, "too_short": items - len(searched)})
        rows += own
    if unseen:
        raise UserError(f"No benchmark has the field {min(unseen)}, which decontaminate.fields names")
    return {"file": models.keep_content(work, parquet_bytes(pa.Table.from_pylist(rows))), "listed": listed}


@cache
def indexed_items(file: Path, ngram: int, min_words: int) -> tuple[pa.Table, "ItemIndex"]:
    """Each item's benchmark and name, and the index."""
    from corpusmill.text.overlap import ItemIndex

    items = pq.ParquetFile(file).read()
    return items.select(["benchmark", "item"]), ItemIndex(items["text"].combine_chunks(), ngram, min_words)
