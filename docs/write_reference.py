"""Writes reference.md from the recipe's models. `make reference` runs it."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic.fields import FieldInfo
from pydantic.json_schema import JsonSchemaValue, models_json_schema

from corpusmill.recipe.bounds import Bound
from corpusmill.recipe.cluster import UNITS, ClusterSettings, ExistingSettings, LocalSettings
from corpusmill.recipe.extensions import Classifier, Container, OwnStage
from corpusmill.recipe.fluid import Fluid
from corpusmill.recipe.kuberay import Group, KubeRaySettings, Pods, RaySettings, Site, Workers
from corpusmill.recipe.kubernetes_values import SecretKey
from corpusmill.recipe.llm import LlmClassifier
from corpusmill.recipe.models import Recipe
from corpusmill.recipe.pool import Member, PoolSettings
from corpusmill.recipe.schema import AsWritten
from corpusmill.recipe.section import Section
from corpusmill.recipe.sources import DocumentSections, Source
from corpusmill.recipe.spellings import YES_OR_NO
from corpusmill.recipe.where import Condition

PAGE = Path(__file__).with_name("reference.md")
_LEAD = """<!-- Generated from the models by `make reference`. Edit their descriptions, not this page. -->

# Recipe reference

Every key of a [recipe](recipes.md), with the defaults of the `default` preset. A time is seconds, or has a unit: `s`, `m`, `h` or `d`.
"""  # noqa: E501
# The sections that have a table. Any other is spelt out in the table of the key that holds it.
_TABLES: dict[type[Section], tuple[str, str]] = {
    Recipe: ("The recipe", ""),
    DocumentSections: ("Document sections", "In the recipe itself, or in an entry of `sources`."),
    Source: ("Source", "An entry of `sources`."),
    Condition: ("Condition", "An entry of `where`."),
    OwnStage: ("Stage", "An entry of `stages`."),
    Container: ("Container", "An entry of `containers`."),
    Classifier: ("Classifier", "An entry of `classifiers`."),
    LlmClassifier: ("Language model", "An entry of `classifiers` with `kind: llm`."),
    Bound: ("Bound", "An entry of `filter`."),
    ClusterSettings: ("Cluster", "For every kind: `local`, which is the default, `existing`, `kuberay` and `pool`."),
    LocalSettings: ("Local cluster", ""),
    ExistingSettings: ("Existing cluster", ""),
    KubeRaySettings: ("KubeRay cluster", ""),
    PoolSettings: ("Pool cluster", ""),
    RaySettings: ("Ray on Kubernetes", "For `kuberay` and `pool`."),
    Site: ("Kubernetes access", ""),
    Pods: ("Pods", "In `cluster`, these keys apply to all pods. A group's own values are added to them."),
    Group: ("Group of pods", ""),
    Workers: ("Workers", ""),
    Fluid: ("Fluid", ""),
    SecretKey: ("Secret value", ""),
    Member: ("Cluster in a pools' file", "Not part of a recipe: see [Pools](pools.md#the-pools-file)."),
}


@cache
def _definitions() -> dict[str, JsonSchemaValue]:
    _, schema = models_json_schema([(model, "validation") for model in _TABLES], schema_generator=AsWritten)
    return dict(schema["$defs"])


def _link(model: type[Section]) -> str:
    title = _TABLES[model][0]
    return f"[{title}](#{title.lower().replace(chr(39), '').replace(' ', '-')})"


def _code(value: Any) -> str:
    if isinstance(value, tuple):
        return f"`[{', '.join(value)}]`"
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def _number(form: JsonSchemaValue) -> str:
    kind = "whole number" if form["type"] == "integer" else "number"
    least, most = form.get("minimum"), form.get("maximum")
    return kind + ("" if least is None else f" from {least:,}") + ("" if most is None else f" to {most:,}")


def _words(form: JsonSchemaValue) -> list[str]:
    """The values that a schema allows."""
    if "anyOf" in form:
        return list(dict.fromkeys(word for one in form["anyOf"] for word in _words(one)))
    if "$ref" in form:
        name = form["$ref"].rpartition("/")[2]
        tables = [_link(model) for model in _TABLES if model.__name__ == name]
        return tables or ["section" if _definitions()[name] else "anything"]
    if "const" in form or "enum" in form:
        values = form.get("enum") or [form["const"]]
        # Entities may be written in either case, and are listed once.
        return [
            _code(one) for one in values if one != "" and (one == str(one).upper() or str(one).upper() not in values)
        ]
    if form.get("title") == "time":
        return ["time"]
    if form.get("type") in ("boolean", YES_OR_NO["type"]):
        return ["`true`", "`false`"]
    if form.get("type") in ("integer", "number"):
        return [_number(form)]
    if form.get("type") == "object":
        values = " or ".join(word for word in _words(form["additionalProperties"]) if not word.startswith("`"))
        return ["mapping" if values in ("text", "anything", "mapping") else f"mapping to {values}"]
    return {"null": [], "array": ["a list of them"], "None": ["anything"]}.get(str(form.get("type")), ["text"])


def _default(field: FieldInfo, words: list[str]) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if "`true`" in words:
        return _code(value is not None and value is not False)
    if words == ["time"]:
        unit = next(unit for unit in reversed(UNITS) if value % UNITS[unit] == 0)
        return _code(f"{value // UNITS[unit]:.0f}{unit}")
    first = value[0] if isinstance(value, tuple) and value else value
    if isinstance(value, tuple) and len(value) == len(words) - 1 > 1:
        return "all"
    return _code(value) if isinstance(first, str | int | float) and first != "" else ""


def _sections_in(annotation: Any) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)


def _rows(model: type[Section], path: str = "") -> Iterator[str]:
    # The schema has the four kinds in place of their common base.
    keys = _definitions()[(LocalSettings if model is ClusterSettings else model).__name__]["properties"]
    for name, field in model.model_fields.items():
        if name not in model.__annotations__ or (model is ClusterSettings and name == "kind"):
            continue
        name = field.alias or name
        words = _words(keys[name])
        takes = ", ".join([*words[:-2], " or ".join(words[-2:])])
        default = "" if "const" in keys[name] else _default(field, words)
        yield f"| `{path}{name}` | {takes} | {default} | {field.description} |".replace("|  |", "| |")
        for inner in dict.fromkeys(_sections_in(field.annotation)):
            if inner not in _TABLES:
                yield from _rows(inner, f"{path}{name}{'.NAME' if keys[name].get('type') == 'object' else ''}.")


def _table(model: type[Section]) -> str:
    title, lead = _TABLES[model]
    if bases := [_link(base) for base in model.__bases__ if base in _TABLES]:
        lead = f"{lead} It has the keys of {' and '.join(bases)}, and these.".lstrip()
    # Keys from a base that has no table of its own.
    inherited = [base for base in model.__bases__ if issubclass(base, Section) and base not in (Section, *_TABLES)]
    rows = [row for part in (*inherited, model) for row in _rows(part)]
    table = "\n".join(["| key | takes | default | meaning |", "| --- | --- | --- | --- |", *rows])
    return "\n\n".join(filter(None, [f"## {title}", lead, table])) + "\n"


def reference() -> str:
    return "\n".join([_LEAD, *map(_table, _TABLES)])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
