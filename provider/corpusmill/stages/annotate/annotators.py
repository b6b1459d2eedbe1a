"""Our own stage functions, written as users write theirs, and the models that they depend on."""

from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import UserError
from corpusmill.extensions.columns import EDITS
from corpusmill.extensions.hub_models import is_hub_model
from corpusmill.extensions.interface import stage
from corpusmill.extensions.models import (
    is_tagger,
    load_fasttext,
    name_finder,
    name_tagger,
    pin_fasttext,
    pin_name_finder,
)
from corpusmill.extensions.transformers import about, paths_of, pin_transformer
from corpusmill.recipe.added_signals import CONTAMINATION, CONTAMINATION_LABELS, MESSAGES
from corpusmill.recipe.model_settings import NameModel
from corpusmill.recipe.models import PROFANITY_CHECK, Recipe
from corpusmill.recipe.section import unknown
from corpusmill.recipe.signals import CHAT_SIGNALS, CODE_SIGNALS, KEYWORD_SIGNAL, SIGNALS_BY_SECTION
from corpusmill.runtime.job import Job
from corpusmill.store import models
from corpusmill.store.work import WorkFolder

if TYPE_CHECKING:
    from corpusmill.text.toxicity import Scorer


@stage(signals=[*SIGNALS_BY_SECTION["quality"], EDITS], reads=["text", "language"], version=3)
def quality(batch: pa.RecordBatch, c4_cuts: bool, c4_terminal_punctuation: bool) -> pa.Table:
    from corpusmill.text.quality.function_words import count_function_words
    from corpusmill.text.quality.keywords import keyword_fractions
    from corpusmill.text.quality.measure import measure_quality

    texts = batch["text"]
    signals = measure_quality(texts, c4_cuts=c4_cuts, c4_terminal_punctuation=c4_terminal_punctuation)
    signals = signals.append_column("function_word_count", count_function_words(texts, batch["language"][0].as_py()))
    return signals.append_column(KEYWORD_SIGNAL, keyword_fractions(texts))


@stage(signals=CODE_SIGNALS, version=1)
def code(batch: pa.RecordBatch) -> pa.Table:
    from corpusmill.text.quality.code import measure_code

    # The Stack's tables have their own names for it.
    fields = [name for name in ("programming_language", "lang", "input_language") if name in batch.schema.names]
    named = [batch[name].cast(pa.string()) for name in fields if batch[name].type in (pa.string(), pa.large_string())]
    return measure_code(batch["text"], pc.coalesce(*named, pa.nulls(len(batch), pa.string())))


@stage(signals=CHAT_SIGNALS, version=1)
def chat(batch: pa.RecordBatch) -> pa.Table:
    from corpusmill.text.quality.chat import measure_chats

    if MESSAGES not in batch.schema.names or not pa.types.is_list(batch[MESSAGES].type):
        return pa.table({name: pa.nulls(len(batch)) for name in CHAT_SIGNALS})
    return measure_chats(batch[MESSAGES])


def _pin_names(names: NameModel | dict[str, str], work: WorkFolder) -> dict[str, dict[str, str]]:
    if not isinstance(names, NameModel):
        return {language: pin_name_finder(model) for language, model in names.items()}
    with about("pii.names"):
        files = pin_transformer(names.model, "token-classification", names.quantize, work)
    return dict.fromkeys(names.languages, files)


def pin_pii(recipe: Recipe, work: WorkFolder) -> dict[str, Any] | None:
    if not recipe.pii:
        return None
    return {
        "libraries": " ".join(
            f"{name}=={version(name)}" for name in ("presidio-analyzer", "phonenumbers", "python-stdnum")
        ),
        "names": _pin_names(recipe.pii.names or {}, work),
    }


def check_pii(job: Job, pinned: dict[str, Any]) -> None:
    if files := next(filter(is_tagger, pinned["names"].values()), None):
        with about("pii.names"):
            name_tagger(**paths_of(job.work, files)).try_out()


@stage(signals=[*SIGNALS_BY_SECTION["pii"], EDITS], reads=["text", "language"], version=2)
def pii(batch: pa.RecordBatch, entities: list[str], names: dict[str, str] | None) -> pa.Table:
    from corpusmill.text.pii.find import find_pii

    find_names = name_finder(**names) if names else None
    return find_pii(batch["text"], entities, batch["language"][0].as_py(), find_names)


@stage(signals=pii.signals, reads=pii.reads, version=f"1, {pii.version}")
def tagged_pii(batch: pa.RecordBatch, entities: list[str], model: Path, tokenizer: Path, config: Path) -> pa.Table:
    from corpusmill.text.pii.find import find_pii

    return find_pii(batch["text"], entities, batch["language"][0].as_py(), name_tagger(model, tokenizer, config))


def pin_toxicity(recipe: Recipe, work: WorkFolder) -> str | None:
    if not recipe.toxicity:
        return None
    if recipe.toxicity.model == PROFANITY_CHECK:
        return f"{PROFANITY_CHECK}=={version('alt-profanity-check')}"
    return None if is_hub_model(recipe.toxicity.model) else pin_fasttext(recipe.toxicity.model, work)


def check_toxicity(job: Job, model: str) -> None:
    if job.recipe.toxicity and job.recipe.toxicity.model != PROFANITY_CHECK:
        sentence_scorer(Path(models.on_disk(job.work.location, model)), job.recipe.toxicity.label)


@cache
def sentence_scorer(path: Path | None, label: str) -> "Scorer":
    """Of a fastText file, or else the default."""
    from corpusmill.text.classifiers import FastText
    from corpusmill.text.profanity import ProfanityScorer

    if path is None:
        return ProfanityScorer()
    model = FastText(load_fasttext(path, "toxicity.model"))
    if label.removeprefix("__label__") not in model.labels:
        raise UserError(f"toxicity.label: {unknown('label', label, model.labels)}")
    column = model.labels.index(label.removeprefix("__label__"))
    return lambda sentences: model.scores(sentences)[:, column]


@stage(signals=SIGNALS_BY_SECTION["toxicity"], reads="text", version=3)
def toxicity(batch: pa.RecordBatch, label: str, model: Path | None = None) -> pa.Table:
    from corpusmill.text.toxicity import measure_toxicity

    return measure_toxicity(batch["text"], sentence_scorer(model, label), knows_senses=model is not None)


@stage(signals=CONTAMINATION, labels=CONTAMINATION_LABELS, reads="text", version=1)
def decontaminate(batch: pa.RecordBatch, items: Path, ngram: int, min_words: int) -> dict[str, Any]:
    from corpusmill.stages.annotate.benchmarks import indexed_items

    names, index = indexed_items(items, ngram, min_words)
    counts, found = index.search(batch["text"])
    hits = names.take(pa.array(found, mask=found < 0))
    return {CONTAMINATION: counts, **dict(zip(CONTAMINATION_LABELS, hits.columns, strict=True))}
