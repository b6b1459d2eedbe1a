"""The recipe's sections for the built-in stages."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from corpusmill.recipe.dedup_settings import Semantic, Substring
from corpusmill.recipe.languages import LanguageCode
from corpusmill.recipe.locations import Located, Location, locate, locate_model, locate_unless_named
from corpusmill.recipe.media_settings import Images, Videos
from corpusmill.recipe.model_settings import HATE_LABEL, QUANTIZE, NameModel, Names, SecondOpinion
from corpusmill.recipe.rules import RuleSet
from corpusmill.recipe.section import Section, Several, Switched, unknown
from corpusmill.recipe.signals import PERSON, PII_ENTITIES, PII_PATTERNS
from corpusmill.recipe.spellings import among

CLD2 = "cld2"
PROFANITY_CHECK = "profanity-check"
NAMED_FASTTEXT_MODELS = {
    "lid.176": "https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.bin",
    "glotlid": "hf://cis-lmu/glotlid/model.bin",
}


def _locate_fasttext(model: str, info: ValidationInfo, built_in: tuple[str, ...]) -> str:
    if model in built_in:
        return model
    located = locate(model, info)
    if "/" not in model and not model.endswith((".bin", ".ftz")) and not Path(located).is_file():
        raise ValueError(unknown("model", model, built_in) + " (or give a fastText file's path, URL or hf:// address)")
    return located


def _locate_toxicity(model: str, info: ValidationInfo) -> str:
    if model != PROFANITY_CHECK and Path(located := locate(model, info)).is_dir():
        return located
    return _locate_fasttext(model, info, (PROFANITY_CHECK,))


Share = Annotated[float, Field(ge=0, le=1)]


def _min_score(given: Any) -> float | Literal["fineweb2"]:
    if given == "fineweb2":
        return "fineweb2"
    try:
        return TypeAdapter[float](Share).validate_python(given)
    except ValidationError:
        raise ValueError(f"expected a number from 0 to 1, or fineweb2 for each language's own, not {given!r}") from None


MinScore = Annotated[
    float | Literal["fineweb2"],
    PlainValidator(_min_score, json_schema_input_type=Share | Literal["fineweb2"]),
    PlainSerializer(lambda score: score),
]


class Columns(Section):
    text: str | None = Field(
        default=None,
        description="The field that holds the text. By default it is [found by name](input.md#columns-and-ids).",
    )
    id: str | None = Field(
        default=None,
        description="The field that holds the id. By default it is found by name, or else the id is `FILE:POSITION`.",
    )
    chat: bool | str = Field(
        default=False,
        description="Read records as [chats](chats.md) even if they also have a text field. A text here names the "
        "field that holds the messages.",
    )


class Html(Section):
    extractor: Literal["corpusmill", "trafilatura", "resiliparse"] = Field(
        default="corpusmill", description="The extractor of a page's [main text](web-pages.md#extractors)."
    )
    format: Literal["text", "markdown"] = Field(
        default="text", description="[Markdown](web-pages.md#text-and-markdown) marks headings, tables and code."
    )

    @model_validator(mode="after")
    def _can_write_its_format(self) -> Self:
        if (self.extractor, self.format) == ("resiliparse", "markdown"):
            raise ValueError("resiliparse writes only text. For markdown, choose the extractor corpusmill")
        return self


class Block(Section):
    sites: Several[str] = Field(
        (), description="Domains, which cover their subdomains, and URLs, which cover the paths below them."
    )
    lists: Several[Located] = Field((), description="Files, folders, globs or URLs of lists, one site per line.")
    categories: Several[str] = Field(
        (), description="Of lists in [UT1's layout](cleaning.md#public-lists), the categories to use. By default all."
    )
    field: str | None = Field(None, description="The input's field that holds the URL, such as `metadata.url`.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.sites or self.lists):
            raise ValueError("needs sites or lists")
        return self


class Boilerplate(Section):
    min_documents: int = Field(100, ge=2, description="A line shared by this many distinct documents is cut.")
    min_characters: int = Field(10, ge=1, description="Shorter lines stay, as do lines without a letter.")


class Decontaminate(Section):
    benchmarks: Several[Located] = Field(min_length=1, description="Files, folders or globs of benchmark items.")
    fields: Several[str] = Field(
        (), description="The fields to search for. In a file that has none of them, the question field is used."
    )
    ngram: int = Field(13, ge=3, le=100, description="A hit is this many consecutive words of an item.")
    min_words: int = Field(3, ge=1, description="A shorter item is matched whole, if it has at least this many words.")


class Fuzzy(Section):
    threshold: float = Field(
        default=0.8,
        ge=0.5,
        le=1,
        description="The [similarity](signals.md#duplicates) at or above which a document is a near duplicate.",
    )


class Dedup(Section):
    exact: bool = Field(default=True, description="Drop documents whose text is identical.")
    fuzzy: Switched[Fuzzy] = Field(default=Fuzzy(), description="Drop near duplicates.")
    substring: Switched[Substring] = Field(default=None, description="Cut [repeated passages](passages.md).")
    semantic: Switched[Semantic] = Field(default=None, description="Drop [paraphrases](paraphrases.md).")
    images: Switched[Images] = Field(default=None, description="Drop records whose [picture](media.md) is a copy.")
    videos: Switched[Videos] = Field(default=None, description="Drop records whose [clip](media.md) is a copy.")
    against: Several[Located] = Field(
        default=(),
        description="[Earlier outputs](schedules.md#dedup-against-earlier-data-sets), whose documents are not "
        "published again.",
    )
    incremental: bool = Field(
        default=False,
        description="Publish only what this recipe's [other dates](schedules.md#incremental-runs) do not hold.",
    )

    @property
    def media_fields(self) -> tuple[str, str]:
        """Of pictures and of clips. One that is off is empty."""
        return self.images.field if self.images else "", self.videos.field if self.videos else ""

    @model_validator(mode="after")
    def _has_two_fields(self) -> Self:
        if self.images and self.videos and self.images.field == self.videos.field:
            raise ValueError("images and videos each need a field of their own")
        return self

    @model_validator(mode="after")
    def _can_compare(self) -> Self:
        if (self.against or self.incremental) and not (self.exact or self.fuzzy):
            raise ValueError("against and incremental need exact or fuzzy")
        return self


class Language(Section):
    model: Location = Field(
        default=CLD2,
        examples=[CLD2, *NAMED_FASTTEXT_MODELS],
        description="The embedded `cld2`, `lid.176`, `glotlid`, or a fastText model's path, URL or "
        "`hf://owner/name/file`.",
    )
    keep: Annotated[Several[LanguageCode], Field(min_length=1)] | None = Field(
        default=None,
        description="The languages to keep, by default all. With any model, codes are ISO 639-1, or else ISO 639-3.",
    )
    min_score: MinScore = Field(
        default=0,
        description="Drop documents whose language is less certain. `fineweb2` is [each language's own](fineweb2.md).",
    )

    @field_validator("model")
    @classmethod
    def _locate_model(cls, model: str, info: ValidationInfo) -> str:
        return _locate_fasttext(model, info, (CLD2, *NAMED_FASTTEXT_MODELS))


class Quality(Section):
    rules: Several[RuleSet] = Field(
        default=("junk",), description="The [rule sets](signals.md#rules), applied in this order."
    )
    c4_terminal_punctuation: bool = Field(
        default=True, description="Whether the `c4` set cuts lines that do not end a sentence."
    )


class Pii(Section):
    action: Literal["redact", "drop", "annotate"] = Field(
        default="redact",
        description="What to do with a match. `annotate` only counts. With `drop`, any kept document is redacted.",
    )
    entities: Several[
        Annotated[str, AfterValidator(str.upper), among(*PII_PATTERNS, *map(str.lower, PII_PATTERNS))]
    ] = Field(default=PII_ENTITIES, description="The [kinds](personal-data.md) to find.")
    names: Switched[Names] = Field(
        default=None,
        description="Also find [people's names](personal-data.md#names): `true` for English, a spaCy model for each "
        "language, or a section with a `model`.",
    )

    @property
    def name_languages(self) -> tuple[str, ...]:
        return self.names.languages if isinstance(self.names, NameModel) else tuple(self.names or ())

    @field_validator("entities")
    @classmethod
    def _are_known(cls, entities: tuple[str, ...]) -> tuple[str, ...]:
        for entity in entities:
            if entity == PERSON:
                raise ValueError("people's names need a model, and have a key of their own: names: true")
            if entity not in PII_PATTERNS:
                raise ValueError(unknown("entity", entity, PII_PATTERNS))
        return tuple(entity for entity in PII_PATTERNS if entity in entities)


class Toxicity(Section):
    model: Location = Field(
        default=PROFANITY_CHECK,
        description="The embedded `profanity-check`, a fastText classifier's path, URL or `hf://owner/name/file`, or a "
        "[Hugging Face classifier](toxicity.md) such as `unitary/toxic-bert`.",
    )
    label: str = Field(default="toxic", description="The model's label that means toxic.")
    languages: Several[LanguageCode] = Field(
        default=("en",), description="The languages that the model understands. The others' scores are null."
    )
    second_opinion: Switched[SecondOpinion] = Field(
        default=None, description="Have a transformer [judge what `model` suspects](toxicity.md#a-second-opinion)."
    )
    hate_label: str | None = Field(
        default=HATE_LABEL,
        description="If `model` is a transformer that has it, this label [moves the score](toxicity.md#a-transformer)."
        " `null` leaves it out.",
    )
    quantize: bool = Field(default=True, description=f"For a transformer. {QUANTIZE}")

    @field_validator("model")
    @classmethod
    def _locate_model(cls, model: str, info: ValidationInfo) -> str:
        return locate_model(model, info) if "/" in model else _locate_toxicity(model, info)


class Tokenize(Section):
    tokenizer: Location = Field(
        default="openai-community/gpt2", description="A Hugging Face repository, a `tokenizer.json` or its folder."
    )
    format: Literal["megatron", "datatrove"] = Field(
        default="megatron", description="The format of the [token files](output.md#tokens)."
    )
    eos_token: str | None = Field(default=None, description="Ends each document. By default, the tokenizer's own.")
    bos_token: str | None = Field(default=None, description="Precedes each document.")
    chat_template: Located | None = Field(
        default=None,
        description="A Jinja file that [lays out chats](chats.md#tokens). By default, the tokenizer's own.",
    )
    shuffle_seed: Annotated[int, Field(ge=0, strict=True)] | None = Field(
        default=None, description="[Shuffle](output.md#shuffling) documents and tokens, by this seed."
    )

    @field_validator("tokenizer")
    @classmethod
    def _locate_file(cls, tokenizer: str, info: ValidationInfo) -> str:
        """As in `transformers`, a name that exists as a path is a path; any other is a repository on the Hub."""
        return locate_unless_named(tokenizer, info, tokenizer.endswith(".json"))


class Gates(Section):
    min_documents: int = Field(default=0, ge=0, description="The fewest documents that may be kept.")
    max_removal_rate: Share = Field(
        default=1,
        description="The largest share of the records that may be dropped or unreadable. Duplicates of earlier sets "
        "count.",
    )


class ReportSettings(Section):
    examples: bool = Field(
        default=True, description="Whether the report [quotes dropped documents](report.md#examples)."
    )
