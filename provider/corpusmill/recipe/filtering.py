"""Which rules `filter` applies to a language, in order. The first that a document breaks is its reason."""

from dataclasses import dataclass, replace
from typing import Literal

from corpusmill.recipe.added_signals import CONTAMINATION
from corpusmill.recipe.fineweb2 import fineweb2_rules, limits_for
from corpusmill.recipe.models import Recipe
from corpusmill.recipe.rules import RULE_SETS, Rule, Side

RULE_SETTINGS = ("filter", "decontaminate", "language.min_score", "quality.rules", "pii.action", "toxicity.model")
"""The keys that `rules_for` reads."""
_TOXIC = Rule("toxic", "toxic_fraction", "max", 0.2)
_SIDES: dict[Side, str] = {"min": "below_min", "max": "above_max"}


def _built_in(recipe: Recipe, language: str) -> list[Rule]:
    # First, so that every document that quotes a benchmark says so, whatever else is wrong with it.
    rules = [Rule("contaminated", CONTAMINATION, "max", 0)] if recipe.decontaminate else []
    if recipe.language and (score := recipe.language.min_score):
        limit = limits_for(language).language_score if score == "fineweb2" else score
        rules.append(Rule("language_uncertain", "language_score", "min", limit))
    for name in recipe.quality.rules if recipe.quality else ():
        rules += fineweb2_rules(language) if name == "fineweb2" else RULE_SETS[name]
    if recipe.pii and recipe.pii.action == "drop":
        rules.append(Rule("contains_pii", "pii_count", "max", 0))
    if recipe.toxicity:
        rules.append(_TOXIC)
    return rules


def rules_for(recipe: Recipe, language: str) -> list[Rule]:
    """A bound in `filter` moves or lifts the rules on its signal and side. Where there is none, it is a new rule."""
    if recipe.filter is None:
        return []
    rules = _built_in(recipe, language)
    for signal, bound in recipe.filter.items():
        for side, wording in _SIDES.items():
            limit = bound.limit(side, language)
            if limit is None:
                continue
            moved = [rule for rule in rules if (rule.signal, rule.side) == (signal, side)]
            if limit is False:
                rules = [rule for rule in rules if rule not in moved]
            elif moved:
                named = getattr(bound.languages.get(language), side, None) is not None
                rules = [
                    replace(rule, limit=limit, english_only=rule.english_only and not named) if rule in moved else rule
                    for rule in rules
                ]
            else:
                rules.append(Rule(f"{signal}_{wording}", signal, side, limit))
    return rules


@dataclass(frozen=True)
class Ranking:
    """Keeps a share of the documents that the rules keep."""

    signal: str
    end: Literal["top", "bottom"]
    share: float

    @property
    def reason(self) -> str:
        return f"{self.signal}_not_in_{self.end}"


def rankings_of(recipe: Recipe) -> list[Ranking]:
    return [
        Ranking(signal, "top" if bound.top else "bottom", share)
        for signal, bound in (recipe.filter or {}).items()
        if (share := bound.top or bound.bottom)
    ]
