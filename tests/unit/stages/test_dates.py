import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusmill.errors import NoInputError, UserError
from tests.support.data import Dataset, prose, write_jsonl
from tests.support.inline import Mill

DAYS = {1: [0, 1, 2], 2: [1, 2, 3, 4], 3: [0, 4, 5]}


def fill(mill, day, seeds, file="a"):
    records = [{"id": str(seed), "text": f"{prose(seed)} day {day}"} for seed in seeds]
    write_jsonl(mill.input / f"2026-12-0{day}" / f"{file}.jsonl", records)


def daily(mill):
    return {"input": mill.input / "{date}", "dedup": {"incremental": True}}


def run(mill, day, time="", **own):
    return mill.curate(f"2026-12-0{day}{time}", **daily(mill) | own)


def catalogue(mill):
    entries = [json.loads(file.read_text()) for file in sorted(mill.output.glob("catalogue/*"))]
    return {entry["date"]: sorted(Dataset(mill.output, mill.output / entry["dataset"]).documents) for entry in entries}


def published(mill):
    files = (file for file in mill.output.rglob("*") if file.is_file())
    own = (file for file in files if file.relative_to(mill.output).parts[0] not in ("work", "events"))
    return {file: file.stat().st_mtime_ns for file in own}


@pytest.fixture
def filled(mill):
    for day, seeds in DAYS.items():
        fill(mill, day, seeds)
    return mill


def test_three_days_publish_each_document_once_and_the_middle_one_again_changes_nothing(filled):
    *_, last = (run(filled, day) for day in DAYS)
    assert catalogue(filled) == {"2026-12-01": ["0", "1", "2"], "2026-12-02": ["3", "4"], "2026-12-03": ["5"]}
    before = published(filled)
    run(filled, 2, "T17:45")
    assert (published(filled), filled.redone(), filled.results["publish"]["new"]) == (before, [], False)
    assert Dataset(filled.output).path == last.path


def test_a_late_or_changed_day_repeats_nothing_of_a_later_one_and_latest_stays(filled):
    run(filled, 1)
    last = run(filled, 3)
    assert list(run(filled, 2).documents) == ["3"]
    fill(filled, 2, [5, 6], "b")
    assert list(run(filled, 2).documents) == ["3", "6"]
    assert Dataset(filled.output).path == last.path == run(filled, 3).path


@settings(max_examples=4)
@given(st.lists(st.tuples(st.sampled_from([1, 2, 3]), st.sets(st.integers(0, 5), min_size=1)), min_size=4, max_size=5))
def test_in_any_order_of_growing_days_each_document_is_published_once(steps):
    with tempfile.TemporaryDirectory() as folder:
        mill, seen = Mill(Path(folder)), set()
        for number, (day, seeds) in enumerate(steps):
            fill(mill, day, sorted(seeds), number)
            run(mill, day)
            seen |= set(map(str, seeds))
            assert sorted(id for ids in catalogue(mill).values() for id in ids) == sorted(seen)


def test_after_a_day_has_changed_reruns_come_to_rest(filled):
    run(filled, 1), run(filled, 2)
    fill(filled, 1, [7], "b")
    run(filled, 1), run(filled, 2)
    before = published(filled)
    run(filled, 1), run(filled, 2)
    assert published(filled) == before


def test_a_set_is_new_until_the_output_names_it(filled):
    run(filled, 1)
    for file in (filled.output / "latest.json", *filled.output.glob("catalogue/*")):
        file.unlink()  # As if the run had died after its report.
    run(filled, 1)
    assert filled.results["publish"]["new"]


def test_a_day_with_nothing_new_is_entered_but_not_followed(filled):
    first = run(filled, 1)
    fill(filled, 4, [0, 1])
    run(filled, 4)
    assert (catalogue(filled)["2026-12-04"], filled.results["publish"]["new"]) == ([], False)
    assert Dataset(filled.output).path == first.path


def test_an_output_can_become_incremental_but_cannot_go_back(filled):
    undated = {"input": filled.input / "2026-12-01", "dedup": True}
    filled.curate(**undated)
    run(filled, 2), run(filled, 3)
    assert catalogue(filled) == {"undated": ["0", "1", "2"], "2026-12-02": ["3", "4"], "2026-12-03": ["5"]}
    with pytest.raises(UserError, match="holds data sets by date"):
        filled.curate(**undated)


def test_of_two_days_that_ran_side_by_side_the_second_to_finish_is_refused(filled):
    stages = ["plan", "ingest", "exact_dedup", "fuzzy_dedup", "split", "filter"]
    plan = filled.stages(stages, date="2026-12-02", **daily(filled))["plan"]["plan"]
    run(filled, 1)
    with pytest.raises(UserError, match="another date was published while this one ran"):
        filled.stages(["publish"], date="2026-12-02", plan=plan, **daily(filled))
    assert list(catalogue(filled)) == ["2026-12-01"]
    assert list(run(filled, 2).documents) == ["3", "4"]


def test_against_an_output_means_all_of_its_dates(filled, tmp_path):
    run(filled, 1), run(filled, 2)
    other = Mill(tmp_path / "other")
    assert list(other.curate(input=filled.input / "2026-12-03", dedup={"against": filled.output}).documents) == ["5"]


def test_one_growing_folder_gives_each_run_what_is_new(mill):
    for hour, seeds in ((6, [0, 1]), (7, [1, 2])):
        fill(mill, 1, seeds, hour)
        run(mill, 1, f"T0{hour}:00", input=mill.input)
    assert catalogue(mill) == {"2026-12-01T060000+0000": ["0", "1"], "2026-12-01T070000+0000": ["2"]}


@pytest.mark.parametrize("left", [None, "_SUCCESS", "empty.jsonl", "blank.jsonl"])
def test_a_day_without_input_is_skipped_and_leaves_the_output_alone(filled, left):
    run(filled, 1)
    before = published(filled)
    if left:
        (filled.input / "2026-12-04").mkdir()
        (filled.input / "2026-12-04" / left).write_text("" if left == "empty.jsonl" else "\n")
    with pytest.raises(NoInputError, match="2026-12-04"):
        run(filled, 4)
    assert published(filled) == before
    assert any('"stage_skipped"' in file.read_text() for file in filled.output.glob("events/*/*"))


def test_a_wrong_folder_is_no_quiet_day(filled):
    for input in (filled.input / "typo" / "{date}", [filled.input / "{date}", filled.input / "typo"]):
        with pytest.raises(UserError, match="typo") as raised:
            run(filled, 1, input=input)
        assert raised.type is not NoInputError


def test_a_glob_that_misses_the_days_files_is_no_quiet_day(filled):
    input = filled.input / "{date:YYYY-MM-DD}" / "*.parquet"
    with pytest.raises(UserError, match="2026-12-01 holds files, but none"):
        run(filled, 1, input=input)
    with pytest.raises(NoInputError):
        run(filled, 4, input=input)


def test_an_empty_input_without_a_date_is_no_quiet_day(mill):
    (mill.input / "a.jsonl").write_text("\n")
    with pytest.raises(UserError, match="holds no records") as raised:
        mill.curate(output=mill.output / "{date}")
    assert raised.type is not NoInputError


def test_one_missing_input_of_two_is_reported(filled):
    report = run(filled, 1, input=[filled.input / "{date-1d}", filled.input / "{date}"]).report
    assert report["missing_inputs"] == [f"{filled.input}/2026-11-30"]
    assert [row["read"] for row in report["inputs"]] == [0, 3]


@pytest.mark.parametrize(
    ("gates", "message"),
    [({"min_documents": 3}, "min_documents is 3. 2 near_duplicate"), ({"max_removal_rate": 0.4}, "50.0% were removed")],
)
def test_a_gate_stops_the_publish(filled, gates, message):
    run(filled, 1)
    before = published(filled)
    with pytest.raises(UserError, match=f"2 of 4 documents were kept.*{message}"):
        run(filled, 2, gates=gates)
    assert published(filled) == before
    run(filled, 2, gates={"min_documents": 2, "max_removal_rate": 0.5})
    assert filled.redone() == ["publish"]
