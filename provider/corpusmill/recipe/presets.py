"""Presets: defaults for a recipe's sections. The `default` preset is the models' own defaults."""

from collections.abc import Mapping
from typing import Any

from corpusmill.recipe.section import unknown
from corpusmill.recipe.signals import PII_ENTITIES

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "fineweb": {
        "html": {"extractor": "trafilatura"},
        "language": {"model": "lid.176", "keep": ["en"], "min_score": 0.65},
        "quality": {"rules": ["gopher_repetition", "gopher", "c4", "fineweb"], "c4_terminal_punctuation": False},
        "pii": {"entities": ["EMAIL_ADDRESS", "IP_ADDRESS"]},
        "toxicity": False,
    },
    "fineweb2": {
        "html": {"extractor": "trafilatura"},
        "language": {"model": "glotlid", "min_score": "fineweb2"},
        "quality": {"rules": ["fineweb2"]},
        "pii": {"entities": ["EMAIL_ADDRESS", "IP_ADDRESS"]},
        "toxicity": False,
    },
    "code": {
        "code_files": True,
        "language": False,
        "quality": {"rules": ["code"]},
        "pii": {"entities": ["EMAIL_ADDRESS", "IP_ADDRESS", "SECRET"]},
        "toxicity": False,
    },
    "chat": {
        "columns": {"chat": True},
        "quality": {"rules": ["chat"]},
        "pii": {"entities": [*PII_ENTITIES, "SECRET"]},
        "toxicity": False,
    },
}


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Merge key by key, at every depth. `true` or nothing in place of a section keeps the one in `base`."""
    merged = dict(base)
    for key, value in over.items():
        if not isinstance(base.get(key), Mapping):
            merged[key] = value
        elif isinstance(value, Mapping):
            merged[key] = merge(base[key], value)
        elif value is not True and value is not None:
            merged[key] = value
    return merged


def with_preset(given: Mapping[str, Any]) -> dict[str, Any]:
    """Raises ValueError."""
    preset = str(given.get("preset") or "default")
    if preset not in PRESETS:
        raise ValueError(unknown("preset", preset, PRESETS))
    return merge(PRESETS[preset], written(given))


def written(given: Mapping[str, Any]) -> dict[str, Any]:
    """A key with nothing after it, as when its lines are commented out, keeps its default."""
    return {key: value for key, value in given.items() if value is not None}
