"""Named documents that a run dropped. A data set lacks their URLs and hashes, so the input is read again."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from corpusmill.engine.forgetting.finding import documents_with, texts_of
from corpusmill.engine.forgetting.published import Published, rows_with
from corpusmill.errors import CorpusmillError
from corpusmill.formats.records import Extent, Survey
from corpusmill.formats.webdataset import is_tar
from corpusmill.recipe.added_signals import SUBSTRING_DUPLICATE
from corpusmill.recipe.models import Recipe
from corpusmill.report.excerpts import READ_CHARACTERS
from corpusmill.stages.shared.field_values import urls_of
from corpusmill.stages.shared.forgotten import Takedowns
from corpusmill.stages.shared.input_files import list_files
from corpusmill.stages.shared.inputs import opened, survey, with_extractor
from corpusmill.stages.shared.media_values import items_of
from corpusmill.stages.shared.signatures import sign
from corpusmill.store.files import ListedFile
from corpusmill.text.turns import TURNS


@dataclass
class Unpublished:
    texts: list[Takedowns] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    """Theirs, and those of the documents that they are duplicates of."""
    matched: set[str] = field(default_factory=set)
    """The ids and URLs that were found."""
    beginnings: list[str] = field(default_factory=list)
    failure: str | None = None
    """Why the input could not be read."""


def _hashed(records: pa.Table) -> pa.Table:
    texts, turns = records["text"].combine_chunks(), records[TURNS] if TURNS in records.column_names else None
    digests = pa.array([xxhash.xxh3_128_digest(text.encode()) for text in texts.to_pylist()], pa.binary(16))
    return sign(texts, turns, True).append_column("digest", digests)


def _records(recipe: Recipe, file: ListedFile) -> Iterator[pa.Table]:
    if isinstance(found := survey(file, recipe.columns, recipe.media_fields), Survey):
        with opened(file) as (reader, stream):
            for records in reader.read(stream, file.name, with_extractor(file, found, recipe.html).layout, Extent()):
                yield from [records.table] if records.table else ()


def _search_input(dataset: Published, names: Takedowns, places: dict[str, dict[int, str]], found: Unpublished) -> None:
    """`places` has the id of each dropped document that may be a named one, by its file and position."""
    taken: set[str] = set()
    for recipe in dataset.recipe.by_source().values():
        files = (file for own in list_files(recipe, taken).inputs for file in own if file.name in places)
        for file, table in ((one, records) for one in files for records in _records(recipe, one)):
            then = pa.array([places[file.name].get(at) for at in table["position"].to_pylist()], pa.string())
            # In a file that was edited since, a line's number may have passed to another document.
            is_as_it_was = file.modified <= dataset.run_ended
            if table["id"].null_count and not is_as_it_was:
                found.failure = found.failure or (
                    None if names.has_urls else f"{file.location} may have changed since the run"
                )
            ids = pc.coalesce(table["id"], then if is_as_it_was else pa.nulls(len(table), pa.string()), "")
            table = table.set_column(0, "id", ids)
            ids, urls = table["id"].to_pylist(), urls_of(table, recipe.block.field if recipe.block else None)
            named = np.flatnonzero(names.names(ids, urls))
            media = items_of(table.take(named), *recipe.media_fields, is_webdataset=is_tar(file.name))
            # A caption says nothing of copies. Those of a picture are found through the survivor that it names.
            captions = {row for row, items in zip(named.tolist(), media, strict=True) if items}
            rows = [row for row in named.tolist() if row in captions or table["text"][row].as_py().strip()]
            if texts := [row for row in rows if row not in captions]:
                found.texts.append(Takedowns.of_texts(_hashed(table.take(texts))))
            if rows:
                found.beginnings += [table["text"][row].as_py()[: 2 * READ_CHARACTERS] for row in rows]
                found.ids |= {ids[row] for row in rows} - {""}
                found.matched |= {one for row in rows for one in (ids[row], urls[row]) if one}


def dropped_documents(dataset: Published, names: Takedowns) -> Unpublished:
    found, places, twins = Unpublished(), dict[str, dict[int, str]](), set[str]()
    files = dataset.parquet_files("dropped")
    for name in files:
        table = dataset.folder.read_table(name, ["id", "source_file", "source_position"])
        is_named = names.names(table["id"].to_pylist(), [None] * len(table))
        found.ids |= set(table["id"].filter(is_named).to_pylist())
        for row in table.filter(is_named | names.has_urls).to_pylist():
            places.setdefault(row["source_file"], {})[row["source_position"]] = row["id"]
    found.matched |= found.ids
    try:
        if places:
            _search_input(dataset, names, places, found)
    except (CorpusmillError, OSError) as error:
        found.failure = str(error)
    for name in files if found.ids else ():
        table = dataset.folder.read_table(name, ["id", "duplicate_of", "reason"])
        # The holder of a passage only quotes the document.
        table = table.filter(pc.field("reason") != SUBSTRING_DUPLICATE)
        twins |= set(table["duplicate_of"].take(rows_with(table["id"], found.ids)).drop_null().to_pylist())
    # A duplicate names its survivor by an id. If several have that id, the texts from the input tell which it is.
    survivors = documents_with(dataset, twins)
    holders = Counter(one.about["id"] for one in survivors)
    found.texts.append(texts_of(dataset, [one for one in survivors if found.failure or holders[one.about["id"]] == 1]))
    found.ids |= twins
    return found
