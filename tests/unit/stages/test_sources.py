"""Sources with rules of their own, `where`, and `top` and `bottom`."""

import csv
import datetime as dt
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpusmill.errors import UserError
from corpusmill.recipe.loading import load_recipe, parse_recipe
from corpusmill.runtime import selection
from tests.support.data import ARTICLES, prose, write_jsonl


def sources(mill, **records):
    return {name: {"input": write_jsonl(mill.input / f"{name}.jsonl", own)} for name, own in records.items()}


def test_a_sources_keys_win_over_the_recipes_and_those_over_its_presets():
    given = {
        "web": {"input": "/w", "preset": "fineweb", "language": {"min_score": 0.1}},
        "code": {"input": "/c", "preset": "code", "classifiers": False, "where": False},
    }
    shared = {"language": {"min_score": 0.5, "keep": "de"}, "classifiers": {"edu": {"model": "/m.bin"}}}
    recipe = load_recipe({"sources": given, "output": "/o", "where": {"stars": {"in": 5}}, **shared})
    web, code = recipe.by_source().values()
    assert (web.language.model, web.language.keep, web.language.min_score) == ("lid.176", ("de",), 0.1)
    assert (code.language.min_score, code.quality.rules, code.classifiers, code.where) == (0.5, ("code",), {}, None)
    assert parse_recipe(recipe.to_dict()) == recipe


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input": "/i"}, "input or sources"),
        ({"sources": {"a": {"input": "/i", "dedup": False}}}, "sources.a: unknown key 'dedup'"),
        ({"sources": {"a": {"preset": "code"}}}, "sources.a.input: is required"),
        ({"sources": {"a/b": {"input": "/i"}}}, "a name of letters"),
        ({"sources": {"a": {"input": "/i", "filter": {"edu": {"top": 0.1}}}}}, "sources.a: filter: unknown signal"),
        ({"filter": {"word_count": {"top": 10}}}, "less than or equal to 1"),
        ({"where": {"stars": {}}}, "needs in, not_in, min or max"),
        ({"mix": {"weights": {"b": 1}}}, "unknown source 'b'"),
        ({"mix": {"tokens": "lots"}}, "such as 5000000"),
        ({"mix": True, "tokenize": False}, "needs the tokenize section"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        load_recipe({"sources": {"a": {"input": "/i"}}, "output": "/o"} | settings)


def test_each_source_has_its_rules_and_funnel_and_the_earlier_one_keeps_a_duplicate(mill):
    english, german = (next(text for id, text in ARTICLES.items() if id.startswith(code)) for code in ("en", "de"))
    given = sources(
        mill,
        z=[english, german, "Too short."],
        a=[english, "Too short, but kept.", {"text": prose(1), "source_name": "x"}],
    )
    given["z"] |= {"language": {"keep": ["en", "und"]}, "quality": True}
    dataset = mill.curate(sources=given, dedup=True)
    assert {id: row["source_name"] for id, row in dataset.documents.items()} == {
        "z.jsonl:1": "z",
        "a.jsonl:2": "a",
        "a.jsonl:3": "a",
    }
    assert dataset.documents["a.jsonl:3"]["input_source_name"] == "x"
    assert {(row["source_name"], row["reason"]) for row in dataset.rows("dropped")} == {
        ("z", "language_not_kept"),
        ("z", "too_short"),
        ("a", "exact_duplicate"),
    }
    assert [row["source_name"] for row in dataset.rows("signals")] == ["z", "z", "a", "a"]
    for folder in ("documents", "signals", "dropped"):
        assert len({pq.read_schema(file) for file in (dataset.path / folder).rglob("*.parquet")}) == 1
    z, a = dataset.report["sources"]
    assert (z["documents"]["kept"], a["documents"]) == (1, {"read": 3, "kept": 2, "dropped": 1, "errors": 0})
    assert (z["duplicates_of"], a["duplicates_of"]) == ({"z": 0, "a": 0}, {"z": 1, "a": 0})
    assert "Overlap between sources" in (dataset.path / "report.html").read_text()
    assert [part["label"] for part in mill.results["plan"]["parts"]] == ["z: shards 1/1", "a: shards 1/1"]
    assert [part["label"].partition(":")[0] for part in mill.results["split"]["parts"]][-2:] == ["z", "a"]


def test_a_recipe_without_sources_has_no_such_column(mill):
    write_jsonl(mill.input / "a.jsonl", [{"text": "One.", "source_name": "mine"}, " "])
    dataset = mill.curate()
    assert dataset.rows("documents")[0]["source_name"] == "mine"
    assert all("source_name" not in dataset.rows(folder)[0] for folder in ("dropped", "signals"))


def test_changing_one_sources_rules_recomputes_no_others_signals(mill):
    given = sources(mill, a=[prose(1)], b=[prose(2)])
    mill.curate(sources=given, quality=True, pii=True, dedup=True)
    assert mill.count("annotations") == 4
    given["a"] |= {"quality": {"rules": "c4"}, "filter": {"word_count": {"min": 3}}}
    mill.curate(sources=given, quality=True, pii=True, dedup=True)
    assert (mill.count("annotations"), mill.count("ingest"), mill.count("filtered")) == (1, 0, 1)


def test_two_sources_may_divide_one_file(mill):
    file = write_jsonl(mill.input / "a.jsonl", [{"id": n, "text": prose(n), "stars": n} for n in range(4)])
    given = {
        "few": {"input": file, "where": {"stars": {"max": 1}}},
        "many": {"input": file, "where": {"stars": {"min": 2}}},
    }
    documents = mill.curate(sources=given, dedup=True).documents
    assert [documents[id]["source_name"] for id in "0123"] == ["few", "few", "many", "many"]


def test_a_small_sources_errors_do_not_hide_behind_a_large_one(mill):
    given = sources(mill, large=[prose(n, 5) for n in range(500)], small=["Fine.", {"text": None}])
    with pytest.raises(UserError, match=r"sources\.small: 1 of 2 records"):
        mill.curate(sources=given)


def test_a_trial_reads_some_of_each_source(mill):
    dataset = mill.curate(sources=sources(mill, a=["1", "2", "3"], b=["4", "5", "6"]), limit=2)
    assert [row["text"] for row in dataset.rows("documents")] == ["1", "2", "4", "5"]


def test_a_dated_source_may_be_quiet(mill):
    write_jsonl(mill.input / "a" / "2026-12-01.jsonl", ["One."])
    write_jsonl(mill.input / "b" / "2026-11-30.jsonl", ["Two."])
    given = {name: {"input": mill.input / name / "{date}.jsonl"} for name in "ab"}
    report = mill.curate(sources=given, date="2026-12-01").report
    assert [source["documents"]["kept"] for source in report["sources"]] == [1, 0]


def test_where_comes_before_dedup_so_the_licensed_copy_survives(mill):
    write_jsonl(mill.input / "a.jsonl", [{"id": name, "text": prose(1), "license": name} for name in ("gpl", "mit")])
    dataset = mill.curate(dedup=True, where={"license": {"in": ["mit"]}})
    assert (list(dataset.documents), dataset.reasons) == (["mit"], {"gpl": "where_license"})
    assert dataset.dropped["gpl"]["stage"] == "ingest"


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"stars": {"min": 5}}, "bc"),
        ({"stars": {"min": "4.5", "max": 9}}, "b"),
        ({"stars": {"in": [0, 10]}}, "ac"),
        ({"stars": {"not_in": 10}}, "abd"),
        ({"fork": {"in": False}}, "ac"),
        ({"version": {"in": "3.10"}}, "a"),
        ({"day": {"min": "2026-02-01", "max": "2026-03-01"}}, "bc"),
        ({"day": {"max": 2026}}, "abc"),
        ({"version": {"min": "2026-01-01"}}, ""),
    ],
)
def test_where_gives_the_same_in_every_format(mill, suffix, where, kept):
    columns = {"id": list("abcd"), "text": list("wxyz"), "stars": [0, 5, 10, None], "fork": [False, True, False, None]}
    columns |= {"version": ["3.10", "3.1", "2", None], "day": [*(dt.datetime(2026, n, 1, 9) for n in (1, 2, 3)), None]}
    table, file = pa.table(columns), mill.input / f"a.{suffix}"
    rows = [row | {"day": row["day"] and row["day"].isoformat()} for row in table.to_pylist()]
    if suffix == "csv":
        with file.open("w") as stream:
            csv.writer(stream).writerows([list(columns), *(row.values() for row in rows)])
    else:
        pq.write_table(table, file) if suffix == "parquet" else write_jsonl(file, rows)
    assert "".join(mill.curate(where=where).documents) == kept


def test_where_reaches_into_objects_and_lists_and_refuses_a_misspelt_field(mill):
    licenses = {"a": ["mit"], "b": ["mit", "gpl"], "c": []}
    write_jsonl(
        mill.input / "a.jsonl", [{"id": id, "text": id, "meta": {"licenses": own}} for id, own in licenses.items()]
    )
    assert list(mill.curate(where={"meta.licenses": {"in": ["mit", "bsd"]}}).documents) == ["a"]
    with pytest.raises(UserError, match="no document has the field licence"):
        mill.curate(where={"licence": {"not_in": "gpl"}})


@pytest.mark.parametrize("end", ["top", "bottom"])
def test_a_share_is_exact_within_each_source_and_among_what_the_rules_keep(mill, monkeypatch, end):
    monkeypatch.setattr(selection, "MOST_FETCHED_KEYS", 3)
    monkeypatch.setattr(selection, "DOCUMENTS_PER_PIECE", 50)
    monkeypatch.setattr("corpusmill.stages.plan.run.shard_size", lambda total: 9000)
    counts = {name: random.Random(name).choices(range(low, low + 12), k=200) for name, low in (("a", 12), ("b", 40))}
    given = sources(
        mill, **{name: ["Short.", *(prose(n, size) for n, size in enumerate(own))] for name, own in counts.items()}
    )
    dataset = mill.curate(sources=given, quality=True, filter={"word_count": {end: 0.1}})
    for name, own in counts.items():
        kept = sorted(row["word_count"] for row in dataset.rows("documents") if row["source_name"] == name)
        assert kept == sorted(sorted(own, reverse=end == "top")[:20])
    assert {row["reason"]: row["documents"] for row in dataset.report["removed"]} == {
        f"word_count_not_in_{end}": 360,
        "too_short": 2,
    }
    assert [row["best_dropped"] for row in dataset.report["cutoffs"]] == [
        sorted(own, reverse=end == "top")[20] for own in counts.values()
    ]
    charted = [one for one in dataset.report["signals"] if one["signal"] == "word_count"]
    assert [sum(one["kept"]) for one in charted] == [20, 20]


def test_where_refuses_a_number_that_a_spreadsheet_has_formatted(mill):
    (mill.input / "a.csv").write_text('text,stars\nOne,"1,200"\n')
    with pytest.raises(UserError, match="'1,200' could mean several numbers"):
        mill.curate(where={"stars": {"min": 5}})
