"""The files that a container reads and writes."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import json as arrow_json

from corpusmill.extensions.columns import checked
from corpusmill.formats import jsonl_output


def write_input(documents: pa.Table, file: Path) -> None:
    if file.suffix == ".parquet":
        pq.write_table(documents, file)
    else:
        file.write_bytes(b"".join(jsonl_output.encode(documents, file.name)))


def _read(file: Path, labels: list[str]) -> pa.Table:
    if file.suffix == ".parquet":
        return pq.ParquetFile(file).read()
    # Or Arrow would take ids that look like dates for dates.
    texts = arrow_json.ParseOptions(pa.schema(dict.fromkeys(["id", *labels], pa.string())))
    return arrow_json.read_json(file, arrow_json.ReadOptions(block_size=min(file.stat().st_size + 1, 1 << 30)), texts)


def read_output(file: Path, ids: pa.ChunkedArray, signals: list[str], labels: list[str]) -> pa.Table:
    """A ValueError says what is wrong with it, and quotes no value."""
    if not file.is_file():
        raise ValueError(f"it wrote no {file.name} into its output folder")
    try:
        table = _read(file, labels)
    except PermissionError:
        raise ValueError(f"its {file.name} has to be readable by other users") from None
    except (pa.ArrowException, OSError):
        raise ValueError(f"its {file.name} is empty or malformed, or a column's type is wrong or changes") from None
    table = checked(table, len(ids), signals, ["id", *labels])
    if (row := pc.index(pc.equal(table["id"], ids).fill_null(False), False).as_py()) >= 0:
        raise ValueError(f"row {row + 1:,} of its {file.name} lacks the id that this row has in the input")
    return table.drop_columns("id")
