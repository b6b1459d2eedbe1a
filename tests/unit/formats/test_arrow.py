import pyarrow as pa
import pyarrow.compute as pc
import pytest

from corpusmill.errors import UserError
from corpusmill.formats import jsonl_output
from tests.unit.formats.samples import Read, as_arrow

TEXTS = [f"text {n}" for n in range(40)]


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("kind", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())], ids=str)
def test_how_a_writer_holds_strings_changes_nothing(new, kind):
    column = pa.array(TEXTS, kind)
    table = pa.table({"id": range(40), "text": column, "copy": column})
    read = Read("a.ipc", as_arrow(table, new, compression="zstd"), parts=4)
    assert read.rows == [{"id": str(n), "text": text, "position": n + 1, "copy": text} for n, text in enumerate(TEXTS)]


def test_types_that_parquet_lacks_are_published(mill):
    fields = {
        "either": pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", "b"])]),
        "runs": pc.run_end_encode(pa.array([7, 7])),
        "nothing": pa.array([{}, {}]),
        "view": pa.array([[1], [2]], pa.list_view(pa.int64())),
        "pair": pa.array([None, [1, 2]], pa.list_(pa.int64(), 2)),
        "labels": pa.array([["x"], ["y"]], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
    }
    (mill.input / "a.arrow").write_bytes(as_arrow(pa.table({"text": ["a", "b"], **fields})))
    row = mill.curate().rows("documents")[1]
    assert [row[name] for name in fields] == ["b", 7, "{}", [2], [1, 2], ["y"]]


def test_offsets_that_point_outside_the_data_are_not_followed():
    offsets = pa.array([0, 3, 6], pa.int32()).buffers()[1].to_pybytes()
    content = as_arrow(pa.table({"text": ["abc", "def"]})).replace(offsets, offsets.replace(b"\3\0\0\0", b"\0\0\0\x7f"))
    assert Read("a.arrow", content).errors == [(1, "corrupt_file")]


def test_a_buffer_that_claims_an_absurd_size_is_damage():
    content = as_arrow(pa.table({"text": ["x" * 1234]}), compression="zstd")
    content = content.replace((1234).to_bytes(8, "little") + b"\x28", (1 << 60).to_bytes(8, "little") + b"\x28")
    assert Read("a.arrow", content, parts=2).errors == [(1, "corrupt_file")]


def test_what_is_not_arrow_is_named():
    assert Read("a.arrow", b"version https://git-lfs.github.com/spec/v1\n", parts=2).errors == [(1, "corrupt_file")]
    with pytest.raises(UserError, match="version 1 of Feather"):
        Read("a.feather", b"FEA1\0\0\0\0FEA1")


def test_a_time_that_python_cannot_hold_is_written_as_json():
    table = pa.table({"seen": pa.array([0, 253_402_300_800], pa.timestamp("s"))})
    lines = b"".join(jsonl_output.encode(table, "a.jsonl")).splitlines()
    assert lines == [b'{"seen":"1970-01-01 00:00:00"}', b'{"seen":"10000-01-01 00:00:00"}']
