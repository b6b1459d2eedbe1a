"""The table of dropped documents, which several stages write. It holds no text."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.recipe.added_signals import CONTAMINATION_LABELS, SOURCE_NAME
from corpusmill.stages.shared.entries import Drops
from corpusmill.store.work import WorkFolder

DROPPED = pa.schema(
    {
        **dict.fromkeys(["id", "stage", "reason", "duplicate_of", "language", "source_file"], pa.string()),
        "source_position": pa.int64(),
        **dict.fromkeys(["duplicate_in", *CONTAMINATION_LABELS], pa.string()),
    }
)
_OPTIONAL = ("duplicate_of", "duplicate_in", *CONTAMINATION_LABELS)


def with_source_name(table: pa.Table, source_name: str) -> pa.Table:
    """Only a recipe with `sources` has the column."""
    return table.append_column(SOURCE_NAME, pa.repeat(source_name, len(table))) if source_name else table


def spread(count: int) -> list[int]:
    """Which of so many documents serve as examples."""
    return sorted({0, count // 2, count - 1}) if count else []


def _samples(documents: pa.Table, table: pa.Table, reason: str) -> list[list[Any]]:
    """Each has a document's number, its twin's number and id, and its language. `ingest` has no numbers yet."""
    if "document" not in documents.column_names:
        return []
    rows = pc.indices_nonzero(pc.equal(table["reason"], reason))
    twins = documents["twin"] if "twin" in documents.column_names else pa.nulls(len(table))
    columns = documents["document"], twins, table["duplicate_of"], table["language"]
    return [[column[rows[index].as_py()].as_py() for column in columns] for index in spread(len(rows))]


def write_dropped(work: WorkFolder, key: str, documents: pa.Table, source_name: str, **columns: Any) -> Drops:
    """`columns` are values or arrays for the columns that `documents` lacks."""
    if not len(documents):
        return Drops()
    unknown = [name for name in _OPTIONAL if name not in documents.column_names]
    columns = dict.fromkeys(unknown) | columns
    given = [columns[name] if name in columns else documents[name] for name in DROPPED.names]
    table = pa.table([[value] * len(documents) if isinstance(value, str | None) else value for value in given], DROPPED)
    table = with_source_name(table, source_name)
    counts = table.group_by(["stage", "reason"], use_threads=False).aggregate([([], "count_all")])
    removed = counts.rename_columns({"count_all": "documents"}).to_pylist()
    has_copies = "duplicate_count" in documents.column_names
    return Drops(
        file=work.store_table(f"{key}.dropped.parquet", table),
        removed=[row | {"samples": _samples(documents, table, row["reason"])} for row in removed],
        duplicates_of_earlier=len(table) - table["duplicate_in"].null_count,
        duplicates_of_dropped=int(documents["duplicate_count"].to_numpy().sum()) if has_copies else 0,
        source_name=source_name,
    )
