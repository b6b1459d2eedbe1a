"""The recipe, checked and with its preset merged in."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from corpusmill.recipe.added_signals import check_signals
from corpusmill.recipe.cluster import LocalSettings, Seconds
from corpusmill.recipe.cluster_kinds import AnyCluster
from corpusmill.recipe.date_fields import has_date
from corpusmill.recipe.extensions import Container, Named
from corpusmill.recipe.kuberay import RaySettings
from corpusmill.recipe.locations import Located
from corpusmill.recipe.mix import Mix
from corpusmill.recipe.presets import with_preset, written
from corpusmill.recipe.schedule import AnySchedule, Schedule
from corpusmill.recipe.section import Switched, unknown
from corpusmill.recipe.sources import SOURCE_KEYS, DocumentSections, Inputs, Source, SourceName, handed_down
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


class Recipe(DocumentSections):
    input: Inputs = Field(
        default=(),
        description="[Files](input.md), folders or globs. Of two duplicates, the one from the earlier input survives. "
        "Required, unless the recipe has `sources`.",
    )
    sources: Annotated[dict[SourceName, Source], Field(max_length=100)] = Field(
        default={},
        description="[Inputs with rules of their own](sources.md), by name. Of two duplicates, the one from the "
        "earlier source survives.",
    )
    output: Located = Field(description="The folder to [publish in](output.md).")
    output_format: Literal["parquet", "jsonl", "jsonl.gz", "jsonl.zst"] = Field(
        default="parquet", description="The file format of the published documents."
    )
    work: Located | None = Field(
        default=None,
        description="The folder for intermediate files, which hold unredacted text. By default `OUTPUT/work`.",
    )
    limit: Annotated[int, Field(ge=1, strict=True)] | None = Field(
        default=None,
        description="Read only this many documents, as a trial. `max_error_rate` does not apply to a trial. "
        "It publishes like any run, so give it an output of its own, and an input without a date field.",
    )
    storage_timeout: Seconds = Field(
        default=600, description="How long a run [waits](storage.md#outages) for an object store that does not answer."
    )
    dedup: Switched[Dedup] = Field(
        default=Dedup(), description="Drop exact and near [duplicates](signals.md#duplicates)."
    )
    decontaminate: Switched[Decontaminate] = Field(
        default=None, description="Drop documents that [quote a benchmark](decontamination.md)."
    )
    containers: Named[Container] = Field(
        default={}, description="[Your own stages](stages.md) in any language, by name."
    )
    tokenize: Switched[Tokenize] = Field(default=Tokenize(), description="Write token files for training.")
    mix: Switched[Mix] = Field(default=None, description="Shuffle the tokens into one [training mix](mix.md).")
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
    def inputs(self) -> tuple[str, ...]:
        """Of all sources, in order."""
        return tuple(location for source in self.sources.values() for location in source.input) or self.input

    def by_source(self) -> dict[str, "Recipe"]:
        """For each source, the recipe as it holds there. A recipe with `input` is one source, whose name is empty."""
        own = {name: self.model_copy(update={**vars(source), "sources": {}}) for name, source in self.sources.items()}
        return own or {"": self}

    @property
    def incremental(self) -> bool:
        return bool(self.dedup and self.dedup.incremental)

    @property
    def media_fields(self) -> tuple[str, str]:
        return self.dedup.media_fields if self.dedup else ("", "")

    @property
    def timezone(self) -> str:
        return (self.schedule.timezone if isinstance(self.schedule, Schedule) else None) or "UTC"

    def shaping_settings(self) -> dict[str, Any]:
        """Those that decide what a data set holds."""
        others = "cluster", "schedule", "gates", "output", "work", "storage_timeout"
        return {key: value for key, value in self.to_dict().items() if key not in others}

    def to_dict(self) -> dict[str, Any]:
        settings = self.model_dump(mode="json", exclude=set(SOURCE_KEYS) if self.sources else {"sources"})
        return dict.fromkeys(["sources" if self.sources else "input", "output"]) | settings

    @model_validator(mode="before")
    @classmethod
    def _merge_preset(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        given = written(given)
        if "sources" not in given:
            return with_preset(given)
        if "input" in given:
            raise ValueError("give input or sources, and not both")
        return handed_down(given) if isinstance(given["sources"], Mapping) else given

    @model_validator(mode="after")
    def _has_input(self) -> Self:
        if not self.inputs:
            raise ValueError("input: is required, or else sources")
        return self

    @model_validator(mode="after")
    def _can_mix(self) -> Self:
        if self.mix:
            if not self.tokenize:
                raise ValueError("mix needs the tokenize section, which is off")
            self.mix.check_weights(self.sources)
        return self

    @model_validator(mode="after")
    def _has_no_dedup_against_itself(self) -> Self:
        if self.dedup and self.output in self.dedup.against:
            raise ValueError("dedup.against names the recipe's own output. For its other dates, set incremental: true")
        if self.incremental and has_date(self.output):
            raise ValueError("dedup.incremental keeps all dates in one output, so the output's path cannot hold {date}")
        if self.limit and (self.incremental or (any(map(has_date, self.inputs)) and not has_date(self.output))):
            raise ValueError(
                "limit is for trials, and a trial must not be published as a date's data set. "
                "Give an input without a date field, and leave dedup.incremental off"
            )
        return self

    @model_validator(mode="after")
    def _exempts_its_own_sources(self) -> Self:
        for key in ("substring", "semantic"):
            section = getattr(self.dedup, key, None)
            for name in (name for name in (section and section.exempt) or () if name not in self.sources):
                why = unknown("source", name, self.sources) if self.sources else "the recipe has no sources"
                raise ValueError(f"dedup.{key}.exempt: {why}")
        return self

    @model_validator(mode="after")
    def _reads_its_cache(self) -> Self:
        cache = self.cluster.cache if isinstance(self.cluster, RaySettings) else None
        if cache and cache.fluid.mount and not cache.fluid.holds_any(self.inputs):
            raise ValueError("no input lies in a mount of cluster.cache.fluid, so nothing would be read through it")
        return self

    @model_validator(mode="after")
    def _bounds_have_signals(self) -> Self:
        for name, own in self.by_source().items():
            try:
                # Only its code knows a Python stage's signals, and that may be installed on the cluster alone.
                check_signals(own, None if own.stages else [])
            except ValueError as error:
                raise ValueError(f"sources.{name}: {error}" if name else error) from None
        return self
