"""The sections that concern one document alone, which a recipe or each of its sources holds."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, model_validator

from corpusmill.recipe.bounds import Bound
from corpusmill.recipe.extensions import Entries, Named, StageOrName
from corpusmill.recipe.kubernetes_values import shaped
from corpusmill.recipe.llm import AnyClassifier
from corpusmill.recipe.locations import Located
from corpusmill.recipe.model_settings import Perplexity
from corpusmill.recipe.presets import PRESETS, merge, with_preset, written
from corpusmill.recipe.section import Section, Several, Switched
from corpusmill.recipe.spellings import among
from corpusmill.recipe.stage_settings import Block, Boilerplate, Columns, Html, Language, Pii, Quality, Share, Toxicity
from corpusmill.recipe.where import Condition

Inputs = Annotated[Several[Located], Field(min_length=1)]
SourceName = Annotated[str, shaped(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", "a name of letters, digits, '_', '.' and '-'")]


class DocumentSections(Section):
    preset: Annotated[str, among(*PRESETS)] = Field(
        default="default", description="[Defaults](recipes.md#presets) for the sections."
    )
    columns: Columns = Field(default=Columns(), description="Which of the input's fields are the text and the id.")
    code_files: bool = Field(default=False, description="Read [source trees](code.md): each code file is a document.")
    html: Html = Field(default=Html(), description="How [web pages](web-pages.md) in HTML and WARC files become text.")
    max_error_rate: Share = Field(
        default=0.01,
        description="The run fails if a larger share of the records or the bytes is [unreadable](input.md#errors).",
    )
    where: Switched[dict[str, Condition]] = Field(
        default_factory=dict, description="[Conditions](recipes.md#where) on the input's fields, applied before dedup."
    )
    block: Switched[Block] = Field(default=None, description="Drop documents [by their URL](cleaning.md).")
    repair: bool = Field(
        default=False, description="[Fix mojibake](cleaning.md) and remove control characters, with ftfy."
    )
    language: Switched[Language] = Field(
        default=Language(), description="Identify each document's language. With `false`, every document is `und`."
    )
    boilerplate: Switched[Boilerplate] = Field(
        default=None, description="Cut the [lines that recur](cleaning.md) across many documents."
    )
    quality: Switched[Quality] = Field(
        default=Quality(),
        description="Measure [signals](signals.md#signals) of quality, and drop the documents that break a rule.",
    )
    pii: Switched[Pii] = Field(
        default=Pii(),
        description="Find [personal data](personal-data.md) in `text`. The other fields are not searched.",
    )
    toxicity: Switched[Toxicity] = Field(
        default=Toxicity(), description="Score each sentence, and drop the documents that are abusive."
    )
    perplexity: Switched[Perplexity] = Field(
        default=None, description="Add the signal `perplexity`, by a [language model](perplexity.md)."
    )
    stages: Entries[StageOrName] = Field(default=(), description="[Your own stages](stages.md) in Python, in order.")
    classifiers: Named[AnyClassifier] = Field(
        default={}, description="[Models](classifiers.md) that score what the rules keep, by name."
    )
    filter: Switched[dict[str, Bound]] = Field(
        default_factory=dict,
        description="[Bounds](recipes.md#bounds), by the name of a signal. `false` drops nothing by signal, and "
        "still redacts.",
    )


class Source(DocumentSections):
    input: Inputs = Field(description="[Files](input.md), folders or globs.")

    @model_validator(mode="before")
    @classmethod
    def _merge_preset(cls, given: Any) -> Any:
        return with_preset(given) if isinstance(given, Mapping) else given


SOURCE_KEYS = frozenset(Source.model_fields)


def handed_down(given: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe whose sections for documents have moved into each of its sources, below the source's own keys."""
    shared = {key: value for key, value in given.items() if key in SOURCE_KEYS}
    sources = {
        name: merge(shared, written(own)) if isinstance(own, Mapping) else own for name, own in given["sources"].items()
    }
    return {key: value for key, value in given.items() if key not in shared} | {"sources": sources}
