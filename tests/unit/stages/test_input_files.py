import json
import os
import shutil
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpusmill.errors import UserError
from tests.support.data import write_jsonl
from tests.support.waiting import until
from tests.unit.formats.samples import as_arrow, as_parquet


def texts(dataset):
    return [row["text"] for row in dataset.rows("documents")]


def passed_over(mill, dataset):
    return {at.removeprefix(f"{mill.input}/"): why for at, why in dataset.report["passed_over"]["reasons"].items()}


def _relink(new, old):
    old.unlink()
    old.symlink_to(new)


@pytest.mark.parametrize("replace", [shutil.copy2, os.replace, _relink])
def test_a_file_of_the_same_size_and_time_is_read_again(mill, tmp_path, replace):
    old, new = write_jsonl(mill.input / "a.jsonl", ["old"]), write_jsonl(tmp_path / "a.jsonl", ["new"])
    for file in (old, new):
        os.utime(file, (1, 1))
    assert texts(mill.curate()) == ["old"]
    replace(new, old)
    assert texts(mill.curate()) == ["new"]


@pytest.mark.parametrize("pattern", ["", "**/*.jsonl"])
def test_links_give_each_file_once_and_under_its_own_name(mill, pattern):
    for name in ("b", "sub/c"):
        write_jsonl(mill.input / f"{name}.jsonl", [name])
    links = {"again": ".", "loop": ".", "sub/up": "..", "a.jsonl": "b.jsonl", "also": "sub"}
    for name, target in links.items():
        (mill.input / name).symlink_to(target)
    dataset = mill.curate(input=mill.input / pattern)
    assert list(dataset.documents) == ["b.jsonl:1", "sub/c.jsonl:1"]
    assert passed_over(mill, dataset) == dict.fromkeys(links, "same_file")


def test_a_link_is_followed_where_it_is_the_only_way_to_a_file(mill, tmp_path):
    for path in (mill.input / "_versions/2/a.jsonl", tmp_path / "elsewhere/b.jsonl", mill.input / "blobs/0f"):
        write_jsonl(path, [path.stem])
    links = {"current": "_versions/2", "disk": "../elsewhere", "c.jsonl": "blobs/0f", "result": "../out"}
    mill.output.mkdir()
    for name, target in links.items():
        (mill.input / name).symlink_to(target)
    first = mill.curate()
    assert (texts(first), mill.curate().path) == (["0f", "a", "b"], first.path)
    assert texts(mill.curate(input=mill.input / "cur*/*.jsonl")) == ["a"]


def test_a_pipe_is_named_and_never_opened(mill):
    write_jsonl(mill.input / "a.jsonl", ["a"])
    os.mkfifo(mill.input / "b.jsonl")
    assert passed_over(mill, mill.curate()) == {"b.jsonl": "not_a_file"}
    with pytest.raises(UserError, match="is a pipe"):
        mill.curate(input=mill.input / "b.jsonl")


def test_a_glob_takes_a_folder_that_spark_wrote_with_its_partition_values(mill):
    pq.write_table(pa.table({"text": ["a"]}), mill.input / "a.parquet")
    table = pa.table({"text": ["b", "c", "d"], "lang": ["de", "x/y z", None], "zip": ["007"] * 3})
    pq.write_to_dataset(table, mill.input / "b.parquet", ["lang", "zip"])
    (mill.input / "b.parquet" / "_SUCCESS").touch()
    rows = mill.curate(input=mill.input / "*.parquet").rows("documents")
    found = sorted((row["text"], row["lang"], row["zip"]) for row in rows)
    assert found == [("a", None, None), *(tuple(row.values()) for row in table.to_pylist())]
    (row,) = mill.curate(input=next(mill.input.glob("*/lang=de/*/*"))).rows("documents")
    assert (row["lang"], row["zip"]) == ("de", "007")


def test_other_folders_with_an_equals_sign_add_no_field(mill):
    for folder in ("YQ==", "YWI=", "index.php?title=A"):
        write_jsonl(mill.input / folder / "a.jsonl", ["a"])
    assert list(mill.curate().rows("documents")[0]) == ["id", "text", "source_file", "source_position", "language"]


def test_a_backup_that_links_to_a_file_does_not_fail_a_run(mill, tmp_path):
    file = write_jsonl(mill.input / "a.jsonl", ["a"])
    plan, changed = mill.stages(["plan"])["plan"]["plan"], file.stat().st_ctime_ns
    until(lambda: file.chmod(0o644) or file.stat().st_ctime_ns != changed)
    (tmp_path / "backup").hardlink_to(file)
    assert mill.stages(["ingest"], plan=plan)["ingest"]["read"] == 1


def test_sparks_timestamps_keep_their_values_in_any_year(mill):
    def write(name, **columns):
        table = pa.table({"text": ["x"] * 2, **columns})
        pq.write_table(table, mill.input / name, use_deprecated_int96_timestamps=True, store_schema=False)

    far, fine = [datetime(9999, 12, 31), datetime(1, 1, 1)], pa.array([1, None], pa.timestamp("ns"))
    write("a.parquet", at=far, meta=[{"seen": [time], "n": 1} for time in far])
    write("b.parquet", fine=fine)
    table = pq.read_table(mill.curate().path / "documents")
    assert (table["at"][:2].to_pylist(), table["meta"][0].as_py()["seen"]) == (far, far[:1])
    assert table["fine"][2:].combine_chunks() == fine
    write("b.parquet", at=far, fine=fine)
    with pytest.raises(UserError, match=r"b\.parquet holds INT96 timestamps"):
        mill.curate()


def test_a_folders_value_never_hides_a_records_own(mill):
    records = [{"text": "a", "lang": "de", "n": 1}, {"text": "b", "lang": "fr", "n": 1}, {"text": "c", "n": 1}]
    write_jsonl(mill.input / "lang=de/n=1/a.jsonl", records)
    rows = mill.curate().rows("documents")
    assert [(row["lang"], row["partition_lang"], row["n"]) for row in rows] == [
        ("de", None, 1),
        ("fr", "de", 1),
        ("de", None, 1),
    ]
    assert "partition_n" not in rows[0]


NESTED = [{"meta": {"body": f"text {n}", "ids": {"key": f"k{n}"}, "url": "u"}} for n in range(3)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n".join(map(json.dumps, NESTED)).encode()),
        ("a.parquet", as_parquet(pa.Table.from_pylist(NESTED))),
        ("a.arrow", as_arrow(pa.Table.from_pylist(NESTED))),
    ],
)
def test_a_nested_text_is_read_and_leaves_no_copy_behind(mill, name, content):
    (mill.input / name).write_bytes(content)
    rows = mill.curate(columns={"text": "meta.body", "id": "meta.ids.key"}).rows("documents")
    assert [(row["id"], row["text"]) for row in rows] == [(f"k{n}", f"text {n}") for n in range(3)]
    assert ("text 0" in str(rows[0]["meta"]), "'u'" in str(rows[0]["meta"]).replace('"', "'")) == (False, True)
    with pytest.raises(UserError, match=r"no text column 'meta\.bdoy'"):
        mill.curate(columns={"text": "meta.bdoy"})


@pytest.mark.parametrize("output_format", ["parquet", "jsonl.gz"])
def test_an_earlier_output_is_refused_with_the_path_that_works(mill, tmp_path, output_format):
    write_jsonl(mill.input / "a.jsonl", [{"id": "one", "text": "a"}])
    earlier, output = mill.curate(output_format=output_format).path, mill.output
    mill.output = tmp_path / "second"
    for location in (output, earlier):
        with pytest.raises(UserError, match=f"is the output of a run.* give the input as {earlier}/documents$"):
            mill.curate(input=location)
    with pytest.raises(UserError, match="give its `documents` folder"):
        mill.curate(input=f"{earlier}/*/*.parquet")
    row = mill.curate(input=earlier / "documents").documents["one"]
    assert (row["text"], row["input_language"], row["input_source_file"]) == ("a", "und", "a.jsonl")


def test_many_inputs_share_pieces_and_keep_their_own_counts(mill):
    files = [
        write_jsonl(mill.input / f"{n}" / "a.jsonl", [f"text {n}", "copy", " ".join("a" * (n + 1))]) for n in range(150)
    ]
    files.reverse()
    dataset = mill.curate(input=files, dedup={"fuzzy": False}, tokenize=True)
    assert mill.count("ingest") == 1
    assert texts(dataset)[:2] == ["text 149", "copy"]
    inputs = dataset.report["inputs"]
    assert [(row["input"], row["read"], row["kept"]) for row in inputs] == [
        (str(file), 3, 2 + (file == files[0])) for file in files
    ]
    assert [row["tokens"] for row in inputs[1:]] == [n + 5 for n in reversed(range(149))]
