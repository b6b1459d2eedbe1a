"""The columns that a recipe adds to the usual signals, and whether its bounds have something to bound."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from corpusmill.recipe.extensions import Classifier, Container
from corpusmill.recipe.llm import LlmClassifier, llms
from corpusmill.recipe.model_settings import Perplexity
from corpusmill.recipe.section import unknown
from corpusmill.recipe.signals import PII_ON_REQUEST, SECTION_OF_SIGNAL, SIGNALS_OF_RULE_SET, pii_signal
from corpusmill.recipe.stage_settings import Boilerplate, Decontaminate, Dedup, Pii, Quality

BOILERPLATE_LINES = "boilerplate_line_count"
REPEATED_BYTES = "repeated_byte_count"
REPEATED_FROM = "repeated_from"
SUBSTRING_DUPLICATE = "substring_duplicate"
CONTAMINATION = "contamination_count"
CONTAMINATION_LABELS = ("contaminated_by", "contaminated_item")
PERPLEXITY = "perplexity"
SOURCE_NAME = "source_name"
MESSAGES = "messages"
_SECTIONS = {**SECTION_OF_SIGNAL, BOILERPLATE_LINES: "boilerplate", CONTAMINATION: "decontaminate"}
_RESERVED = (
    *("id", "text", "language", "source_file", "source_position", "input", "document", "edits", "twin"),
    *("stage", "reason", "is_empty", "duplicate_of", "duplicate_in", "file", "position", *SECTION_OF_SIGNAL),
)


class Sections(Protocol):
    """What this module reads of a recipe, which calls it while it is being validated."""

    @property
    def boilerplate(self) -> Boilerplate | None: ...
    @property
    def classifiers(self) -> Mapping[str, Classifier | LlmClassifier]: ...
    @property
    def containers(self) -> Mapping[str, Container]: ...
    @property
    def decontaminate(self) -> Decontaminate | None: ...
    @property
    def dedup(self) -> Dedup | None: ...
    @property
    def filter(self) -> Mapping[str, Any] | None: ...
    @property
    def perplexity(self) -> Perplexity | None: ...
    @property
    def pii(self) -> Pii | None: ...
    @property
    def quality(self) -> Quality | None: ...


@dataclass(frozen=True)
class Added:
    name: str
    by: str
    """The section, or the name of the stage, container or classifier."""
    is_label: bool = False
    """Text, which no bound or histogram takes."""


def columns_of(by: str, signals: Sequence[str], labels: Sequence[str] = ()) -> list[Added]:
    return [*(Added(name, by) for name in signals), *(Added(name, by, is_label=True) for name in labels)]


def requested_pii_signals(recipe: Sections) -> list[str]:
    return [pii_signal(kind) for kind in PII_ON_REQUEST if recipe.pii and kind in recipe.pii.entities]


def added_by_recipe(recipe: Sections) -> list[Added]:
    """All but the Python stages' columns."""
    added = columns_of("boilerplate", [BOILERPLATE_LINES]) if recipe.boilerplate else []
    if recipe.dedup and recipe.dedup.substring:
        added += columns_of("dedup.substring", [REPEATED_BYTES], [REPEATED_FROM])
    for rules in dict.fromkeys(recipe.quality.rules if recipe.quality else ()):
        added += columns_of("quality", SIGNALS_OF_RULE_SET.get(rules, ()))
    added += columns_of("pii", requested_pii_signals(recipe))
    added += columns_of("perplexity", [PERPLEXITY]) if recipe.perplexity else []
    added += columns_of("decontaminate", [CONTAMINATION], CONTAMINATION_LABELS) if recipe.decontaminate else []
    for name, container in recipe.containers.items():
        added += columns_of(name, container.signals, container.labels)
    for name in recipe.classifiers:
        added += columns_of(name, [f"{name}_score"], [f"{name}_label"])
    return added


def check_signals(recipe: Sections, of_stages: Sequence[Added] | None) -> None:
    """Raises ValueError. `of_stages` is None while the Python stages' columns are unknown."""
    added = [*added_by_recipe(recipe), *(of_stages or ())]
    names = Counter([*_RESERVED, *(column.name for column in added)])
    if taken := [column for column in added if names[column.name] > 1]:
        raise ValueError(f"{taken[-1].by} would add the column {taken[-1].name}, and that name is taken")
    for name, llm in llms(recipe).items():
        if f"{name}_score" in (recipe.filter or {}) and not llm.scores:
            raise ValueError(f"filter: {name}_score needs labels that are numbers, or else classifiers.{name}.label")
    numbers = [column.name for column in added if not column.is_label]
    for signal in (signal for signal in recipe.filter or {} if signal not in numbers):
        if any(column.name == signal for column in added):
            raise ValueError(f"filter: {signal} is text, and only numbers have bounds")
        if signal in _SECTIONS and getattr(recipe, _SECTIONS[signal]) is None:
            raise ValueError(f"filter: {signal} needs the {_SECTIONS[signal]} section, which is off")
        if _SECTIONS.get(signal) == "dedup" and recipe.dedup and not (recipe.dedup.exact or recipe.dedup.fuzzy):
            raise ValueError(f"filter: {signal} needs dedup.exact or dedup.fuzzy, which are both off")
        if signal == REPEATED_BYTES and of_stages is not None:
            raise ValueError(f"filter: {signal} needs dedup.substring, which is off")
        if signal == PERPLEXITY and of_stages is not None:
            raise ValueError(f"filter: {signal} needs the perplexity section, which is off")
        for kind in PII_ON_REQUEST if of_stages is not None else ():
            if signal == pii_signal(kind):
                raise ValueError(f"filter: {signal} needs {kind} in pii.entities")
        for name, signals in SIGNALS_OF_RULE_SET.items() if of_stages is not None else ():
            if signal in signals:
                raise ValueError(f"filter: {signal} needs {name} in quality.rules")
        if signal not in _SECTIONS and of_stages is not None:
            raise ValueError("filter: " + unknown("signal", signal, [*numbers, *SECTION_OF_SIGNAL]))
