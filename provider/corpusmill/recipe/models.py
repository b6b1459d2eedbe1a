"""The recipe, checked and with its preset merged in."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from corpusmill.recipe.added_signals import check_signals
from corpusmill.recipe.bounds import Bound
from corpusmill.recipe.cluster import LocalSettings, Seconds
from corpusmill.recipe.cluster_kinds import AnyCluster
from corpusmill.recipe.date_fields import has_date
from corpusmill.recipe.extensions import Classifier, Container, Entries, Named, StageOrName
from corpusmill.recipe.kuberay import RaySettings
from corpusmill.recipe.locations import Located
from corpusmill.recipe.presets import PRESETS, merge
from corpusmill.recipe.schedule import AnySchedule, Schedule
from corpusmill.recipe.section import Section, Several, Switched, unknown
from corpusmill.recipe.spellings import among
from corpusmill.recipe.stage_settings import (
    CLD2,
    NAMED_FASTTEXT_MODELS,
    PROFANITY_CHECK,
    Block,
    Boilerplate,
    Columns,
    Decontaminate,
    Dedup,
    Fuzzy,
    Gates,
    Html,
    Language,
    Pii,
    Quality,
    ReportSettings,
    Share,
    Tokenize,
    Toxicity,
)

__all__ = [
    "CLD2",
    "NAMED_FASTTEXT_MODELS",
    "PROFANITY_CHECK",
    "Block",
    "Boilerplate",
    "Columns",
    "Decontaminate",
    "Dedup",
    "Fuzzy",
    "Gates",
    "Html",
    "Language",
    "Pii",
    "Quality",
    "Recipe",
    "ReportSettings",
    "Tokenize",
    "Toxicity",
]


class Recipe(Section):
    input: Annotated[Several[Located], Field(min_length=1)] = Field(
        description="[Files](input.md), folders or globs. Of two duplicates, the one from the earlier input survives."
    )
    output: Located = Field(description="The folder to [publish in](output.md).")
    output_format: Literal["parquet", "jsonl", "jsonl.gz", "jsonl.zst"] = Field(
        default="parquet", description="The file format of the published documents."
    )
    preset: Annotated[str, among(*PRESETS)] = Field(
        default="default", description="[Defaults](recipes.md#presets) for the sections."
    )
    work: Located | None = Field(
        default=None,
        description="The folder for intermediate files, which hold unredacted text. By default `OUTPUT/work`.",
    )
    columns: Columns = Field(default=Columns(), description="Which of the input's fields are the text and the id.")
    html: Html = Field(default=Html(), description="How [web pages](web-pages.md) in HTML and WARC files become text.")
    limit: Annotated[int, Field(ge=1, strict=True)] | None = Field(
        default=None,
        description="Read only this many documents, as a trial. `max_error_rate` does not apply to a trial. "
        "It publishes like any run, so give it an output of its own, and an input without a date field.",
    )
    max_error_rate: Share = Field(
        default=0.01,
        description="The run fails if a larger share of the records or the bytes is [unreadable](input.md#errors).",
    )
    storage_timeout: Seconds = Field(
        default=600, description="How long a run [waits](storage.md#outages) for an object store that does not answer."
    )
    block: Switched[Block] = Field(default=None, description="Drop documents [by their URL](cleaning.md).")
    repair: bool = Field(
        default=False, description="[Fix mojibake](cleaning.md) and remove control characters, with ftfy."
    )
    dedup: Switched[Dedup] = Field(
        default=Dedup(), description="Drop exact and near [duplicates](signals.md#duplicates)."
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
    decontaminate: Switched[Decontaminate] = Field(
        default=None, description="Drop documents that [quote a benchmark](decontamination.md)."
    )
    stages: Entries[StageOrName] = Field(default=(), description="[Your own stages](stages.md) in Python, in order.")
    containers: Named[Container] = Field(
        default={}, description="[Your own stages](stages.md) in any language, by name."
    )
    classifiers: Named[Classifier] = Field(
        default={}, description="[Models](classifiers.md) that score what the rules keep, by name."
    )
    filter: Switched[dict[str, Bound]] = Field(
        default_factory=dict,
        description="[Bounds](recipes.md#bounds), by the name of a signal. `false` drops nothing by signal, and "
        "still redacts.",
    )
    tokenize: Switched[Tokenize] = Field(default=Tokenize(), description="Write token files for training.")
    gates: Switched[Gates] = Field(
        default=Gates(),
        description="Conditions for publishing. If one is not met, nothing is published and the run fails.",
    )
    report: ReportSettings = Field(default=ReportSettings(), description="What the [report](report.md) shows.")
    schedule: AnySchedule = Field(
        default=None,
        description="[When](schedules.md) the recipe's DAG runs. The section may be just a cron expression.",
    )
    cluster: AnyCluster = Field(
        default=LocalSettings(), description="[Where Ray runs](clusters.md). By default, on this machine."
    )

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
        return self.model_dump(
            mode="json", exclude={"cluster", "schedule", "gates", "output", "work", "storage_timeout"}
        )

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
                "limit is for trials, and a trial must not be published as a date's data set. "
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
