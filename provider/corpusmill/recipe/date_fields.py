"""The run's date in a path: `{date}`, `{date:YYYY/MM/DD}`, `{date-1d}`. Any other brace is part of a name."""

import re
from collections.abc import Iterable
from datetime import datetime

_FIELD = re.compile(r"(?<!\{)\{date(?:([+-]\d{1,4})([hdw]))?(?::([^{}]+))?\}")
_MEANT_AS_FIELD = re.compile(r"(?<!\{)\{ *date *(?:[:+-][^{}]*)?\}")
_DEFAULT_FORMAT = "YYYY-MM-DD"
_OFFSETS = {"h": "hours", "d": "days", "w": "weeks"}
_WORD = re.compile(r"[^\W\d_YQMDdEHhmsSAZzXxT]|\w=")
# pendulum's tokens for each unit, from the finest.
_UNITS = {"second": "sSXx", "minute": "m", "hour": "HhA", "day": "DdE", "month": "MQ", "year": "Y"}


def has_date(path: str) -> bool:
    return _FIELD.search(path) is not None


def check_dates(path: str) -> None:
    for meant in _MEANT_AS_FIELD.findall(path):
        if not _FIELD.fullmatch(meant) or re.search("%|yy|YYYY.?mm|MM.?dd(?!d)", meant):
            raise ValueError(
                f"{meant} is not a date; write {{date}}, {{date-1d}} or, in pendulum's tokens, {{date:YYYY/MM/DD}}"
            )
        if _WORD.search(re.sub(r"\[.*?\]", "", meant.partition(":")[2])):
            raise ValueError(
                f"the letters in {meant} would all be read as tokens; put words outside, as in day={{date}}"
            )


def before_date(path: str) -> str:
    """The folder that is the same on every date."""
    return _FIELD.split(path)[0].rpartition("/")[0]


def steps_after_date(path: str) -> int:
    return _FIELD.split(path)[-1].count("/")


def finest_unit(paths: Iterable[str]) -> str | None:
    formats = [form or _DEFAULT_FORMAT for path in paths for *_, form in _FIELD.findall(path)]
    tokens = set(re.sub(r"\[.*?\]", "", "".join(formats)))
    return next((unit for unit, own in _UNITS.items() if tokens & set(own)), None)


def fill_in(path: str, date: datetime) -> str:
    import pendulum

    def spelt(field: re.Match[str]) -> str:
        count, unit, form = field.groups()
        moved = pendulum.instance(date).add(**({_OFFSETS[unit]: int(count)} if count else {}))
        return moved.format(form or _DEFAULT_FORMAT, locale="en")

    return _FIELD.sub(spelt, path)
