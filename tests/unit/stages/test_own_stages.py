import re
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
import yaml
from typer.testing import CliRunner

import corpusmill
from corpusmill.cli.main import app
from corpusmill.engine.cleaning import clean
from corpusmill.errors import ClusterError, StorageError, UserError
from corpusmill.extensions.user_code import NotInstalledError
from corpusmill.extensions.user_stages import check_stages
from tests.support.data import ROOT, need, write_jsonl
from tests.support.manual import blocks

DOCUMENTS = [
    {"id": "calm", "text": "A secret and quiet page.", "site": "a"},
    {"id": "loud", "text": "Buy! Now! Really!", "site": "b"},
    {"id": "louder", "text": "BUY! NOW! REALLY!", "site": "b"},
]
MARKS = """
    @stage(signals=["mark_count", "balance"], labels="origin")
    def marks(batch, mark: str = "!", offset: float = 0):
        counts = pc.count_substring(batch["text"], mark)
        origins = pc.binary_join_element_wise(batch["site"], batch["language"], "/")
        return {"mark_count": counts, "balance": pc.add(counts, offset), "origin": origins}
"""


@pytest.fixture(autouse=True)
def documents(mill):
    write_jsonl(mill.input / "a.jsonl", DOCUMENTS)


def test_a_signal_is_published_bounded_explained_and_charted(mill, code):
    code.write(MARKS)
    stages = [code.use("marks", settings={"offset": "-40.5"}), code.use("marks", prefix="dot", settings={"mark": "."})]
    dataset = mill.curate(stages=stages, filter={"balance": {"max": -39}})
    kept = dataset.documents["calm"]
    assert (kept["mark_count"], kept["balance"], kept["origin"], kept["dot_mark_count"]) == (0, -40.5, "a/und", 1)
    assert dataset.reasons == {"loud": "balance_above_max", "louder": "balance_above_max"}
    [chart] = [signal for signal in dataset.report["signals"] if signal["signal"] == "balance"]
    assert (chart["edges"][0], chart["edges"][-1], sum(chart["removed_by_this_alone"])) == (-41, -37.1, 2)
    assert 'data-signal="balance"' in (dataset.path / "report.html").read_text()

    code.write("raise RuntimeError('explain needs no code')")
    said = " ".join(CliRunner().invoke(app, ["explain", str(mill.output), "loud"]).output.split())
    assert "balance is -37.5, above -39" in said
    assert "origin b/und" in said


def test_work_is_redone_when_the_code_its_helpers_or_its_files_change_and_only_then(mill, code):
    source = """
        import helper

        @stage(signals="hit_count", reads="text")
        def hits(batch, words: Path):
            assert (words.suffix, batch.schema.names) == (".txt", ["text"])
            return {"hit_count": pc.multiply(pc.count_substring(batch["text"], words.read_text()), helper.WEIGHT)}
    """
    code.write(source)
    code.write("WEIGHT = 1", "helper")
    (code.folder / "words.txt").write_text("!")

    def hits(**settings):
        dataset = mill.curate(stages=[code.use("hits", settings={"words": "words.txt"})], **settings)
        return dataset.documents["loud"]["hit_count"], mill.count("annotations")

    assert hits() == (3, 1)
    code.write("UNRELATED = 1", "other")
    clean(str(mill.output), None, everything=False, dry_run=False, force=False)
    assert (hits(filter={"hit_count": {"min": 1}}), mill.redone()) == ((3, 0), ["filter", "publish"])
    code.write("WEIGHT = 2", "helper")
    assert hits() == (6, 1)
    (code.folder / "words.txt").write_text("Now")
    assert hits() == (2, 1)
    code.write(source.replace("helper.WEIGHT", "helper.WEIGHT * 5"))
    assert hits() == (10, 1)


def test_a_version_stands_in_for_the_code(mill, code):
    redone = []
    for version, comment in ((1, "a"), (1, "b"), (2, "b")):
        code.write(f"@stage(signals='n', version={version})\ndef n(batch): return {{'n': [1] * 3}}  # {comment}")
        mill.curate(stages=[code.use("n")])
        redone.append(mill.count("annotations"))
    assert redone == [1, 0, 1]


def test_code_that_changes_during_a_run_is_refused(mill, code):
    code.write(MARKS)
    plan = mill.stages(["plan", "ingest", "split"], stages=[code.use("marks")])["plan"]["plan"]
    code.write(MARKS.replace('"/"', '"-"'))
    with pytest.raises(UserError, match="code of the stage mine:marks differs"):
        mill.stages(["annotate"], plan=plan, stages=[code.use("marks")])


def test_edits_come_in_order_and_before_dedup(mill, code):
    code.write("""
        @stage(edits_text=True)
        def lower(batch):
            return {"text": pc.utf8_lower(batch["text"])}

        @stage(edits_text=True)
        def plain(batch):
            return {"text": [None if "secret" in t else t.replace("buy", "sell") for t in batch["text"].tolist()]}
    """)
    dataset = mill.curate(stages=[code.use("lower"), code.use("plain")], dedup={"fuzzy": False})
    assert dataset.reasons == {"calm": "emptied_by_plain", "louder": "exact_duplicate"}
    assert dataset.report["edited"] == [{"by": "mine:lower", "documents": 3}, {"by": "mine:plain", "documents": 3}]
    assert [(row["text"], row["site"]) for row in dataset.rows("documents")] == [("sell! now! really!", "b")]


def test_an_edit_may_empty_every_document_and_read_a_field_that_some_files_lack(mill, code):
    write_jsonl(mill.input / "b.jsonl", ["No site."])
    code.write("@stage(edits_text=True, reads='site')\ndef none(batch): return {'text': [None for _ in batch['site']]}")
    dataset = mill.curate(stages=[code.use("none")], dedup=True, language={"keep": "en"}, tokenize=True)
    assert list(dataset.reasons.values()) == ["emptied_by_none"] * 4


def test_the_same_code_is_reused_from_another_folder_and_other_code_of_its_name_refused(mill, code, tmp_path):
    code.write(MARKS.replace("balance", "trials"))
    mill.curate(stages=[code.use("marks")])
    elsewhere = shutil.copytree(code.folder, tmp_path / "elsewhere")
    mill.curate(stages=[code.use("marks", folder=str(elsewhere))])
    assert mill.count("annotations") == 0
    (elsewhere / "mine.py").write_text("")
    code.forget()
    with pytest.raises(UserError, match=r"elsewhere/mine\.py cannot be imported, because .*code/mine\.py has its name"):
        check_stages(mill.recipe(stages=[code.use("marks"), code.use("marks", folder=str(elsewhere), prefix="b")]))


def test_stray_files_in_its_package_do_no_harm(mill, code):
    (package := code.folder / "team").mkdir()
    code.write(MARKS, "team/__init__")
    (package / "scratch.py").write_text("def broken(:")
    (package / ".#scratch.py").symlink_to("nowhere")
    assert mill.curate(stages=[code.use("marks") | {"use": "team:marks"}]).documents["loud"]["mark_count"] == 3


def test_the_manuals_stages_run(mill, code):
    need(shutil.which("jq"), "needs jq")
    page = ROOT / "docs" / "stages.md"
    code.write(next(iter(blocks(page, "python"))))
    (code.folder / "lines.sh").write_text(next(iter(blocks(page, "sh"))))
    python, container = map(yaml.safe_load, blocks(page, "yaml"))
    write_jsonl(mill.input / "b.jsonl", [{"id": "long", "text": "a?\nb\nc"}, {"id": "asking", "text": "?\n" * 21}])
    python["stages"][0]["folder"] = container["containers"]["lines"]["folder"] = str(code.folder)
    dataset = mill.curate(**python | container | {"filter": python["filter"] | container["filter"]})
    assert [(row["id"], row["mark_count"], row["line_count"]) for row in dataset.rows("documents")] == [("long", 1, 3)]


def test_values_that_are_no_numbers_pass_or_break_bounds_as_numbers_would(mill, code):
    code.write("@stage(signals='x')\ndef x(batch): return {'x': [float('nan'), float('inf'), 1e-9]}")
    dataset = mill.curate(stages=[code.use("x")], filter={"x": {"max": 1}})
    assert (dataset.documents["calm"]["x"], dataset.reasons) == (None, {"loud": "x_above_max"})
    assert "x is inf" in CliRunner().invoke(app, ["explain", str(mill.output), "loud"]).output


def test_an_input_field_that_is_named_like_a_stages_column_is_kept(mill, code):
    code.write("@stage(signals='site')\ndef site(batch): return {'site': pc.equal(batch['site'], 'a')}")
    row = mill.curate(stages=[code.use("site")]).documents["calm"]
    assert (row["site"], row["input_site"]) == (1, "a")


@pytest.mark.parametrize("kind", ["signals='x'", "edits_text=True"])
@pytest.mark.parametrize(("raised", "error"), [("ValueError", ClusterError), ("ConnectionError", StorageError)])
def test_an_exception_names_the_stage_and_the_shard_and_quotes_no_document(mill, code, kind, raised, error):
    code.write(f"@stage({kind})\ndef x(batch): raise {raised}(batch['text'][0].as_py())")
    with pytest.raises(
        error, match=rf"stage mine:x raised {raised} at .*mine.py:5, on the shard .*a.jsonl:1 to"
    ) as got:
        mill.curate(stages=[code.use("x")])
    assert "secret" not in str(got.value)
    assert "A secret and quiet page." in Path(str(got.value).split()[-1]).read_text()


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        ("None", "it has to return columns"),
        ("batch['text']", "it has to return columns"),
        ("{'x_count': [1, batch['text'][0].as_py(), 3]}", "it has to return columns"),
        ("{'y': [1, 2, 3]}", "the column x_count"),
        ("{'x_count': [1, 2]}", "2 rows for 3 documents"),
        ("{'x_count': batch['text']}", "holds large_string, not numbers"),
        ("{'x_count': [1, 2.5, 3]}", "whole numbers"),
    ],
)
def test_a_wrong_result_is_refused(mill, code, returned, said):
    code.write(f"@stage(signals='x_count')\ndef x(batch): return {returned}")
    with pytest.raises(UserError, match=f"The stage mine:x failed on the shard .*{said}") as got:
        mill.curate(stages=[code.use("x")])
    assert "secret" not in str(got.value)


@pytest.mark.parametrize(
    ("source", "entry", "bounds", "said"),
    [
        (MARKS, {"use": "mine:mark"}, {}, "did you mean 'marks'"),
        (MARKS, {"use": "mine:Path"}, {}, "is no stage. Decorate it"),
        (MARKS, {"settings": {"marc": "?"}}, {}, "did you mean 'mark'"),
        (MARKS, {"settings": {"offset": "low"}}, {}, "offset: Input should be a valid number"),
        (MARKS, {}, {"balanse": {"max": 1}}, "did you mean 'balance'"),
        (MARKS, {}, {"origin": {"max": 1}}, "origin is text"),
        (MARKS.replace("balance", "word_count"), {}, {}, "word_count, and that name is taken"),
        (MARKS.replace("balance", "Bal ance"), {}, {}, "Names are in lower case"),
        (MARKS.replace('mark: str = "!"', "mark"), {}, {}, "each parameter needs a name and a type"),
        ("1 / 0", {}, {}, "raised ZeroDivisionError at "),
        ("def broken(:", {}, {}, "raised SyntaxError"),
        ("@stage()\ndef marks(batch): pass", {}, {}, "either adds columns"),
        ("@stage\ndef marks(batch): pass", {}, {}, "either adds columns"),
        (
            MARKS.replace("offset: float = 0", "at: list[Path] = ()"),
            {"settings": {"at": ["a"]}},
            {},
            "a Path inside at",
        ),
    ],
)
def test_mistakes_are_found_before_any_document_is_read(mill, code, source, entry, bounds, said):
    code.write(source)
    with pytest.raises(UserError, match=re.escape(said)) as got:
        check_stages(mill.recipe(stages=[code.use("marks") | entry], filter=bounds))
    assert not isinstance(got.value, NotInstalledError)


@pytest.mark.parametrize("use", ["nowhere:marks", "nowhere"])
def test_a_recipe_is_parsed_without_its_code(mill, use):
    recipe = mill.recipe(stages=use, filter={"balance": {"max": 1}})
    with pytest.raises(NotInstalledError, match="nowhere"):
        check_stages(recipe)


def test_a_stage_is_still_a_function_with_annotations_that_may_be_text(mill, code):
    double = corpusmill.stage(signals="x")(lambda batch: {"x": [2 * len(batch)]})
    assert double(pa.record_batch({"text": ["a"]})) == {"x": [2]}
    code.write("@stage(signals='x')\ndef x(batch: 'Unknown', at: 'list[Path] | float'): return {'x': [at] * 3}")
    assert mill.curate(stages=[code.use("x", settings={"at": "0.5"})]).documents["calm"]["x"] == 0.5


@corpusmill.stage(edits_text=True, version=1)
def replace_words(batch, table: dict[str, str]):
    texts = batch["text"].to_pylist()
    for old, new in table.items():
        texts = [text.replace(old, new) for text in texts]
    return {"text": texts}


def test_the_order_within_a_setting_counts_as_a_change(mill):
    write_jsonl(mill.input / "a.jsonl", [{"id": "a", "text": "cat"}])
    for table, expected in (({"cat": "dog", "dog": "fox"}, "fox"), ({"dog": "fox", "cat": "dog"}, "dog")):
        stages = [{"use": f"{__name__}:replace_words", "settings": {"table": table}}]
        assert mill.curate(stages=stages).documents["a"]["text"] == expected
