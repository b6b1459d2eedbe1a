"""The recipe, checked and with its preset merged in."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from corpusmill.recipe.bounds import Bound
from corpusmill.recipe.cluster import LocalSettings
from corpusmill.recipe.cluster_kinds import AnyCluster
from corpusmill.recipe.date_fields import check_dates, has_date
from corpusmill.recipe.kuberay import RaySettings
from corpusmill.recipe.languages import language_code
from corpusmill.recipe.presets import PRESETS, merge
from corpusmill.recipe.rules import RuleSet
from corpusmill.recipe.schedule import AnySchedule, Schedule
from corpusmill.recipe.section import Section, Several, Switched, unknown
from corpusmill.recipe.signals import PERSON, PII_ENTITIES, SECTION_OF_SIGNAL

CLD2 = "cld2"
PROFANITY_CHECK = "profanity-check"
NAMED_FASTTEXT_MODELS = {
    "lid.176": "https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.bin",
    "glotlid": "hf://cis-lmu/glotlid/model.bin",
}


def _locate(location: str, info: ValidationInfo) -> str:
    """Make a path absolute, from the recipe's folder: a Ray job runs somewhere else."""
    if not location.strip():
        raise ValueError("is empty")
    check_dates(location)
    if re.match(r"\w+://[^/]*:[^/]*@|https?://.*\?", location):
        raise ValueError("a password or a query in an address would be published with the recipe, in report.json")
    if "://" in location:
        return location.rstrip("/")
    path = os.path.expanduser(location)  # noqa: PTH111 (Path.expanduser raises for "~draft.jsonl")
    folder = (info.context or {}).get("folder")
    if folder is None and not Path(path).is_absolute():
        raise ValueError(f"give an absolute path or a URI, not {location!r}")
    return os.path.normpath(Path(folder or "/", path))


def _locate_fasttext(model: str, info: ValidationInfo, built_in: tuple[str, ...]) -> str:
    if model in built_in:
        return model
    located = _locate(model, info)
    if "/" not in model and not model.endswith((".bin", ".ftz")) and not Path(located).is_file():
        raise ValueError(unknown("model", model, built_in) + " (or give a fastText file's path, URL or hf:// address)")
    return located


def _locate_unless_named(model: str, info: ValidationInfo, is_path: bool) -> str:
    folder = (info.context or {}).get("folder")
    is_path = is_path or model.startswith((".", "~", "/")) or not model.strip()
    return _locate(model, info) if is_path or (folder and Path(folder, model).exists()) else model


Location = Annotated[str, BeforeValidator(lambda given: str(given) if isinstance(given, Path) else given)]
Located = Annotated[Location, AfterValidator(_locate)]
LanguageCode = Annotated[str, AfterValidator(language_code)]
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
        return {language: _locate_unless_named(model, info, "/" in model) for language, model in models.items()}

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
        return _locate_unless_named(tokenizer, info, tokenizer.endswith(".json"))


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
    dedup: Switched[Dedup] = Dedup()
    language: Switched[Language] = Language()
    quality: Switched[Quality] = Quality()
    pii: Switched[Pii] = Pii()
    toxicity: Switched[Toxicity] = Toxicity()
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
        for signal in self.filter or {}:
            if signal not in SECTION_OF_SIGNAL:
                raise ValueError("filter: " + unknown("signal", signal, SECTION_OF_SIGNAL))
            if getattr(self, SECTION_OF_SIGNAL[signal]) is None:
                raise ValueError(f"filter: {signal} needs the {SECTION_OF_SIGNAL[signal]} section, which is off")
        return self
