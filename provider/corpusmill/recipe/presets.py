"""Presets: defaults for a recipe's sections. The `default` preset is the models' own defaults."""

from collections.abc import Mapping
from typing import Any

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
