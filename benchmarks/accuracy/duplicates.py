"""Each tool's removals against exact similarity, on the corpus with edited copies and chains added."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from benchmarks.accuracy.jaccard import similarities
from benchmarks.bench import Bench
from benchmarks.inputs import corpus, in_files
from benchmarks.tables import table

UNLIKE, ALIKE = 0.6, 0.9
FLOOR = 0.2
_CHAIN_LENGTH = 8


def _edited(text: str, share: float, generator: random.Random) -> str:
    """About `share` of the text replaced, put in or left out, in runs of 30 characters."""
    runs = re.findall(r"(?s).{1,30}", text)
    for place in generator.sample(range(len(runs)), max(1, round(share * len(runs)))):
        other = f" {generator.getrandbits(40):x} {generator.getrandbits(40):x} "
        runs[place] = generator.choice(["", other, runs[place] + other])
    return "".join(runs)


def with_planted(documents: pa.Table) -> pa.Table:
    """One in ten gets an edited copy. One in a hundred starts a chain, each link an edit of the one before."""
    generator = random.Random(0)
    rows = documents.select(["id", "text"]).to_pylist()
    long_enough = [row for row in rows if len(row["text"]) > 600]
    for row in generator.sample(long_enough, len(documents) // 10):
        share = generator.choice([0.003, 0.01, 0.02, 0.04, 0.08, 0.15])
        rows.append({"id": f"{row['id']}-copy", "text": _edited(row["text"], share, generator)})
    for row in generator.sample(long_enough, len(documents) // 100):
        text = row["text"]
        for link in range(_CHAIN_LENGTH):
            text = _edited(text, 0.03, generator)
            rows.append({"id": f"{row['id']}-link-{link}", "text": text})
    generator.shuffle(rows)
    return pa.Table.from_pylist(rows)


@dataclass(frozen=True)
class Verdict:
    dropped: int
    without_a_like: int
    """Dropped, although no kept document is even `UNLIKE` similar."""
    lowest_to_twin: float | None
    """To the document that the tool names as the reason, if it names one."""
    alike_pairs: int
    alike_pairs_kept: int


def judge(ids: Sequence[str], similar: sparse.csr_array, twins: Mapping[str, str | None]) -> Verdict:
    row = {id: index for index, id in enumerate(ids)}
    dropped = np.isin(np.arange(len(ids)), [row[id] for id in twins])
    nearest_kept = similar[dropped][:, ~dropped].max(axis=1).toarray()
    first, second = sparse.triu(similar >= ALIKE).nonzero()
    return Verdict(
        len(twins),
        int((nearest_kept < UNLIKE).sum()),
        min((float(similar[row[id], row[twin]]) for id, twin in twins.items() if twin), default=None),
        len(first),
        int((~dropped[first] & ~dropped[second]).sum()),
    )


def duplicates(bench: Bench) -> Iterator[str]:
    documents = with_planted(corpus().slice(0, int(len(corpus()) * bench.share)))
    folder = bench.input("planted", in_files(documents))
    ids, similar = documents["id"].to_pylist(), similarities(documents["text"].to_pylist(), FLOOR)
    rows = []
    for tool in ("corpusmill", "datatrove", "data_prep_kit", "data_juicer"):
        found = judge(ids, similar, bench.trial(tool, "fuzzy", folder).answer)
        missed = f"{found.alike_pairs_kept:,} ({found.alike_pairs_kept / found.alike_pairs:.2%})"
        lowest = "names none" if found.lowest_to_twin is None else found.lowest_to_twin
        rows.append([tool, found.dropped, found.without_a_like, lowest, missed])
    header = (
        *("tool", "dropped", f"with no kept document at {UNLIKE}", "lowest similarity to the named twin"),
        f"of {found.alike_pairs:,} pairs at {ALIKE} or more, both kept",
    )
    yield table(f"Duplicates among {len(ids):,} documents", header, rows)
