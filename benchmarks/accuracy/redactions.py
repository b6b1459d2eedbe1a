"""What is redacted in the hard negatives, and secrets beside detect-secrets."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

import pyarrow as pa

from benchmarks.accuracy import made_up_secrets
from benchmarks.accuracy.hard_negatives import finds, hard_negatives, size_of
from benchmarks.bench import Bench
from benchmarks.tables import table
from corpusmill.recipe.signals import PII_PATTERNS
from corpusmill.text.pii.find import find_pii

_SEEDS = range(1000, 1020)


def negatives(bench: Bench) -> Iterator[str]:
    """Manuals and code do hold addresses, so the finds are listed, to be read."""
    rows, listed = [], []
    for name, texts in hard_negatives(half=1).items():
        found = list(finds(texts))
        kinds, copies = Counter(one[0] for one in found), Counter(one[2] for one in found)
        rows.append([name, size_of(texts), *(kinds[kind] for kind in PII_PATTERNS)])
        distinct = {
            value: f"{kind} {before + '«' + value[:60] + '»' + after!r}" for kind, before, value, after in found
        }
        listed += [f"{copies[value]} x {line}\n" for value, line in distinct.items()]
    yield table("Finds in the hard negatives", ("text", "MB", *PII_PATTERNS), rows) + "\n" + "".join(sorted(listed))


def secrets(bench: Bench) -> Iterator[str]:
    real = [frame.format(value) for seed in _SEEDS for frame, value in made_up_secrets.secrets(seed).values()]
    texts = pa.array([*real, *(text for seed in _SEEDS for text in made_up_secrets.lookalikes(seed))])
    verdicts = {
        "corpusmill": [count > 0 for count in find_pii(texts, ["SECRET"], "en")["pii_count"].to_pylist()],
        "detect-secrets": bench.trial(
            "detect_secrets", "secrets", bench.input("secrets", [pa.table({"text": texts})])
        ).answer,
    }
    rows = [
        [name, f"{fmean(own[: len(real)]):.1%}", f"{fmean(own[len(real) :]):.1%}"] for name, own in verdicts.items()
    ]
    yield table(
        "Secrets", ("tool", f"found of {len(real)} secrets", f"flagged of {len(texts) - len(real)} lookalikes"), rows
    )
