"""The table of dropped documents, which several stages write. It holds no text."""

from typing import Any

import pyarrow as pa

from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result

DROPPED = pa.schema(
    {
        **dict.fromkeys(["id", "stage", "reason", "duplicate_of", "language", "source_file"], pa.string()),
        "source_position": pa.int64(),
        "duplicate_in": pa.string(),
    }
)


def write_dropped(work: Folder, key: str, documents: pa.Table, **columns: Any) -> Result:
    """`columns` are values or arrays for the columns that `documents` lacks."""
    if not len(documents):
        return {"removed": []}
    columns = {"duplicate_of": None, "duplicate_in": None, **columns}
    given = [columns[name] if name in columns else documents[name] for name in DROPPED.names]
    table = pa.table([[value] * len(documents) if isinstance(value, str | None) else value for value in given], DROPPED)
    work.write_table(f"{key}.dropped.parquet", table)
    counts = table.group_by(["stage", "reason"], use_threads=False).aggregate([([], "count_all")])
    has_copies = "duplicate_count" in documents.column_names
    return {
        "dropped_file": f"{key}.dropped.parquet",
        "removed": counts.rename_columns({"count_all": "documents"}).to_pylist(),
        "duplicates_of_earlier": len(table) - table["duplicate_in"].null_count,
        "duplicates_of_dropped": int(documents["duplicate_count"].to_numpy().sum()) if has_copies else 0,
    }
