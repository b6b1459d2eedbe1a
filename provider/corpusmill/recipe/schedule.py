"""The recipe's `schedule`: a cron expression alone, or a section."""

from collections.abc import Mapping
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, field_validator, model_validator

from corpusmill.recipe.section import Section, Several


def _cron(expression: str) -> str:
    from croniter import croniter

    if expression not in ("@once", "@quarterly") and not croniter.is_valid(expression):
        raise ValueError(f"{expression!r} is neither a cron expression nor a preset such as '@daily'")
    return expression


def _asset(name: str) -> str:
    if "/" in name and "://" not in name and not name.startswith("/"):
        raise ValueError(f"an output's asset is its absolute path or its address, not {name!r}")
    return name.rstrip("/")


class Schedule(Section):
    cron: Annotated[str, AfterValidator(_cron)] | None = Field(
        default=None, description="A cron expression, or a preset such as `@daily`."
    )
    asset: Several[Annotated[str, Field(pattern=r"\S"), AfterValidator(_asset)]] = Field(
        default=(),
        description="In place of `cron`: run after an event of any of these Airflow assets. A value with a slash is "
        "an absolute path or a URI, such as another recipe's `output`. Any other value is an asset's name.",
    )
    timezone: str | None = Field(
        default=None,
        description="Such as `Europe/Berlin`. By default, `cron` is in Airflow's default zone, and dates in paths "
        "are in UTC.",
    )

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, timezone: str | None) -> str | None:
        if timezone is None:
            return None
        if known := next((name for name in available_timezones() if name.lower() == timezone.lower()), None):
            return known
        raise ValueError(f"unknown time zone {timezone!r}; give a name such as Europe/Berlin")

    @model_validator(mode="after")
    def _has_one_cause(self) -> Self:
        if self.cron and self.asset:
            raise ValueError("give either cron or asset")
        return self


def _schedule(given: Any) -> str | Schedule | None:
    if isinstance(given, Mapping | Schedule):
        return Schedule.model_validate(given)
    return None if given is None else _cron(str(given))


AnySchedule = Annotated[
    str | Schedule | None,
    PlainValidator(_schedule, json_schema_input_type=Schedule | str | None),
    PlainSerializer(lambda given: given.model_dump(mode="json") if isinstance(given, Schedule) else given),
]
