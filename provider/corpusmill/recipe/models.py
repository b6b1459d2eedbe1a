"""The recipe, checked and with its preset merged in."""

from collections.abc import Mapping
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

from corpusmill.recipe.added_signals import check_signals
from corpusmill.recipe.bounds import Bound
from corpusmill.recipe.cluster import LocalSettings
from corpusmill.recipe.cluster_kinds import AnyCluster
from corpusmill.recipe.date_fields import has_date
from corpusmill.recipe.extensions import Classifier, Container, Entries, Named, OwnStage
from corpusmill.recipe.kuberay import RaySettings
from corpusmill.recipe.languages import LanguageCode
from corpusmill.recipe.locations import Located, Location, locate, locate_unless_named
from corpusmill.recipe.presets import PRESETS, merge
from corpusmill.recipe.rules import RuleSet
from corpusmill.recipe.schedule import AnySchedule, Schedule
from corpusmill.recipe.section import Section, Several, Switched, unknown
from corpusmill.recipe.signals import PERSON, PII_ENTITIES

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


Share = Annotated[float, Field(ge=0, le=1)]


def _min_score(given: Any) -> float | Literal["fineweb2"]:
    if given == "fineweb2":
        return "fineweb2"
    try:
        return TypeAdapter[float](Share).validate_python(given)
    except ValidationError:
        raise ValueError(f"expected a number from 0 to 1, or fineweb2 for each language's own, not {given!r}") from None


MinScore = Annotated[float | Literal["fineweb2"], PlainValidator(_min_score), PlainSerializer(lambda score: score)]


class Columns(Section):
    text: str | None = None
    id: str | None = None


class Block(Section):
    sites: Several[str] = Field(
        (), description="Domains, which cover their subdomains, and URLs, which cover all below."
    )
    lists: Several[Located] = Field((), description="Files of the same, one to a line.")
    field: str | None = Field(None, description="The input's field that holds the URL, such as `metadata.url`.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.sites or self.lists):
            raise ValueError("needs sites or lists")
        return self


class Boilerplate(Section):
    min_documents: int = Field(100, ge=2, description="A line that so many distinct documents share is cut from all.")
    min_characters: int = Field(10, ge=1, description="Shorter lines stay, as do lines without a letter.")


class Decontaminate(Section):
    benchmarks: Several[Located] = Field(min_length=1, description="Files, folders or globs of benchmark items.")
    fields: Several[str] = Field((), description="An item's fields to look for. By default, its question.")
    ngram: int = Field(13, ge=3, le=100, description="So many of an item's words in a row are a hit.")
    min_words: int = Field(3, ge=1, description="A shorter item is matched whole, if it has at least so many words.")


class Fuzzy(Section):
    threshold: float = Field(default=0.8, ge=0.5, le=1)


class Dedup(Section):
    exact: bool = True
    fuzzy: Switched[Fuzzy] = Fuzzy()
    against: Several[Located] = ()
    incremental: bool = False

    @model_validator(mode="after")
    def _can_compare(self) -> Self:
        if (self.against or self.incremental) and not (self.exact or self.fuzzy):
            raise ValueError("against and incremental need exact or fuzzy")
        return self


class Language(Section):
    model: Location = CLD2
    keep: Annotated[Several[LanguageCode], Field(min_length=1)] | None = None
    min_score: MinScore = 0

    @field_validator("model")
    @classmethod
    def _locate_model(cls, model: str, info: ValidationInfo) -> str:
        return _locate_fasttext(model, info, (CLD2, *NAMED_FASTTEXT_MODELS))


class Quality(Section):
    rules: Several[RuleSet] = ("junk",)
    c4_terminal_punctuation: bool = True


class Pii(Section):
    action: Literal["redact", "drop", "annotate"] = "redact"
    entities: Several[Annotated[str, AfterValidator(str.upper)]] = PII_ENTITIES
    names: Switched[dict[LanguageCode, Location]] = None
    """For each language, the spaCy model that finds people's names."""

    @field_validator("names")
    @classmethod
    def _locate_models(cls, names: dict[str, str] | None, info: ValidationInfo) -> dict[str, str] | None:
        """As in spaCy, a model is an installed package or a folder."""
        if names is None:
            return None
        models = names or {"en": "en_core_web_sm"}
        return {language: locate_unless_named(model, info, "/" in model) for language, model in models.items()}

    @field_validator("entities")
    @classmethod
    def _are_known(cls, entities: tuple[str, ...]) -> tuple[str, ...]:
        for entity in entities:
            if entity == PERSON:
                raise ValueError("people's names need a model, and have a key of their own: names: true")
            if entity not in PII_ENTITIES:
                raise ValueError(unknown("entity", entity, PII_ENTITIES))
        return tuple(entity for entity in PII_ENTITIES if entity in entities)


class Toxicity(Section):
    model: Location = PROFANITY_CHECK
    label: str = "toxic"
    languages: Several[LanguageCode] = ("en",)

    @field_validator("model")
    @classmethod
    def _locate_model(cls, model: str, info: ValidationInfo) -> str:
        return _locate_fasttext(model, info, (PROFANITY_CHECK,))


class Tokenize(Section):
    tokenizer: Location = "openai-community/gpt2"
    format: Literal["megatron", "datatrove"] = "megatron"
    eos_token: str | None = None
    bos_token: str | None = None
    shuffle_seed: Annotated[int, Field(ge=0, strict=True)] | None = None

    @field_validator("tokenizer")
    @classmethod
    def _locate_file(cls, tokenizer: str, info: ValidationInfo) -> str:
        """As in `transformers`, a name that exists as a path is a path; any other is a repository on the Hub."""
        return locate_unless_named(tokenizer, info, tokenizer.endswith(".json"))


class Gates(Section):
    min_documents: int = Field(default=0, ge=0)
    max_removal_rate: Share = 1


class ReportSettings(Section):
    examples: bool = True


class Recipe(Section):
    input: Annotated[Several[Located], Field(min_length=1)]
    output: Located
    output_format: Literal["parquet", "jsonl", "jsonl.gz", "jsonl.zst"] = "parquet"
    preset: str = "default"
    work: Located | None = None
    columns: Columns = Columns()
    limit: Annotated[int, Field(ge=1, strict=True)] | None = None
    max_error_rate: Share = 0.01
    block: Switched[Block] = Field(None, description="Drop documents by their URL.")
    repair: bool = Field(False, description="Mend mojibake and remove control characters, with ftfy.")
    dedup: Switched[Dedup] = Dedup()
    language: Switched[Language] = Language()
    boilerplate: Switched[Boilerplate] = Field(None, description="Cut the lines that recur across many documents.")
    quality: Switched[Quality] = Quality()
    pii: Switched[Pii] = Pii()
    toxicity: Switched[Toxicity] = Toxicity()
    decontaminate: Switched[Decontaminate] = Field(None, description="Drop documents that quote a benchmark.")
    stages: Entries[OwnStage] = Field((), description="Your own stages in Python, in order.")
    containers: Named[Container] = Field({}, description="Your own stages in any language, by name.")
    classifiers: Named[Classifier] = Field({}, description="Models that score what the rules keep, by name.")
    filter: Switched[dict[str, Bound]] = Field(default_factory=dict)
    tokenize: Switched[Tokenize] = Tokenize()
    gates: Switched[Gates] = Gates()
    report: ReportSettings = ReportSettings()
    schedule: AnySchedule = None
    cluster: AnyCluster = LocalSettings()

    @property
    def work_location(self) -> str:
        return self.work or f"{self.output}/work"

    @property
    def incremental(self) -> bool:
        return bool(self.dedup and self.dedup.incremental)

    @property
    def timezone(self) -> str:
        return (self.schedule.timezone if isinstance(self.schedule, Schedule) else None) or "UTC"

    def shaping_settings(self) -> dict[str, Any]:
        """Those that decide what a data set holds."""
        return self.model_dump(mode="json", exclude={"cluster", "schedule", "gates", "output", "work"})

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @model_validator(mode="before")
    @classmethod
    def _merge_preset(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        preset = str(given.get("preset") or "default")
        if preset not in PRESETS:
            raise ValueError(unknown("preset", preset, PRESETS))
        # A key with nothing after it, as when its lines are commented out, keeps its default.
        return merge(PRESETS[preset], {key: value for key, value in given.items() if value is not None})

    @model_validator(mode="after")
    def _has_no_dedup_against_itself(self) -> Self:
        if self.dedup and self.output in self.dedup.against:
            raise ValueError("dedup.against names the recipe's own output. For its other dates, set incremental: true")
        if self.incremental and has_date(self.output):
            raise ValueError("dedup.incremental keeps all dates in one output, so the output's path cannot hold {date}")
        if self.limit and (self.incremental or (any(map(has_date, self.input)) and not has_date(self.output))):
            raise ValueError(
                "limit is for trials, which must not stand for a date in an output. "
                "Give an input without a date field, and leave dedup.incremental off"
            )
        return self

    @model_validator(mode="after")
    def _reads_its_cache(self) -> Self:
        cache = self.cluster.cache if isinstance(self.cluster, RaySettings) else None
        if cache and cache.fluid.mount and not cache.fluid.holds_any(self.input):
            raise ValueError("no input lies in a mount of cluster.cache.fluid, so nothing would be read through it")
        return self

    @model_validator(mode="after")
    def _bounds_have_signals(self) -> Self:
        # Only its code knows a Python stage's signals, and that may be installed on the cluster alone.
        check_signals(self, None if self.stages else [])
        return self
