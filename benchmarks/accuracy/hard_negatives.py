"""Text that is full of numbers and signs, and holds next to nobody's data."""

import json
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import xxhash

from benchmarks.contenders.corpusmill import spans
from benchmarks.hard_inputs import NUMBERS, numbers
from benchmarks.inputs import DATA, MANUALS, corpus
from corpusmill.recipe.signals import PII_PATTERNS
from corpusmill.text.pii.find import find_pii

Texts = dict[str, list[str]]
"""By language."""
_PACKAGES = ("numpy", "scipy", "sklearn", "pandas", "numba", "ray", "airflow", "sqlalchemy", "cryptography", "pip")
_LARGEST_FILE = 200_000


def _half(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode()) % 2


def _installed(*suffixes: str) -> list[str]:
    files = (file for name in _PACKAGES for file in sorted(Path(sysconfig.get_path("purelib"), name).rglob("*")))
    chosen = (file for file in files if file.suffix in suffixes and file.is_file())
    return [file.read_bytes()[:_LARGEST_FILE].decode(errors="replace") for file in chosen]


def hard_negatives(half: int) -> dict[str, Texts]:
    """The rules were developed on half 0, so half 1 measures them."""
    manuals: Texts = {}
    for row in corpus().filter(MANUALS).select(["lang", "text"]).to_pylist():
        manuals.setdefault(row["lang"][:2], []).append(row["text"])
    citations = (DATA / "labelled" / "near-duplicates" / "citations.jsonl").read_bytes().splitlines()
    sets = {
        "manuals": manuals,
        "source code": {"en": _installed(".py", ".pyx", ".h")},
        "references": {"en": [json.loads(line)["text"] for line in citations]},
        "tables of numbers": {
            "en": [*_installed(".csv", ".dat", ".txt", ".arff"), *(numbers(k, 50_000) for k in NUMBERS)]
        },
    }
    return {
        name: {language: [text for text in own if _half(text) == half] for language, own in texts.items()}
        for name, texts in sets.items()
    }


def size_of(texts: Texts) -> float:
    return sum(len(text.encode()) for own in texts.values() for text in own) / 1e6


def finds(texts: Texts) -> Iterator[tuple[str, str, str, str]]:
    """Each one's kind, the text before it, itself, and the text after it."""
    for language, own in texts.items():
        array = pa.array(own, pa.large_string())
        for text, found in zip(own, spans(array, find_pii(array, PII_PATTERNS, language)["edits"]), strict=True):
            for kind, start, end in found:
                yield kind, text[max(start - 40, 0) : start], text[start:end], text[end : end + 20]
