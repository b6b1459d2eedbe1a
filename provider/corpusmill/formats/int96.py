"""Spark's default timestamps. Arrow reads them as nanoseconds, which wrap round outside 1677 to 2262."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.errors import UserError

_MOST_MICROSECONDS = 2**63 // 1000


def _times(column: pa.Array) -> Iterator[np.ndarray]:
    if pa.types.is_timestamp(column.type):
        yield column.view(pa.int64()).fill_null(0).to_numpy()
    elif pa.types.is_struct(column.type):
        yield from (times for child in column.flatten() for times in _times(child))
    elif pa.types.is_nested(column.type):
        yield from _times(column.values)


def columns_in(parquet: pq.ParquetFile) -> list[str]:
    return [column.path for column in parquet.schema if column.physical_type == "INT96"]


def need_microseconds(usual: pq.ParquetFile, coarse: pq.ParquetFile, group: int, name: str) -> bool:
    """Whether a row group has a time that only `coarse`, the same file opened in microseconds, can hold."""

    def read(parquet: pq.ParquetFile) -> np.ndarray:
        table = parquet.read_row_group(group, columns_in(parquet), use_threads=False)
        found = (times for column in table.columns for chunk in column.chunks for times in _times(chunk))
        return np.concatenate([np.empty(0, np.int64), *found])

    is_far = np.abs(read(coarse)) >= _MOST_MICROSECONDS
    if is_far.any() and (read(usual)[~is_far] % 1000).any():
        raise UserError(
            f"{name} holds INT96 timestamps with nanoseconds, and others before 1677 or after 2262. No type "
            "holds both. Write them in microseconds, or as text."
        )
    return bool(is_far.any())
