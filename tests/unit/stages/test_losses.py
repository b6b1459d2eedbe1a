"""No byte of the input goes unmentioned."""

import bz2
import gzip
import io
import json
import tarfile
import tempfile
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusmill.cli.funnel import print_funnel
from corpusmill.cli.terminal import Terminal
from corpusmill.errors import UserError
from corpusmill.formats import rows
from corpusmill.stages.plan import run as plan
from corpusmill.stages.plan.early_checks import check_paths
from corpusmill.stages.shared.entries import FileTally
from corpusmill.stages.shared.losses import Losses, Tally
from tests.support.data import prose, write_jsonl
from tests.support.inline import Mill
from tests.unit.formats.samples import WRITERS, Read, as_parquet, response

TEXTS = [prose(n, 20) for n in range(30)]
GOOD = WRITERS["a.jsonl"]([prose(n, 10) for n in range(300)])


def last_lines(mill):
    terminal = Terminal(file=io.StringIO())
    print_funnel(terminal, mill.results["publish"])
    return terminal.file.getvalue().strip().splitlines()


def _array(texts):
    return json.dumps([{"text": text} for text in texts], indent=1).encode()


def _checked_parquet(texts):
    return as_parquet(pa.table({"text": texts}), row_group_size=3, write_page_checksum=True)


FILES = {
    **WRITERS,
    "a.parquet": _checked_parquet,
    "a.json": _array,
    "cr.jsonl": lambda texts: WRITERS["a.jsonl"](texts).replace(b"\n", b"\r"),
    "a.jsonl.gz": lambda texts: gzip.compress(WRITERS["a.jsonl"](texts), mtime=0),
    "a.csv.zst": lambda texts: pa.compress(WRITERS["a.csv"](texts), "zstd", asbytes=True),
    "a.txt": lambda texts: " ".join(texts).encode(),
    "a.md": lambda texts: " ".join(texts).encode(),
}
DAMAGE = {
    "none": lambda content, at: content,
    "emptied": lambda content, at: b"",
    "cut": lambda content, at: content[:at],
    "a bad byte": lambda content, at: content[:at] + b"\xff" + content[at + 1 :],
    "a stray quote": lambda content, at: content[:at] + b'"' + content[at:],
    "a stray bracket": lambda content, at: content[:at] + b"]" + content[at:],
    "zeros to the end": lambda content, at: content[:at].ljust(len(content), b"\0"),
    "a hole": lambda content, at: content[:at] + content[at + 9 :],
    "garbage": lambda content, at: content[:at] + bytes(range(128, 256)) + content[at:],
}
SPOILT = st.tuples(
    st.sampled_from(sorted(FILES)), st.integers(1, 9), st.sampled_from(sorted(DAMAGE)), st.integers(0, 999)
)


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith((".txt", ".md"))])
@given(damage=st.sampled_from(sorted(DAMAGE)), place=st.integers(0, 999), parts=st.integers(1, 3))
def test_each_lost_record_has_an_error_row_or_is_weighed_in_bytes(name, damage, place, parts):
    whole = FILES[name](TEXTS)
    content = DAMAGE[damage](whole, len(whole) * place // 1000)
    try:
        read = Read(name, content, parts)
    except UserError:
        assert damage != "none"
        return
    tallies = (FileTally(name, len(content), asdict(Tally.of(batch))) for batch in read.batches)
    sizes = Losses(tallies).for_the_report(0)["bytes"]
    reasons, published = {reason for _, reason in read.errors}, repr(read.rows)
    missing = [text for text in TEXTS if text not in published]
    if damage == "none":
        assert (missing, reasons, sizes["unreadable"]) == ([], set(), 0)
    elif damage in ("cut", "emptied"):
        # Only a file with a mark at its end can show a cut between two records.
        is_plain = name.endswith((".jsonl", ".csv", ".tsv", ".wet", ".arrow"))
        in_the_file = [text for text in missing if text.encode() in content]
        assert reasons & {"truncated_file", "corrupt_file"} or not read.rows or (is_plain and len(in_the_file) <= 1)
    else:
        # Damage may join or blank a few records, or change a text and leave it well formed.
        unlisted = len(missing) - len(read.errors) - len(read.dropped) - 2
        assert unlisted <= 0 or sizes["unreadable"] >= len(content) * unlisted / len(TEXTS) / 2


@settings(max_examples=25)
@given(st.lists(SPOILT, min_size=1, max_size=6))
def test_each_file_of_any_damaged_folder_is_published_whole_or_is_named(spoilt):
    with tempfile.TemporaryDirectory() as folder:
        mill, damages = Mill(Path(folder)), {}
        write_jsonl(mill.input / "good.jsonl", ["good"])
        for number, (name, count, damage, place) in enumerate(spoilt):
            whole = FILES[name](TEXTS[:count])
            (mill.input / f"{number}{name}").write_bytes(DAMAGE[damage](whole, len(whole) * place // 1000))
            damages[f"{number}{name}"] = damage, TEXTS[:count]
        try:
            dataset = mill.curate(max_error_rate=1)
        except UserError as error:
            assert any(name in str(error) for name, (damage, _) in damages.items() if damage != "none")
            return
        report, sizes = dataset.report, {file.name: file.stat().st_size for file in mill.input.iterdir()}
        passed_over = {Path(file).name for file in report["passed_over"]["files"]}
        assert report["bytes"]["passed_over"] == sum(sizes[name] for name in passed_over)
        assert sum(report["bytes"].values()) == sum(sizes.values())
        given_rows = [*dataset.rows("documents"), *(row for row in dataset.rows("dropped") if row["stage"] != "ingest")]
        barren = sizes.keys() - {row["source_file"] for row in given_rows}
        assert barren == passed_over | set(report["without_documents"]["files"])
        for name, (damage, texts) in damages.items():
            if damage == "none" and not name.endswith(".md"):
                assert " ".join(row["text"] for row in given_rows if row["source_file"] == name) == " ".join(texts)


def _with_a_wrong_length(content):
    return content.replace(b"Content-Length: ", b"Content-Length: 9999").replace(b"Length: 9999", b"Length: ", 5)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("a.wet", _with_a_wrong_length),
        ("a.arrow", lambda content: content * 2),
        ("a.feather", lambda content: content * 2 + bytes(99)),
        ("a.json", lambda content: content * 2),
    ],
)
def test_records_that_a_reader_never_gets_to_fail_the_run(mill, name, spoil):
    (mill.input / "good.jsonl").write_bytes(GOOD)
    (mill.input / name).write_bytes(spoil(FILES[name]([prose(n, 10) for n in range(300)])))
    with pytest.raises(UserError, match=f"of the input.* See {name}"):
        mill.curate()


def test_a_few_bad_records_that_hold_much_of_the_input_fail_the_run(mill):
    (mill.input / "a.jsonl").write_bytes(GOOD)
    (mill.input / "b.jsonl").write_bytes(GOOD + b"\n" + b"x" * len(GOOD))
    with pytest.raises(UserError, match=r"33.3% of the input's bytes are unreadable.* b.jsonl \(1 invalid_json\)"):
        mill.curate()
    assert mill.curate(max_error_rate=0.4).report["bytes"]["unreadable"] == len(GOOD)
    assert "33.3% of the input. The most are in b.jsonl" in last_lines(mill)[1]


def test_one_longer_bad_line_in_a_hundred_is_still_within_the_rate(mill):
    write_jsonl(mill.input / "a.jsonl", [*["short"] * 99, {"title": "three times as long as any other of the lines"}])
    assert mill.curate().report["documents"]["errors"] == 1


def test_a_file_that_gives_no_document_is_named(mill):
    barren = {"b.jsonl.gz": b"", "c.jsonl.gz": gzip.compress(b""), "d.csv": b"id,text\n", "e.jsonl": b"{"}
    for name, content in {"a.jsonl": GOOD, **barren, "f.warc": response(b"", status=404)}.items():
        (mill.input / name).write_bytes(content)
    first = mill.curate()
    reasons = dict.fromkeys(barren, "no_records") | {"e.jsonl": "invalid_json", "f.warc": "http_status"}
    assert first.report["without_documents"] == {"count": 5, "files": list(reasons), "reasons": reasons}
    assert last_lines(mill)[1].startswith("  No document came from 5 of 6 files: b.jsonl.gz (no_records), c.jsonl.gz")
    assert "No document came from 5 of 6 files" in (first.path / "report.html").read_text()
    (mill.input / "b.jsonl.gz").unlink()
    assert mill.curate().report["without_documents"]["count"] == 4


def test_the_last_lines_say_first_what_was_passed_over(mill):
    (mill.input / "a.txt").write_text("x" * 1000)
    for number in range(27):
        (mill.input / f"{number:02}\x1b[2J\n.rtf").write_text("x" * 1000)
    mill.curate()
    lines = last_lines(mill)
    assert lines[0] == "Not read"
    assert lines[1].startswith("  Passed over 27 of 28 files, with 27.0 kB, 96.4% of the input: ")
    assert lines[1].endswith("02\\x1b[2J\\n.rtf (unknown_suffix) and 24 more")


def test_a_run_that_read_everything_has_no_such_lines(mill):
    write_jsonl(mill.input / "a.jsonl", ["one"])
    mill.curate()
    assert last_lines(mill)[0].startswith("Read")


def test_a_page_whose_checksum_is_wrong_is_not_read(mill):
    texts = [f"amount {n:03}" for n in range(30)]
    content = as_parquet(pa.table({"text": texts}), row_group_size=10, compression="none", write_page_checksum=True)
    (mill.input / "a.parquet").write_bytes(content.replace(b"amount 015", b"amount 915"))
    assert "amount 915" in pq.read_table(mill.input / "a.parquet")["text"].to_pylist()
    dataset = mill.curate(max_error_rate=0.4)
    assert [row["text"] for row in dataset.rows("documents")] == texts[:10] + texts[20:]
    assert dataset.report["errors"] == {"corrupt_row_group": 10}


@pytest.mark.parametrize("change", [lambda content: content[: len(content) // 2], bytes.upper])
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.arrow"])
def test_a_file_that_changes_while_it_is_read_fails_the_run_by_name(mill, monkeypatch, name, change):
    (file := mill.input / name).write_bytes(content := WRITERS[name](["word " * 2000] * 500))
    mill.stages(["plan"])
    monkeypatch.setattr(
        "corpusmill.stages.ingest.reading.with_partition_values",
        lambda table, _: file.write_bytes(change(content)) and table,
    )
    with pytest.raises(UserError, match=f"{name} changed while the run was reading it"):
        mill.stages(["ingest"], max_error_rate=1)


@pytest.mark.parametrize("name", ["bad.jsonl", "bad.csv"])
def test_a_file_of_nothing_but_bad_lines_is_refused_at_its_start(mill, monkeypatch, name):
    (mill.input / name).write_bytes(b"id,text\n" + (b"a,b," * 250 + b"\n") * 9000)
    mill.stages(["plan"])
    batches, make = [], rows._table
    monkeypatch.setattr(rows, "_table", lambda *given: batches.append(1) or make(*given))
    with pytest.raises(UserError, match=f"Stopped early.*{name}"):
        mill.stages(["ingest"])
    assert len(batches) == 1


def test_pieces_that_are_each_within_the_allowance_are_added_up(mill, monkeypatch):
    monkeypatch.setattr(plan, "shard_size", lambda total: 400_000)
    (mill.input / "bad.jsonl").write_bytes((b"x" * 999 + b"\n") * 8000)
    with pytest.raises(UserError, match="Stopped early"):
        mill.curate()
    assert mill.count("ingest") == 3


def _tar(content):
    with tarfile.open(fileobj=(sink := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("a.jsonl")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return sink.getvalue()


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 123456789\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.jsonl", gzip.compress(b"{}"), "is compressed with gzip. Give it a name that ends in .gz"),
        ("b.warc.gz", pa.compress(b"x", "zstd", asbytes=True), "is compressed with zstd"),
        ("b.jsonl.gz", b'{"text": "unpacked by a browser"}', "is not compressed"),
        ("b.jsonl.gz", gzip.compress(gzip.compress(b"{}")), "holds a file that is compressed with gzip"),
        ("b.jsonl.gz", _tar(b"{}"), "holds a file that is a tar archive"),
        ("b.json", bz2.compress(b"{}"), "is compressed with bzip2"),
        ("b.jsonl", WRITERS["a.parquet"](["x"]), "is a Parquet file"),
        *((f"b.{suffix}", POINTER, "is a Git LFS pointer.*git lfs pull") for suffix in ("parquet", "csv.gz", "txt")),
    ],
)
def test_a_file_that_is_not_what_its_name_says_is_refused_with_the_cause(mill, name, content, cause):
    (mill.input / "a.jsonl").write_bytes(GOOD)
    (mill.input / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name} {cause}"):
        check_paths(mill.recipe())


def test_sparks_quotes_fail_with_their_cure(mill):
    (mill.input / "a.csv").write_text('id,text\n1,"say \\"hi\\" now"\n')
    with pytest.raises(UserError, match="In Spark, set the option escape"):
        mill.curate()


def test_a_table_in_disguise_is_passed_over_with_the_cause(mill):
    (mill.input / "a.jsonl").write_bytes(GOOD)
    (mill.input / "labels.csv").write_bytes(b"PK\x03\x04")
    mill.curate()
    assert "labels.csv (is a zip archive or a spreadsheet" in last_lines(mill)[1]


def test_a_trial_reports_no_loss_that_lies_past_its_end(mill):
    (mill.input / "a.jsonl").write_bytes(GOOD + b"\nbad line")
    assert mill.curate(limit=5).report["bytes"]["unreadable"] == 0


def test_a_trial_reads_on_past_a_corrupt_first_file(mill):
    (mill.input / "a.parquet").write_bytes(bytes(100_000))
    (mill.input / "b.jsonl").write_bytes(GOOD)
    report = mill.curate(limit=5).report
    assert (report["documents"]["kept"], report["without_documents"]["files"]) == (5, ["a.parquet"])


@pytest.mark.parametrize("language", [False, {"keep": "en"}])
def test_pages_without_text_are_empty_and_no_duplicates(mill, language):
    for number in range(3):
        (mill.input / f"{number}.html").write_text(f"<script>draw({number})</script>")
    write_jsonl(mill.input / "a.jsonl", [" ", " ", "The keeper of the lighthouse wrote down the weather every day."])
    assert list(mill.curate(dedup=True, language=language).reasons.values()) == ["empty"] * 5
