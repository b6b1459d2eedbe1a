"""The presets: agreement with datatrove, and how much clean text they keep in each language."""

from collections.abc import Iterator
from statistics import mean
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.accuracy.curate import reasons
from benchmarks.bench import Bench
from benchmarks.contenders.corpusmill import OFF
from benchmarks.inputs import DATA, ENGLISH, MANUALS, corpus
from benchmarks.installs import models
from benchmarks.manual_pages import manual_pages
from benchmarks.tables import table


def _agreement(documents: pa.Table, kept_by_datatrove: set[str]) -> float:
    dropped = reasons(documents, **OFF | {"preset": "fineweb", "quality": True})
    return mean((id not in dropped) == (id in kept_by_datatrove) for id in documents["id"].to_pylist())


def agreement_with_the_reference(documents: pa.Table) -> float:
    reference = pq.read_table(DATA / "reference" / "fineweb-decisions.parquet")
    return _agreement(documents, set(reference.filter(pc.field("kept"))["id"].to_pylist()))


def articles_kept(**settings: Any) -> dict[str, float]:
    articles = corpus().filter(pc.field("source") == "xquad")
    dropped = reasons(articles, tokenize=False, **settings)
    by_language = articles.group_by("lang").aggregate([("id", "list")]).sort_by("lang").to_pylist()
    return {row["lang"]: mean(id not in dropped for id in row["id_list"]) for row in by_language}


def rules(bench: Bench) -> Iterator[str]:
    english, manuals, pages = corpus().filter(ENGLISH), corpus().filter(ENGLISH & MANUALS), manual_pages()
    kept = set(bench.trial("datatrove", "rules", bench.input("manual-pages", [pages])).answer)
    rows = [
        ["the corpus's English", len(english), f"{agreement_with_the_reference(english):.1%}"],
        ["its manuals alone", len(manuals), f"{agreement_with_the_reference(manuals):.1%}"],
        [
            f"manual pages of commands, of which datatrove keeps {len(kept):,}",
            len(pages),
            f"{_agreement(pages, kept):.1%}",
        ],
    ]
    yield table("The fineweb rules", ("text", "documents", "same decision as datatrove"), rows)

    kept_under = {
        "`default`": articles_kept(),
        "`fineweb2`, CLD2": articles_kept(preset="fineweb2", language={"model": "cld2"}),
        "`fineweb2`, lid.176.ftz": articles_kept(preset="fineweb2", language={"model": models() / "lid.176.ftz"}),
    }
    shares = [[name, *(f"{share:.0%}" for share in own.values())] for name, own in kept_under.items()]
    yield table("Clean articles kept", ("preset", *kept_under["`default`"]), shares)
