import datetime as dt

import pytest

from corpusmill.errors import UserError
from corpusmill.recipe.dates import on_date, parse_date
from corpusmill.recipe.loading import load_recipe, parse_recipe


def recipe(input, **settings):
    return load_recipe({"input": input, "output": "/out", **settings})


@pytest.mark.parametrize(
    ("input", "path", "name"),
    [
        ("/in/{date}", "/in/2026-10-26", "2026-10-26"),
        ("s3://in/{date:YYYY/MM/DD}/*.gz", "s3://in/2026/10/26/*.gz", "2026-10-26"),
        ("/in/{date-1d}", "/in/2026-10-25", "2026-10-26"),
        ("/in/day={date}/{date:HH}", "/in/day=2026-10-26/00", "2026-10-26"),
        ("/in/{date:YYYY-MM-DD[T]HH:mm}", "/in/2026-10-26T00:30", "2026-10-26T003000+0100"),
        ("/in/{date-24h:DD HH}", "/in/25 01", "2026-10-26"),
        ("/in/{date:YYYY-MM}/{{date}} {x} {{ ds }}", "/in/2026-10/{{date}} {x} {{ ds }}", "2026-10-01"),
    ],
)
def test_paths_follow_the_date_in_the_schedules_time_zone(input, path, name):
    dated, date = on_date(
        recipe(input, schedule={"cron": "30 0 * * *", "timezone": "europe/berlin"}), "2026-10-25T23:30Z"
    )
    assert (dated.input, date.name) == ((path,), name)


def test_output_work_and_against_follow_it_too():
    given = recipe("/in", output="/out/{date}", work="/w/{date}", dedup={"against": "/out/{date-1w}"})
    dated, date = on_date(given, "2026-12-25T14:03:09")
    assert date.name == "2026-12-25"
    assert (dated.output, dated.work, dated.dedup.against) == ("/out/2026-12-25", "/w/2026-12-25", ("/out/2026-12-18",))


def test_a_date_without_an_offset_is_local():
    given = recipe("/in/{date}", schedule={"timezone": "America/Los_Angeles"})
    for date in ("2026-12-25", dt.date(2026, 12, 25), dt.datetime(2026, 12, 25)):
        assert parse_date(given, date).isoformat() == "2026-12-25T00:00:00-08:00"
    with pytest.raises(UserError, match="'25/12/2026' is not a date"):
        parse_date(given, "25/12/2026")
    with pytest.raises(UserError, match="would change nothing"):
        parse_date(recipe("/in"), "2026-12-25")


@pytest.mark.parametrize("schedule", ["@daily", {"cron": "0 2 * * *", "timezone": "Asia/Tokyo"}, {"asset": "s3://a/b"}])
def test_a_schedule_survives_the_way_to_a_job(schedule):
    given = recipe("/in", schedule=schedule)
    assert parse_recipe(given.to_dict()) == given


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input": "/in/{date:%Y-%m-%d}"}, "pendulum's tokens"),
        ({"input": "/in/{date:yyyy-MM-dd}"}, "pendulum's tokens"),
        ({"input": "/in/{date:year=YYYY/month=MM}"}, "put words outside"),
        ({"input": "/in/{date:ds=YYYY-MM-DD}"}, "put words outside"),
        ({"schedule": {"asset": "out/web"}}, "absolute path"),
        ({"input": "/in/{date-1}"}, "is not a date"),
        ({"schedule": {"cron": "@daily", "timezone": "Berlin"}}, "unknown time zone 'Berlin'"),
        ({"schedule": {"cron": "@daily", "asset": "a"}}, "either cron or asset"),
        ({"schedule": {"corn": "@daily"}}, "did you mean 'cron'"),
        ({"output": "/out/{date}", "dedup": {"incremental": True}}, "keeps all dates in one output"),
        ({"dedup": {"exact": False, "fuzzy": False, "incremental": True}}, "need exact or fuzzy"),
        ({"cluster": {"storage": {"endpoint": "http://key:secret@host"}}}, "without credentials"),
        ({"cluster": {"kind": "existing", "conn_id": "a", "storage": {"conn_id": "b"}}}, "leave storage out"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        load_recipe({"input": "/in", "output": "/out", **settings})
