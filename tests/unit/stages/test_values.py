"""No value changes on its way through."""

import csv
import json
import math
import tempfile
from decimal import Decimal
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from corpusmill.formats import fields
from corpusmill.formats.mixed import as_published, is_mixed
from corpusmill.stages.plan import run as plan
from tests.support.data import write_jsonl
from tests.support.inline import Mill
from tests.support.values import (
    STRINGS,
    is_same,
    meaning,
    parse_json,
    read_cell,
    related_json,
    related_types,
    values_of,
)

ROWS = 2
YEAR_9999 = 253_402_300_799


def array(values, kind):
    """Arrow builds no nested extension type from Python's values."""

    def storage(kind):
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(storage(field.type)) for field in kind])
        if pa.types.is_map(kind):
            return pa.map_(kind.key_type, storage(kind.item_type))
        if pa.types.is_nested(kind):
            item = kind.value_field.with_type(storage(kind.value_type))
            return (
                pa.large_list(item) if pa.types.is_large_list(kind) else pa.list_(item, getattr(kind, "list_size", -1))
            )
        return getattr(kind, "storage_type", kind)

    return pa.array(values, storage(kind)).view(kind)


def write(path, columns):
    """`columns` are Arrow arrays, or lists for JSON Lines and CSV. Returns what each row of the file holds."""
    count = len(next(iter(columns.values())))
    texts = [f"{path.name} {row}" for row in range(count)]
    if path.suffix in (".jsonl", ".csv"):
        rows = [{name: values[row] for name, values in columns.items()} for row in range(count)]
        records = [{"text": text, **row} for text, row in zip(texts, rows, strict=True)]
        if path.suffix == ".jsonl":
            write_jsonl(path, records)
        else:
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([records[0], *(record.values() for record in records)])
        return dict(zip(texts, rows, strict=True))
    table = pa.table({"text": texts, **columns})
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    else:
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table, max_chunksize=1)
    return {text: {name: meaning(column[row]) for name, column in columns.items()} for row, text in enumerate(texts)}


def changed_values(mill, expected, **recipe):
    """Of both output formats."""
    table = pq.read_table(mill.curate(**recipe).path / "documents")
    marked = {field.name for field in table.schema if (field.metadata or {}).get(b"corpusmill.encoding") == b"json"}
    dataset = mill.curate(output_format="jsonl", **recipe)
    features = yaml.safe_load((dataset.path / "README.md").read_text().split("---\n")[1])["dataset_info"]["features"]
    strings = {feature["name"] for feature in features if feature.get("dtype") == "string"}
    lines = [line for file in dataset.path.glob("documents/*/*") for line in file.read_bytes().splitlines()]
    records = {record["text"]: record for record in (parse_json(line, parse_constant=pytest.fail) for line in lines)}
    assert set(records) == set(table["text"].to_pylist()) == set(expected)
    changed = []
    for name in {name for row in expected.values() for name in row}:
        kind = table[name].type
        is_infinite = name in strings and ("float" in str(kind) or "double" in str(kind))
        for text, scalar in zip(table["text"].to_pylist(), table[name], strict=True):
            value, stored, line = expected[text].get(name), meaning(scalar), records[text][name]
            if not is_same(value, read_cell(stored) if name in marked else stored, is_text=name in marked):
                changed.append(("parquet", name, kind, value, stored))
            is_cell = name in marked or is_infinite
            if not is_same(value, read_cell(line) if is_cell else line, is_text=True, in_lines=not is_cell):
                changed.append(("jsonl", name, kind, value, line))
    return changed


def fits_parquet(column):
    try:
        pq.write_table(pa.table({"": column}), sink := pa.BufferOutputStream())
        return list(map(repr, map(meaning, pq.read_table(sink.getvalue())[0]))) == list(map(repr, map(meaning, column)))
    except (pa.ArrowException, OSError):
        return False


@st.composite
def arrow_columns(draw, count):
    return [array([draw(values_of(kind)) for _ in range(ROWS)], kind) for kind in draw(related_types(count))]


@st.composite
def files(draw):
    """Each field is in some of the files only. A run costs far more than a field, so there are many."""
    found = {name: {} for name in ("a.arrow", "b.parquet", "c.arrow", "d.jsonl", "e.jsonl", "f.csv")}
    for name in (f"f{number}" for number in range(12)):
        sources = draw(st.sampled_from(["abc", "abc", "ab", "de", "de", "abde", "cdf"]))
        columns, values = iter(draw(arrow_columns(3))), draw(related_json(2 * ROWS))
        for file in (file for file in found if file[0] in sources):
            if file.endswith(".jsonl"):
                found[file][name], values = values[:ROWS], values[ROWS:]
            elif file.endswith(".csv"):
                found[file][name] = [draw(STRINGS) for _ in range(ROWS)]
            elif fits_parquet(column := next(columns)) or file.endswith(".arrow"):
                found[file][name] = column
    return {file: columns for file, columns in found.items() if columns}


# Shrinking a failure would take thousands of runs, and the failure names its field.
@settings(max_examples=12, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(files(), st.booleans(), st.booleans())
def test_any_field_keeps_its_value_across_batches_files_and_shards(files, row_by_row, in_pairs):
    def pack(names, sizes, target):
        step = 2 if in_pairs else 1
        return [range(start, min(start + step, len(names))) for start in range(0, len(names), step)]

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(plan, "pack", pack),
        mock.patch("corpusmill.formats.rows.BATCH_BYTES", 1 if row_by_row else 10**6),
    ):
        mill = Mill(Path(folder))
        expected = {
            text: row for name, columns in files.items() for text, row in write(mill.input / name, columns).items()
        }
        assert changed_values(mill, expected) == []


@settings(max_examples=100)
@given(related_json(3), st.integers(1, 2))
def test_json_values_survive_two_conversions(values, cut):
    """Without the stages, so that many more cases fit in a second."""
    first, second, third = (pa.table({"v": fields.column_of(part)}) for part in (values[:cut], values[cut:], ["2"]))
    for table in (shard := fields.concatenate([first, second]), fields.concatenate([shard, third])):
        stored = as_published(table["v"]).to_pylist()
        got = list(map(read_cell, stored)) if is_mixed(table["v"].type) else stored
        assert is_same([*values, "2"][: len(got)], got)


def at(*ticks, unit, zone=None):
    return pa.array(ticks, pa.timestamp(unit, zone))


def listed(column):
    return pa.ListArray.from_arrays([0, len(column)], column)


def decimal(text, precision=5, scale=2):
    return pa.array([Decimal(text)], pa.decimal128(precision, scale))


PAIRS = {
    "signs": (pa.array([2**64 - 1], pa.uint64()), pa.array([-1])),
    "far and fine": (at(YEAR_9999, unit="s"), at(1, unit="ns")),
    "far and finer": (at(2**62, unit="ms"), at(1, unit="us")),
    "zones": (at(-5 * 10**9, unit="s", zone="Europe/Amsterdam"), at(2**45, unit="s", zone="UTC")),
    "beyond Parquet": (at(2**62, unit="s"), at(0, unit="s")),
    "durations": (pa.array([2**62], pa.duration("s")), pa.array([5], pa.duration("ms"))),
    "big and half": (pa.array([2**53 + 1]), pa.array([0.5])),
    "tenths": (decimal("0.10"), pa.array([0.1], pa.float32())),
    "big and cents": (pa.array([2**63 - 1]), decimal("0.10")),
    "too many digits": (decimal("9" * 38, 38, 0), decimal("0.10")),
    "truth": (pa.array([True]), pa.array([1])),
    "bytes": (pa.array([b"\xff"]), pa.array(["word"])),
    "numeral": (pa.array(["2"]), pa.array([2])),
    "infinity": (pa.array([-math.inf]), pa.array([math.nan])),
}


@pytest.mark.parametrize("wrap", [lambda column: column, listed], ids=["alone", "in a list"])
def test_types_that_have_lost_values_before(mill, wrap):
    expected = {}
    for side, file in enumerate(("a.arrow", "b.arrow")):
        expected |= write(mill.input / file, {name: wrap(pair[side]) for name, pair in PAIRS.items()})
    assert changed_values(mill, expected) == []


def test_a_common_type_is_used_wherever_it_is_exact(mill):
    pairs = {
        "small": (pa.array([1]), pa.array([0.5]), pa.float64()),
        "widths": (pa.array([0.1], pa.float32()), pa.array([0.1]), pa.float64()),
        "halves": (decimal("0.50"), pa.array([0.1]), pa.float64()),
        "signs": (listed(pa.array([1], pa.uint64())), listed(pa.array([-1])), pa.list_(pa.int64())),
        "units": (at(YEAR_9999, unit="s"), at(1, unit="us"), pa.timestamp("us")),
    }
    for side, file in enumerate(("a.arrow", "b.arrow")):
        write(mill.input / file, {name: pair[side] for name, pair in pairs.items()})
    schema = pq.read_table(mill.curate().path / "documents").schema
    assert {name: schema.field(name).type for name in pairs} == {name: pair[2] for name, pair in pairs.items()}


def test_json_text_quotes_only_the_strings_that_look_like_json(mill):
    write(mill.input / "a.jsonl", {"v": ["word", "2", 2, True, {"k": "é"}], "empty": [{}] * 5, "late": [{}] * 5})
    write(mill.input / "b.jsonl", {"v": ["[1]"], "late": [{"k": 1}]})
    table = pq.read_table(mill.curate().path / "documents")
    assert table["v"].to_pylist() == ["word", '"2"', "2", "true", '{"k": "é"}', '"[1]"']
    assert (table["empty"][0].as_py(), table["late"].to_pylist()[4:]) == ("{}", [{"k": None}, {"k": 1}])


def test_arrows_rarer_types_are_spelt_out(mill):
    stamps = at(1, 2**63 - 1, unit="ns")
    columns = {
        "dense": pa.UnionArray.from_dense(
            pa.array([1, 0], pa.int8()), pa.array([0, 1], pa.int32()), [stamps, pa.array(["2"])]
        ),
        "runs": pa.StructArray.from_arrays([pc.run_end_encode(pa.array([7, 8]))], ["r"]),
        "flag": pa.bool8().wrap_array(pa.array([0, 5], pa.int8())),
        "tensor": pa.fixed_shape_tensor(pa.int8(), [1, 2]).wrap_array(
            pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2))
        ),
        "twice": pa.StructArray.from_arrays([pa.array([1, 2]), pa.array([3, 4])], ["k", "k"]),
        "nothing": pa.array([None, []], pa.list_(pa.int8(), 0)),
    }
    with pa.ipc.new_file(mill.input / "a.arrow", (table := pa.table({"text": ["a", "b"], **columns})).schema) as writer:
        writer.write_table(table)
    [file] = mill.curate(output_format="jsonl").path.glob("documents/*/*")
    line = file.read_text().splitlines()[1]
    assert [json.loads(line)[name] for name in ("dense", "runs", "flag", "tensor", "nothing")] == [
        *("2262-04-11 23:47:16.854775807", '{"r": 8}', True, [3, 4], "[]"),
    ]
    assert '{"k":2,"k":4}' in line.replace("\\", "").replace(" ", "")


def test_block_lists_find_a_url_beside_a_time_that_python_cannot_hold(mill):
    urls = pa.array(["https://ads.example/a", "https://example.org/b"])
    write(mill.input / "a.arrow", {"meta": pa.StructArray.from_arrays([urls, at(2**45, 0, unit="s")], ["url", "at"])})
    assert list(mill.curate(block={"sites": ["ads.example"], "field": "meta.url"}).documents) == ["a.arrow:2"]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pa.array([2**64 - 1], pa.uint64()), [str(2**64 - 1)]),
        (pa.array([7.0, 0.1]), ["7", "0.1"]),
        (pa.array([b"word", b"\xff\0", None]), ["word", "ff00", "a.arrow:3"]),
        (decimal("1.10"), ["1.10"]),
        (at(2**45, unit="s", zone="UTC"), ["1116918-05-14 19:20:32Z"]),
        (listed(at(1, unit="ns")), ['["1970-01-01 00:00:00.000000001"]']),
        ([2**70, 0.1, "2", [1]], [str(2**70), "0.1", "2", "[1]"]),
    ],
    ids=range(7),
)
def test_an_id_of_any_type_keeps_its_value(mill, ids, expected):
    write(mill.input / ("a.jsonl" if isinstance(ids, list) else "a.arrow"), {"id": ids})
    assert list(mill.curate().documents) == expected
