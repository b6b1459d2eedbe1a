"""A recipe on one date."""

import datetime as dt
from dataclasses import dataclass

from corpusmill.errors import UserError
from corpusmill.recipe.date_fields import fill_in, finest_unit, has_date
from corpusmill.recipe.models import Recipe


@dataclass(frozen=True)
class RunDate:
    name: str
    """In the catalogue. Two runs that read the same paths have the same name, whatever their time of day."""
    time: str
    inputs: tuple[str, ...]
    """The recipe's, before the date was filled in."""


def _paths(recipe: Recipe) -> list[str]:
    return [*recipe.inputs, recipe.output, recipe.work_location, *(recipe.dedup.against if recipe.dedup else ())]


def is_dated(recipe: Recipe) -> bool:
    return recipe.incremental or any(map(has_date, _paths(recipe)))


def parse_date(recipe: Recipe, given: str | dt.date | None) -> dt.datetime:
    """A date or time without an offset is in the schedule's time zone. None is now."""
    import pendulum

    if given is not None and not is_dated(recipe):
        raise UserError("A date would change nothing: no path holds {date}, and dedup.incremental is off.")
    try:
        moment = dt.datetime.fromisoformat(str(given or pendulum.now("UTC")))
    except ValueError:
        raise UserError(f"{given!r} is not a date. Write it as 2026-12-25 or 2026-12-25T14:00.") from None
    return pendulum.instance(moment, tz=recipe.timezone)


def on_date(recipe: Recipe, moment: str | None) -> tuple[Recipe, RunDate | None]:
    if not is_dated(recipe):
        return recipe, None
    import pendulum

    date = pendulum.instance(parse_date(recipe, moment)).in_timezone(recipe.timezone)
    filled: dict[str, object] = {
        "input": tuple(fill_in(path, date) for path in recipe.input),
        "sources": {
            name: source.model_copy(update={"input": tuple(fill_in(path, date) for path in source.input)})
            for name, source in recipe.sources.items()
        },
        "output": fill_in(recipe.output, date),
        "work": recipe.work and fill_in(recipe.work, date),
    }
    if recipe.dedup:
        against = tuple(fill_in(path, date) for path in recipe.dedup.against)
        filled["dedup"] = recipe.dedup.model_copy(update={"against": against})
    start = date.start_of(finest_unit(recipe.inputs if recipe.incremental else _paths(recipe)) or "second")
    name = start.to_date_string() if start == start.start_of("day") else start.format("YYYY-MM-DD[T]HHmmssZZ")
    return recipe.model_copy(update=filled), RunDate(name, start.isoformat(), recipe.inputs)
