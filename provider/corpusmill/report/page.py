"""The report as one page, for `report.html` and for Airflow's Curation tab. It has no script, and loads nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
import yaml

from corpusmill.report import charts, wording
from corpusmill.report.not_read import not_read
from corpusmill.report.notices import notices
from corpusmill.report.summary import sections, unjudged, without_variables

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


@dataclass(frozen=True)
class Step:
    """A task of a run, with all its mapped instances."""

    name: str
    state: str
    """pending, running, done, failed or skipped."""
    done: int
    count: int
    outcome: str
    notes: Sequence[tuple[str, str]]
    """What each instance is doing or failed for, with its label."""


@dataclass(frozen=True)
class Curation:
    name: str = ""
    """Of its task group."""
    steps: Sequence[Step] = ()
    report: Mapping[str, Any] | None = None
    dataset: str = ""
    examples: Sequence[Mapping[str, Any]] | None = None


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("corpusmill.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: round(value, 2) if isinstance(value, float) else value,
    )
    environment.filters |= {
        **{function.__name__: function for function in (wording.number, wording.percent, wording.duration)},
        "meaning": wording.meaning,
        "yaml": lambda settings: yaml.safe_dump(without_variables(settings), sort_keys=False, allow_unicode=True),
    }
    environment.globals |= {"charts": charts, "unjudged": unjudged, "not_read": not_read, "policy": POLICY}
    environment.globals |= {"notices": notices, "sections": sections}
    return environment.get_template("page.html")


def render(curations: Sequence[Curation], reasons: Mapping[str, str], *, refresh_seconds: int | None = None) -> str:
    """`reasons` is what the stages' reasons for a drop mean."""
    return _template().render(curations=curations, reasons=reasons, refresh_seconds=refresh_seconds)
