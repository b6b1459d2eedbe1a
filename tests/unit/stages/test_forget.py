import shutil

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from corpusmill.cli.main import app
from corpusmill.engine.forgetting.run import forget
from corpusmill.errors import UserError
from corpusmill.report.integrity import verify
from corpusmill.store.folder import Folder
from tests.support.data import ROOT, Dataset, byte_tokenizer, chat, prose, write_jsonl

SECRET = prose("secret", 120)
PAGES = [
    {"id": "page", "url": "https://www.blog.example/me", "text": SECRET},
    {"id": "mirror", "url": "https://mirror.example/me", "text": SECRET},
    {"id": "near", "url": "https://other.example/me", "text": f"{SECRET} copied"},
    *({"id": f"other{n}", "url": f"https://blog.example/me/{n}", "text": prose(n, 60)} for n in range(6)),
]
OTHERS = {page["id"] for page in PAGES[3:]}


def take_down(mill, ids=(), urls=(), purge=False):
    return forget(str(mill.output), ids, urls, purge=purge, force=False), Dataset(mill.output)


def holds_it(folder):
    """Its files that have a few of the words, as text or as bytes for tokens."""

    def text(file):
        if file.suffix == ".parquet":
            return str(pq.ParquetFile(file).read().to_pylist())
        return file.read_bytes().replace(b"\0", b"").decode(errors="replace")

    texts = {file: text(file) for file in folder.rglob("*") if file.is_file()}
    return [file for file in texts if sum(word in texts[file] for word in SECRET.split()) > 9]


@pytest.mark.parametrize("dedup", [True, False])
@pytest.mark.parametrize(
    "named",
    [{"ids": ["page"]}, {"ids": ["near"]}, {"urls": ["http://Blog.example/me/#top"]}, {"urls": ["mirror.example/me"]}],
)
def test_a_document_and_its_copies_go_and_stay_out(mill, named, dedup):
    file = write_jsonl(mill.input / "a.jsonl", PAGES)
    assert holds_it(mill.curate(dedup=dedup).path)
    outcome, dataset = take_down(mill, **named)
    assert (set(dataset.documents), dataset.reasons["page"], outcome.unmatched) == (OTHERS, "forgotten", [])
    assert dataset.report["documents"] == {"read": 9, "kept": 6, "dropped": 3, "errors": 0}
    assert (holds_it(dataset.path), verify(Folder(str(dataset.path))).faults) == ([], {})
    assert not take_down(mill, **named)[0].published

    write_jsonl(file, [{"id": "new", "text": f"Reposted: {SECRET}"}, *PAGES[1:]])
    later = mill.curate(dedup=dedup)
    assert later.reasons == dict.fromkeys(["new", "mirror", "near"], "forgotten")
    assert holds_it(later.path) == holds_it(mill.output / "forgotten") == []


def test_it_leaves_the_tokens_and_the_mix_with_the_input_gone_and_purge_leaves_no_trace(mill, tmp_path):
    decode, chats = byte_tokenizer(tmp_path / "bytes"), [chat("Hi", f"Ho {n}", id="page") for n in range(3)]
    sources = {
        name: {"input": write_jsonl(mill.input / f"{name}.jsonl", own)}
        for name, own in (("web", PAGES), ("chats", chats))
    }
    mix = {"tokens": 6000, "max_repeats": 2, "sequence_length": 500}
    before = mill.curate(sources=sources, dedup=True, tokenize={"tokenizer": tmp_path / "bytes"}, mix=mix)
    rows = [row for row in before.mix()[0] if (row["id"], row["source_name"]) != ("page", "web")]
    shutil.rmtree(mill.input)
    _, dataset = take_down(mill, urls=["blog.example/me"], purge=True)
    assert dataset.mix()[0] == rows
    assert sum(row["id"] == "page" for row in dataset.rows("documents")) == 3
    pairs = list(dataset.texts_and_tokens())
    assert all(text.split()[-1] in decode(ids) for text, ids in pairs)
    assert dataset.report["tokens"] == sum(len(ids) for _, ids in pairs)
    assert dataset.report["mix"]["train"] == {
        "documents": len(rows),
        "tokens": sum(dataset.mix()[1]),
        "sequences": len(dataset.mix()[1]),
    }
    assert (holds_it(mill.output), list((mill.output / "datasets").iterdir())) == ([], [dataset.path])


def test_other_output_formats(mill, tmp_path):
    byte_tokenizer(tmp_path / "bytes")
    settings = {"output_format": "jsonl.gz", "tokenize": {"tokenizer": tmp_path / "bytes", "format": "datatrove"}}
    write_jsonl(mill.input / "a.jsonl", PAGES)
    mill.curate(**settings)
    rewritten, fresh = take_down(mill, urls=["blog.example/me"])[1].content(), mill.curate(**settings).content()
    names = [name for name in fresh if name.startswith(("documents", "tokens"))]
    assert (len(names), [name for name in names if rewritten[name] != fresh[name]]) == (4, [])


def test_a_page_that_has_changed_or_comes_later_takes_its_new_copies_with_it(mill):
    file = write_jsonl(mill.input / "a.jsonl", PAGES[3:])
    mill.curate()
    assert take_down(mill, urls=["blog.example/me"])[0].unmatched == ["blog.example/me"]
    write_jsonl(file, PAGES[::-1])
    assert set(mill.curate(dedup=True).documents) == OTHERS


def test_a_lines_number_is_not_held_against_the_next_document(mill):
    file = write_jsonl(mill.input / "a.jsonl", [SECRET, prose(1)])
    mill.curate()
    take_down(mill, ids=["a.jsonl:1"])
    write_jsonl(file, [prose(1), SECRET])
    assert mill.curate().reasons == {"a.jsonl:2": "forgotten"}


def test_each_date_is_published_again_and_a_run_against_the_output_keeps_the_copies_out(mill, tmp_path):
    settings = {"input": mill.input / "{date}.jsonl", "dedup": {"incremental": True}}
    for day, pages in enumerate([[PAGES[0], PAGES[3]], [PAGES[4]], [PAGES[1], PAGES[3], PAGES[5]]], 1):
        write_jsonl(mill.input / f"2026-12-0{day}.jsonl", pages)
    second = [mill.curate(date=f"2026-12-0{day}", **settings) for day in (1, 2)][1]
    outcome, latest = take_down(mill, ids=["page"])
    assert (list(outcome.published.values()), latest.path) == ([1], second.path)
    assert mill.curate(date="2026-12-03", **settings).reasons == {"mirror": "forgotten", "other0": "exact_duplicate"}
    other = mill.curate(
        input=mill.input / "2026-12-03.jsonl", output=tmp_path / "other", dedup={"against": mill.output}
    )
    assert other.reasons["mirror"] == "forgotten"


def test_a_run_that_began_before_a_takedown_publishes_nothing(mill):
    write_jsonl(mill.input / "a.jsonl", PAGES)
    mill.curate()
    plan = mill.results["plan"]["plan"]
    take_down(mill, ids=["page"])
    with pytest.raises(UserError, match="took documents down while this run went on"):
        mill.stages(["publish"], plan=plan)


def test_a_damaged_record_stops_a_run(mill):
    write_jsonl(mill.input / "a.jsonl", PAGES)
    mill.curate()
    take_down(mill, ids=["page"])
    next((mill.output / "forgotten").iterdir()).write_bytes(b"")
    with pytest.raises(UserError, match="could come back"):
        mill.curate()


def test_the_command_on_a_released_data_set_with_a_list_from_windows(tmp_path):
    output = shutil.copytree(ROOT / "tests/compat/releases/0.1.0/sample/plain", tmp_path / "out")
    first, *others = Dataset(output).documents
    (listed := tmp_path / "ids.txt").write_text(f"{first} \r\n\r\nnobody\r\n", encoding="utf-8-sig")
    result = CliRunner().invoke(app, ["forget", str(output), "--ids", str(listed)])
    assert (result.exit_code, "'nobody'" in result.output) == (0, True), result.exception
    assert list(Dataset(output).documents) == others
    assert verify(Folder(str(Dataset(output).path))).faults == {}


def test_an_earlier_crawl_of_a_url_takes_its_mirror_with_it(mill):
    write_jsonl(mill.input / "a.jsonl", [PAGES[1], PAGES[0], PAGES[0] | {"id": "again", "text": prose(99)}, *PAGES[3:]])
    mill.curate(dedup=True)
    assert set(take_down(mill, urls=["blog.example/me"])[1].documents) == OTHERS


def test_examples_lose_the_text_under_whatever_id_they_show_it(mill):
    file = write_jsonl(mill.input / "a.jsonl", [{"id": "old", "text": f"{SECRET} more"}, *PAGES[3:]])
    settings = {"dedup": True, "quality": True, "filter": {"word_count": {"max": 100}}}
    mill.curate(**settings)
    write_jsonl(file, PAGES)
    mill.curate(**settings)
    shutil.rmtree(mill.input)
    take_down(mill, ids=["mirror"], purge=True)
    assert holds_it(mill.output) == []


def test_a_position_names_only_the_current_sets_document_and_purge_needs_no_list(mill):
    file = write_jsonl(mill.input / "a.jsonl", [prose(1)])
    mill.curate()
    write_jsonl(file, [SECRET, prose(1)])
    mill.curate()
    take_down(mill, ids=["a.jsonl:1", "a.jsonl:3"])
    write_jsonl(file, [prose(1), prose(2), prose(3)])
    assert mill.curate().reasons == {}
    assert len(take_down(mill, purge=True)[0].holders) == 1
    assert holds_it(mill.output) == []
