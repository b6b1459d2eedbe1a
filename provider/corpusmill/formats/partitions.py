"""The values that Spark, Hive and Arrow keep in the names of folders, as in `lang=de/part-0.parquet`."""

from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats.fields import convert
from corpusmill.formats.records import FIELD

_NULL = "__HIVE_DEFAULT_PARTITION__"


def with_partition_values(table: pa.Table, partition: str) -> pa.Table:
    """They stay text, as in CSV. Where a record's own field says otherwise, the folder's is `partition_NAME`."""
    for step in filter(None, partition.split("/")):
        name, _, value = map(unquote, step.partition("="))
        values = pa.repeat(pa.scalar(None if value == _NULL else value, pa.string()), len(table))
        while FIELD + name in table.column_names and values.null_count < len(values):
            own = table[FIELD + name]
            if own.type in (pa.string(), pa.null()):
                own = pc.coalesce(own.cast(pa.string()), values)
                table = table.set_column(table.column_names.index(FIELD + name), FIELD + name, own)
            is_same = pc.equal(convert(own, pa.string()), values).fill_null(False)
            name, values = f"partition_{name}", pc.if_else(is_same, None, values)
        if FIELD + name not in table.column_names and (values.null_count < len(values) or value == _NULL):
            table = table.append_column(FIELD + name, values)
    return table
