"""A column of embeddings takes memory for the rows that have one, a batch at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpusmill.formats import columns, jsonl_output, mixed, padding
from corpusmill.formats.records import Layout
from corpusmill.stages.plan import run as plan
from corpusmill.store.work import WorkFolder
from tests.support.data import write_jsonl

WIDTH = 1024
VECTORS = pa.FixedSizeListArray.from_arrays(np.arange(2 * WIDTH, dtype=np.float32), WIDTH)
SHAPES = {
    "list": VECTORS,
    "in an object": pa.StructArray.from_arrays([VECTORS], ["vector"]),
    "tensor": pa.fixed_shape_tensor(pa.float32(), [WIDTH]).wrap_array(VECTORS),
}


@pytest.fixture
def table_sizes(monkeypatch):
    """Of every table that a stage writes."""
    sizes, write = [], WorkFolder.store_table
    monkeypatch.setattr(
        WorkFolder, "store_table", lambda *given, **options: sizes.append(given[2].nbytes) or write(*given, **options)
    )
    return sizes


@pytest.mark.parametrize("is_packed", [False, True], ids=["in two shards", "in one shard"])
@pytest.mark.parametrize("shape", SHAPES)
def test_rows_without_one_take_no_room_for_it(mill, monkeypatch, table_sizes, shape, is_packed):
    if is_packed:
        monkeypatch.setattr(plan, "pack", lambda names, sizes, target: [range(len(names))])
    pq.write_table(pa.table({"text": ["a", "b"], "embedding": SHAPES[shape]}), mill.input / "a.parquet")
    write_jsonl(mill.input / "b.jsonl", ["c"] * (padding.MAX_PADDING_BYTES // (4 * WIDTH) + 1))
    published = pq.read_table(mill.curate().path / "documents")["embedding"]
    assert published[:3].to_pylist() == [*SHAPES[shape].to_pylist(), None]
    assert max(table_sizes) < padding.MAX_PADDING_BYTES / 4


def test_a_few_rows_without_one_leave_the_type_as_it_is(mill):
    pq.write_table(pa.table({"text": ["a", "b"], "embedding": VECTORS}), mill.input / "a.parquet")
    write_jsonl(mill.input / "b.jsonl", ["c"])
    assert pq.read_table(mill.curate().path / "documents")["embedding"].type == VECTORS.type


def test_a_writers_batch_is_cut_by_what_each_row_holds(monkeypatch):
    monkeypatch.setattr(columns, "BATCH_BYTES", 40_000)
    vectors = pa.array([[0.0] * WIDTH] * 100 + [None] * 10_000, pa.list_(pa.float32()))
    batch = pa.record_batch({"text": ["a"] * len(vectors), "embedding": vectors})
    parts = [records.table["field.embedding"] for records in columns.records_of(batch, Layout("text", None), 1)]
    assert max(len(part) - part.null_count for part in parts) == 10


@pytest.mark.parametrize("module", [jsonl_output, mixed])
def test_python_is_given_only_a_part_of_a_shard_to_spell(monkeypatch, module):
    rows = []
    monkeypatch.setattr(module, "json_values", lambda array, style: rows.append(len(array)) or [b"1"] * len(array))
    table = pa.table({"embedding": pa.FixedSizeListArray.from_arrays(np.zeros(1000 * WIDTH, np.float32), WIDTH)})
    if module is mixed:
        mixed.mixed_from_arrow(table["embedding"])
    else:
        jsonl_output.encode(table, "a.jsonl")
    assert (sum(rows), max(rows) <= 256) == (1000, True)
