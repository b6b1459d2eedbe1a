"""Our own stage functions. They import `corpusmill.text` themselves, so that a driver loads no kernel."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from corpusmill.recipe.added_signals import CONTAMINATION, CONTAMINATION_LABELS
from corpusmill.recipe.signals import SIGNALS_BY_SECTION
from corpusmill.stages import models
from corpusmill.stages.columns import EDITS
from corpusmill.stages.interface import stage


@stage(edits_text=True, reads="text", version=1)
def repair(batch: pa.RecordBatch) -> dict[str, Any]:
    from corpusmill.text.repair import repair_texts

    return {"text": repair_texts(batch["text"])}


@stage(signals=[*SIGNALS_BY_SECTION["quality"], EDITS], reads=["text", "language"], version=2)
def quality(batch: pa.RecordBatch, c4_cuts: bool, c4_terminal_punctuation: bool) -> pa.Table:
    from corpusmill.text.quality.function_words import count_function_words
    from corpusmill.text.quality.measure import measure_quality

    texts = batch["text"]
    signals = measure_quality(texts, c4_cuts=c4_cuts, c4_terminal_punctuation=c4_terminal_punctuation)
    return signals.append_column("function_word_count", count_function_words(texts, batch["language"][0].as_py()))


@stage(signals=[*SIGNALS_BY_SECTION["pii"], EDITS], reads=["text", "language"], version=2)
def pii(batch: pa.RecordBatch, entities: list[str], names: dict[str, str] | None) -> pa.Table:
    from corpusmill.text.pii.find import find_pii

    find_names = models.name_finder(**names) if names else None
    return find_pii(batch["text"], entities, batch["language"][0].as_py(), find_names)


@stage(signals=SIGNALS_BY_SECTION["toxicity"], reads="text", version=3)
def toxicity(batch: pa.RecordBatch, label: str, model: Path | None = None) -> pa.Table:
    from corpusmill.text.toxicity import measure_toxicity

    return measure_toxicity(batch["text"], models.scorer(model, label), knows_senses=model is not None)


@stage(signals=CONTAMINATION, labels=CONTAMINATION_LABELS, reads="text", version=1)
def decontaminate(batch: pa.RecordBatch, items: Path, ngram: int, min_words: int) -> dict[str, Any]:
    from corpusmill.stages.benchmarks import indexed_items

    names, index = indexed_items(items, ngram, min_words)
    counts, found = index.search(batch["text"])
    hits = names.take(pa.array(found, mask=found < 0))
    return {CONTAMINATION: counts, **dict(zip(CONTAMINATION_LABELS, hits.columns, strict=True))}
