"""Side files: narrow tables, row for row with a shard."""

from collections.abc import Callable, Iterator

import pyarrow as pa

from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result
from corpusmill.text.arrays import batches


def text_batches(work: Folder, shard: str) -> Iterator[pa.Array]:
    for chunk in work.read_table(shard, ["text"])["text"].chunks:
        yield from batches(chunk)


def write_side_file(work: Folder, key: str, shard: str, measure: Callable[[pa.Array], pa.Table]) -> Result:
    table = pa.concat_tables(map(measure, text_batches(work, shard)))
    work.write_table(f"{key}.parquet", table)
    return {"file": f"{key}.parquet", "documents": len(table)}
