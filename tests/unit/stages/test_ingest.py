import gzip
import json
import os
import uuid
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpusmill.errors import StorageError, UserError
from corpusmill.formats import jsonl, records
from corpusmill.stages.plan import run as plan
from corpusmill.stages.plan.early_checks import check_paths
from tests.support.data import outside_data, prose, write_jsonl
from tests.unit.formats.samples import WRITERS, as_arrow, as_csv, as_parquet, response

RECORDS = [{"id": f"d{n}", "text": f"Text número {n}\u2028", "url": f"u{n}"} for n in range(100)]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS).encode()


def errors(dataset):
    return [(row["position"], row["reason"]) for row in dataset.rows("errors")]


TABLE = pa.Table.from_pylist(RECORDS)
SAME_RECORDS = {
    "a.jsonl": LINES,
    "a [1] %20.JSONL": LINES,
    "windows.jsonl": b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n\r\n").rstrip(),
    "old mac.jsonl": LINES.replace(b"\n", b"\r"),
    "compact.json": json.dumps(RECORDS).encode(),
    "indented.json.gz": gzip.compress(json.dumps(RECORDS, indent=1).replace("\n", "\r\n").encode("utf-8-sig")),
    "objects.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "a.json.gz": gzip.compress(LINES[:999]) + gzip.compress(LINES[999:]),
    "a.jsonl.zst": pa.compress(LINES, "zstd", asbytes=True),
    "a.parquet": as_parquet(TABLE, row_group_size=7),
    "binary.parquet": as_parquet(TABLE.set_column(1, "text", TABLE["text"].cast(pa.binary()))),
    "categories.parquet": as_parquet(pa.table({name: TABLE[name].dictionary_encode() for name in TABLE.column_names})),
    "other_names.parquet": as_parquet(TABLE.rename_columns(["doc_id", "Contents", "url"])),
    "a [1].CSV": as_csv([TABLE.column_names, *(record.values() for record in RECORDS)], delimiter=";"),
    "a.arrow": as_arrow(TABLE, pa.ipc.new_stream),
}


@pytest.mark.parametrize("name", SAME_RECORDS)
def test_every_form_gives_the_same_documents(mill, name):
    (mill.input / name).write_bytes(SAME_RECORDS[name])
    rows = mill.curate(input=mill.input / name).rows("documents")
    assert [{key: row[key] for key in ("id", "text", "url")} for row in rows] == RECORDS


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("c4-sample.00000-of-00001.json.gz", 1000),
        ("cc_en_head-0091.jsonl.gz", 10),
        ("redpajama-wiki.jsonl", 10),
        ("dpk-common-crawl.parquet", 100),
        ("whirlwind.warc.gz", 1),
        ("whirlwind.warc.wet.gz", 1),
        ("sample-0001.warc.gz", 15),
        ("", 1137),
    ],
)
def test_other_tools_layouts_need_no_setting(mill, name, count):
    assert len(mill.curate(input=outside_data(f"corpus-formats/{name}")).rows("documents")) == count


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"text": "caf\xff"}', "invalid_utf8"),
        (rb'{"text": "\ud800"}', "lone_surrogate"),
        (rb'{"text": "fine", "meta": {"k": "\uDC00"}}', "lone_surrogate"),
        (b'{"text": "cut', "invalid_json"),
        (b'"text"', "not_an_object"),
        (b'{"text": null}', "missing_text"),
        (b'{"text": 5}', "text_not_a_string"),
        pytest.param(b'{"text": "x", "m": ' + b"[" * 100_000 + b"}", "too_deep", id="deep"),
        pytest.param(b'{"text": "' + b"x" * (records.MAX_TEXT_BYTES + 1) + b'"}', "too_large", id="large"),
    ],
)
def test_an_unreadable_line_is_an_error_row_and_its_neighbours_go_on(mill, line, reason):
    lines = LINES.splitlines()
    (mill.input / "a.jsonl").write_bytes(b"\n".join([*lines[:4], line, *lines[5:]]))
    dataset = mill.curate(max_error_rate=0.01 if len(line) < 100 else 1)
    assert dataset.rows("errors") == [{"file": "a.jsonl", "position": 5, "reason": reason}]
    assert dataset.report["documents"] == {"read": 100, "kept": 99, "dropped": 0, "errors": 1}


def test_an_endless_line_is_skipped_without_being_held(mill, monkeypatch):
    monkeypatch.setattr(jsonl, "_MAX_LINE_BYTES", 100)
    write_jsonl(mill.input / "a.jsonl", ["one", "x" * 1000, "three"])
    dataset = mill.curate(max_error_rate=1)
    assert (list(dataset.documents), errors(dataset)) == (["a.jsonl:1", "a.jsonl:3"], [(2, "too_large")])


def test_a_gzip_cut_short_gives_all_before_the_cut(mill):
    (mill.input / "a.jsonl.gz").write_bytes(gzip.compress(LINES, compresslevel=0)[:3000])
    whole_lines = LINES[: 3000 - 15].count(b"\n")
    dataset = mill.curate(max_error_rate=0.1)
    assert (len(dataset.documents), errors(dataset)) == (whole_lines, [(whole_lines + 1, "truncated_file")])
    assert dataset.report["damaged"] == {"count": 1, "files": ["a.jsonl.gz"]}


def test_a_corrupt_file_weighs_as_much_as_its_bytes(mill):
    (mill.input / "a.parquet").write_bytes(as_parquet(TABLE))
    (mill.input / "b.parquet").write_bytes(as_parquet(TABLE)[:-1])
    with pytest.raises(UserError, match=r"Corrupt files make up 50.0% of the input.*b.parquet"):
        mill.curate()


def test_damaged_parquet_is_counted(mill):
    data = bytearray(as_parquet(TABLE, row_group_size=10))
    start = pq.read_metadata(pa.BufferReader(bytes(data))).row_group(2).column(1).dictionary_page_offset
    data[start : start + 60] = b"\xff" * 60
    (mill.input / "a.parquet").write_bytes(data)
    (mill.input / "b.parquet").write_bytes(data[:500])
    (mill.input / "c.parquet").write_bytes(as_parquet(pa.table({"text": [b"ok", None, b"\xff"]})))
    dataset = mill.curate(max_error_rate=0.5)
    assert len(dataset.documents) == 91
    lost = [(row, "corrupt_row_group") for row in range(21, 31)]
    assert errors(dataset) == [*lost, (1, "corrupt_file"), (2, "missing_text"), (3, "invalid_utf8")]


@pytest.mark.parametrize("name", ["a.json.gz", "a.parquet"])
def test_a_storage_fault_is_not_recorded_as_bad_data(mill, monkeypatch, name):
    class Failing:
        def __init__(self, file):
            self.seek = file.seek

        def readinto(self, buffer):
            raise OSError("connection reset")

    (mill.input / name).write_bytes(SAME_RECORDS[name])
    mill.stages(["plan"])
    monkeypatch.setattr(
        "corpusmill.stages.shared.inputs.Source", lambda file, *rest: records.Source(Failing(file), *rest)
    )
    with pytest.raises(StorageError, match="connection reset"):
        mill.stages(["ingest"])


def test_too_many_errors_fail_the_run(mill):
    (mill.input / "a.jsonl").write_bytes(LINES + b"{\n{\n")
    with pytest.raises(
        UserError, match=r"2 of 102 records are unreadable \(2 invalid_json\).*a.jsonl, line or row 101"
    ):
        mill.curate()
    assert not (mill.output / "latest.json").exists()


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.jsonl", LINES, {"columns": {"text": "body"}}, "no text column 'body'. Its columns are: id, text, url"),
        ("a.parquet", as_parquet(TABLE.drop_columns("text")), {}, "no text column. Its columns are: id, url"),
        ("a.parquet", as_parquet(pa.table({"text": [1]})), {}, "holds int64, not text"),
        ("a.jsonl", LINES, {"columns": {"id": "key"}}, "no id column 'key'"),
        ("a.jsonl", LINES.decode().encode("utf-16"), {}, "is in UTF-16"),
        ("a.xlsx", b"", {}, "found a.xlsx, but files must end in"),
        ("_a.jsonl", LINES, {}, "not start with '.' or '_'"),
        (os.fsdecode(b"caf\xe9.txt"), b"", {}, "is not in UTF-8"),
        ("a.parquet", as_parquet(pa.table([["a"], ["b"]], ["text", "text"])), {}, "more than one column named 'text'"),
        ("a.jsonl", json.dumps({"text": "", **dict.fromkeys(range(300))}).encode(), {}, "over 256 different keys"),
        ("a.jsonl", b"", {}, "holds no records"),
        ("a.csv", b"id,text\n", {}, "holds no records"),
        ("a.csv", b"id;words\n1;a", {}, "no text column. Its columns are: id, words"),
        ("a.arrow", as_arrow(TABLE), {"columns": {"text": "body"}}, "no text column 'body'. Its columns are: id, text"),
        ("a.html", b"<script>draw()</script>", {}, r"No record of the input holds any text \(1 empty\)"),
        ("a.warc", response(b"", status=404), {}, r"No record of the input holds any text \(1 http_status\)"),
        ("README.txt", b"x", {}, "found README.txt, .* not be a side file"),
        ("a.jsonl", LINES, {"input": "/no/such/*.jsonl"}, r"No file matches the input /no/such/\*.jsonl"),
        ("a.jsonl", LINES, {"input": "/no/such.jsonl"}, "/no/such.jsonl does not exist"),
    ],
    ids=lambda value: ascii(value) if isinstance(value, str) else "",
)
def test_an_unusable_input_fails_by_name(mill, name, content, settings, message):
    (mill.input / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        mill.stages(["plan", "ingest"], **settings)


def test_fields_that_disagree_get_one_schema_and_none_is_lost(mill):
    write_jsonl(mill.input / "1.jsonl", [{"id": 7, "text": "a", "v": None, "m": {"x": 1}, "e": {}}])
    write_jsonl(mill.input / "2.jsonl", [{"id": "b", "text": "b", "v": 2, "m": {"y": [0.5]}, "language": "mine"}])
    write_jsonl(mill.input / "3.jsonl", [{"text": "c", "v": "three", "late": [1, "x"]}])
    rows = mill.curate().rows("documents")
    assert [(row["id"], row["v"], row["m"], row["input_language"], row["late"]) for row in rows] == [
        ("7", None, {"x": 1, "y": None}, None, None),
        ("b", "2", {"x": None, "y": [0.5]}, "mine", None),
        ("3.jsonl:1", "three", None, None, '[1, "x"]'),
    ]


def test_side_files_and_our_own_output_are_not_input(mill):
    write_jsonl(mill.input / "sub" / "a.jsonl", ["one"])
    for name in ("README.md", "_SUCCESS", ".a.jsonl"):
        (mill.input / name).write_text("x")
    mill.output = mill.input / "out"
    first = mill.curate()
    assert (list(first.documents), first.report["passed_over"]["count"]) == (["sub/a.jsonl:1"], 3)
    assert mill.curate().path == first.path


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("*.jsonl", ["a"]),
        ("**/*.jsonl", ["a", "x.1/b", "x.1/y/c"]),
        ("x.*", ["x.1/b", "x.1/y/c"]),
        ("*/?.jsonl", ["x.1/b"]),
    ],
)
def test_globs(mill, pattern, names):
    for name in ("a", "x.1/b", "x.1/y/c"):
        write_jsonl(mill.input / f"{name}.jsonl", [name])
    assert [row["text"] for row in mill.curate(input=mill.input / pattern).rows("documents")] == names


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.parquet"])
def test_a_large_file_becomes_even_shards_and_keeps_its_positions(mill, monkeypatch, name):
    monkeypatch.setattr(plan, "shard_size", lambda total: 100_000)
    for reader in ("rows", "columns"):
        monkeypatch.setattr(f"corpusmill.formats.{reader}.BATCH_BYTES", 5000)
    texts = [prose(n, 100) for n in range(1000)]
    lines = write_jsonl(mill.input / "a.jsonl", texts).read_bytes()
    (mill.input / "a.jsonl.gz").write_bytes(gzip.compress(lines))
    pq.write_table(pa.table({"text": texts}), mill.input / "a.parquet", row_group_size=20)
    rows = mill.curate(input=mill.input / name).rows("documents")
    assert [(row["id"], row["text"]) for row in rows] == [(f"{name}:{n}", text) for n, text in enumerate(texts, 1)]
    sizes = [pq.read_metadata(file).num_rows for file in mill.output.glob("work/ingest/*.parquet")]
    assert len(sizes) >= 6
    assert max(sizes) <= 2 * min(sizes)


def test_no_input_is_left_out_in_silence(mill):
    write_jsonl(mill.input / "events" / "a.jsonl", ["one"])
    with pytest.raises(UserError, match="both read and written"):
        mill.curate(output=mill.input)
    (mill.input / "b.jsonl").symlink_to("/not/mounted.jsonl")
    with pytest.raises(UserError, match=r"b.jsonl is a link to /not/mounted.jsonl"):
        mill.curate()


def test_another_runs_output_is_passed_over_and_the_report_is_never_stale(mill):
    write_jsonl(mill.input / "a.jsonl", ["one"])
    assert mill.curate().report["passed_over"]["count"] == 0
    output, mill.output = mill.output, mill.input / "earlier"
    mill.curate()
    mill.output = output
    report = mill.curate().report
    assert (report["documents"]["read"], report["passed_over"]["count"] > 0) == (1, True)
    assert mill.curate(max_error_rate=0.5).report["recipe"]["max_error_rate"] == 0.5


def test_objects_keyed_by_data_become_json(mill):
    write_jsonl(mill.input / "a.jsonl", [{"text": "x", "counts": [{f"k{n}": 1}]} for n in range(300)])
    assert mill.curate().rows("documents")[7]["counts"] == '[{"k7": 1}]'


def test_ids_and_fields_keep_their_values(mill):
    id, views = uuid.UUID(int=7), pa.array([["v"]], pa.list_(pa.string_view()))
    first = {"id": pa.array([id.bytes], pa.uuid()), "n": pa.array([2**64 - 5], pa.uint64())}
    first["at"] = [datetime(9999, 1, 1)]
    second = {"id": [b"\xff\x00"], "n": [-5], "at": pa.array([0], pa.timestamp("ns"))}
    for name, columns in (("a", first), ("b", second)):
        pq.write_table(pa.table({"text": ["x"], "tags": views, **columns}), mill.input / f"{name}.parquet")
    assert [(row["id"], row["n"], row["at"][:4], row["tags"]) for row in mill.curate().rows("documents")] == [
        (str(id), str(2**64 - 5), "9999", ["v"]),
        ("ff00", "-5", "1970", ["v"]),
    ]


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def passed_over(mill, dataset):
    listing = dataset.report["passed_over"]
    assert (listing["files"], listing["count"]) == (list(listing["reasons"]), len(listing["files"]))
    return {file.removeprefix(f"{mill.input}/"): why for file, why in listing["reasons"].items()}


def test_a_folder_of_mixed_formats(mill):
    data = {name: write([name]) for name, write in WRITERS.items()}
    data |= {"b [1]/license-to-kill.txt": b"b [1]/license-to-kill.txt", "c.html": b"<p>c.html"}
    others = {"README.md": "side_file", "a.csv.md5": "unknown_suffix", "_SUCCESS": "hidden"}
    write_files(mill.input, data | dict.fromkeys(others, b"x"))
    dataset = mill.curate()
    assert [(row["source_file"], row["text"]) for row in dataset.rows("documents")] == [(n, n) for n in sorted(data)]
    assert passed_over(mill, dataset) == others
    (mill.input / "added.txt").write_text("x")
    assert (mill.curate().report["documents"]["kept"], mill.count("ingest")) == (len(data) + 1, 1)


def test_side_files_beside_the_data_are_listed_with_the_reason(mill):
    names = "LICENSE.txt LICENSE-MIT.txt README.html readme.en.txt.gz sha256sums.txt a.md5.txt urls.txt"
    saved = "hf/dataset_info.json hf/state.json hf/cache-01.arrow dataset_dict.json"
    side = dict.fromkeys(f"{names} {saved}".split(), b"{\n}") | {"stats.csv": b"document,words\na,1\n"}
    tables = {"counts.csv": b"file,rows\n" * 999, "latin.csv": b"gr\xf6\xdfe", "empty.tsv": b""}
    data = {"state.json": b'{"text": "a"}', "hf/data-00000-of-00001.arrow": WRITERS["a.arrow"](["b"])}
    write_files(mill.input, side | tables | data)
    check_paths(mill.recipe())
    dataset = mill.curate()
    reasons = passed_over(mill, dataset)
    assert ([row["text"] for row in dataset.rows("documents")], mill.results["plan"]["files"]) == (["b", "a"], 2)
    assert (set(reasons), {reasons[name] for name in side}) == ({*side, *tables}, {"side_file"})
    assert reasons["counts.csv"].endswith("counts.csv has no text column.")


def test_a_file_that_the_recipe_names_is_read_or_refused(mill):
    write_files(mill.input, {"a.jsonl": LINES, "LICENSE.txt": b"terms", "stats.csv": b"file,rows\n"})
    dataset = mill.curate(input=[mill.input, mill.input / "LICENSE.txt"])
    assert (dataset.documents["LICENSE.txt:1"]["text"], list(passed_over(mill, dataset))) == ("terms", ["stats.csv"])
    with pytest.raises(UserError, match=r"stats.csv has no text column"):
        mill.curate(input=[mill.input, mill.input / "stats.csv"])


def test_a_stray_text_file_does_not_hide_the_wrong_column(mill):
    write_files(mill.input, {"notes.txt": b"x" * 50, "a.csv": b"id,words\n1,a\n"})
    assert list(passed_over(mill, mill.curate())) == ["a.csv"]
    with pytest.raises(UserError, match="no text column 'wrods'"):
        mill.curate(columns={"text": "wrods"})
    write_files(mill.input, {"a.csv": b"id,words\n" + b"1,a\n" * 50})
    with pytest.raises(UserError, match="Its columns are: id, words"):
        check_paths(mill.recipe())


def test_ids_may_be_numbers_missing_or_repeated_and_fields_may_have_our_names(mill):
    files = {"a.csv": b"id,text,source_file,position,n\n7,a,mine,p,007\n7,b,,,\n,c,,,\n"}
    files["b.arrow"] = as_arrow(pa.table({"id": [7, None], "text": ["d", "e"], "n": [None, 2], "language": ["x", "y"]}))
    write_files(mill.input, files)
    rows = mill.curate().rows("documents")
    assert [row["id"] for row in rows] == ["7", "7", "a.csv:3", "7", "b.arrow:2"]
    assert [rows[0][name] for name in ("input_source_file", "position", "n")] == ["mine", "p", "007"]
    assert [rows[4][name] for name in ("input_language", "position", "n")] == ["y", None, "2"]


def test_a_crawls_images_and_redirects_are_no_errors(mill):
    fetched = [response(b"<p>page"), response(b"x", "image/png", id=2), response(b"", status=302, id=3)]
    write_files(mill.input, {"a.warc": b"".join(fetched)})
    dataset = mill.curate()
    assert (len(dataset.documents), errors(dataset)) == (1, [])
    assert dataset.report["documents"] == {"read": 3, "kept": 1, "dropped": 2, "errors": 0}
    assert [(row["id"], row["stage"], row["reason"]) for row in dataset.rows("dropped")] == [
        ("<urn:n:2>", "ingest", "not_text"),
        ("<urn:n:3>", "ingest", "http_status"),
    ]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.arrow", "a.wet.gz"])
def test_a_large_file_is_resumed_by_piece(mill, monkeypatch, name):
    texts = [prose(n, 50) for n in range(100)]
    write_files(mill.input, {name: WRITERS[name](texts)})
    monkeypatch.setattr(plan, "shard_size", lambda total: total // 5 + 1)
    mill.stages(["plan"])
    mill.crash_after = 2
    with pytest.raises(KeyboardInterrupt):
        mill.stages(["ingest"])
    mill.crash_after = None
    assert ([row["text"] for row in mill.curate().rows("documents")], mill.count("ingest")) == (texts, 3)


def test_json_about_the_data_is_passed_over_and_the_formats_that_were_read_are_counted(mill):
    write_jsonl(mill.input / "a.jsonl", ["one"])
    write_jsonl(mill.input / "stats.json", ["two"])
    (mill.input / "checksums.json").write_text('{"a.jsonl": "00ff"}')
    (mill.input / "manifest.json").write_text('{\n "files": 1\n}')
    (mill.input / "NOTES.TXT").write_text("three")
    dataset = mill.curate()
    assert set(passed_over(mill, dataset)) == {"checksums.json", "manifest.json"}
    assert dataset.report["formats"] == {"txt": 1, "jsonl": 1, "json": 1}
