"""Rows share a key only if they are equal, or one document would be given another's signals."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.runtime.row_keys import row_keys


def nullable(values):
    return st.none() | values


def lists(values):
    return nullable(st.lists(values, max_size=3))


# Few and short values, so that rows are often equal, or differ only in where a border falls.
TEXT, NUMBER = nullable(st.text("01", max_size=2)), nullable(st.integers(0, 1))
COLUMNS = {
    pa.string(): TEXT,
    pa.int8(): NUMBER,
    pa.bool_(): nullable(st.booleans()),
    pa.float64(): st.sampled_from([None, 0.0, -0.0, 0.5]),
    pa.date32(): st.sampled_from([None, date(1970, 1, 1), date(2026, 1, 1)]),
    pa.decimal128(5, 2): st.sampled_from([None, Decimal("0.00"), Decimal("1.10")]),
    pa.dictionary(pa.int32(), pa.string()): TEXT,
    pa.list_(pa.string()): lists(TEXT),
    pa.list_(pa.list_(pa.int8())): lists(lists(NUMBER)),
    pa.list_(pa.int8(), 2): nullable(st.lists(NUMBER, min_size=2, max_size=2)),
    pa.struct({"a": pa.string(), "b": pa.int8()}): nullable(st.fixed_dictionaries({"a": TEXT, "b": NUMBER})),
    pa.map_(pa.string(), pa.int8()): lists(st.tuples(st.text("01", max_size=1), NUMBER)),
}


@pytest.mark.parametrize("kind", COLUMNS, ids=str)
@given(data=st.data())
def test_keys_are_equal_exactly_where_rows_are(kind, data):
    rows = data.draw(st.lists(st.tuples(COLUMNS[kind], TEXT), min_size=2, max_size=8))
    values, texts = zip(*rows, strict=True)
    table = pa.table({"value": pa.array(values, kind), "text": pa.array(texts, pa.string())})
    keys, described = row_keys(table).to_pylist(), list(map(repr, table.to_pylist()))
    assert list(map(keys.index, keys)) == list(map(described.index, described))
    assert row_keys(table.slice(1)).to_pylist() == keys[1:]


def test_a_columns_name_and_type_count():
    tables = [pa.table({"a": [1]}), pa.table({"b": [1]}), pa.table({"a": pa.array([1], pa.uint64())})]
    assert len({row_keys(table)[0] for table in tables}) == 3
