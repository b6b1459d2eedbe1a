"""Whether curation helps: the same small model, trained on equal tokens of raw and of curated text."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import mean

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.inputs import ENGLISH, corpus, in_files, megabytes, write
from benchmarks.tables import table

_TOKENS = 1_000_000
_RECIPE = {"preset": "fineweb", "language": {"model": "cld2"}, "dedup": {"substring": True}, "tokenize": False}


def curation_gain(bench: Bench) -> Iterator[str]:
    english, folder = corpus().filter(ENGLISH), bench.scratch("texts")
    held_out = {"Wikipedia": pc.field("source") == "xquad", "a handbook": pc.field("source") == "maint-guide"}
    for name, own in held_out.items():
        write(folder / "held_out" / name, [english.filter(own)])
        english = english.filter(~own)
    raw = write(folder / "train" / "raw", in_files(english))
    kept = pq.read_table(bench.run({"input": raw, **_RECIPE}, "--direct").dataset / "documents", columns=["text"])
    curated = write(folder / "train" / "curated", [kept])
    (folder / "tokens").write_text(str(tokens := int(_TOKENS * bench.share)))

    losses = defaultdict(list)
    for text, test, loss in bench.trial("small_model", "losses", folder).answer:
        losses[test, text].append(loss)
    rows = [[*key, f"{mean(own):.3f}", ", ".join(f"{one:.3f}" for one in own)] for key, own in sorted(losses.items())]
    title = f"Loss after {tokens:,} tokens of {megabytes(raw):.1f} MB raw or {megabytes(curated):.1f} MB curated"
    yield table(title, ("held-out text", "trained on", "mean", "by seed"), rows)
