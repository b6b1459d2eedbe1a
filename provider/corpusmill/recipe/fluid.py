"""`cluster.cache.fluid`: which sources a Fluid Dataset holds, and where."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from corpusmill.recipe.cluster import Seconds
from corpusmill.recipe.kubernetes_values import AbsolutePath, Memory, Name, SecretKey
from corpusmill.recipe.section import Section, Several
from corpusmill.recipe.spellings import also

_Options = dict[
    str,
    Annotated[str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v), also({"type": "boolean"})],
]


def _source(location: str) -> str:
    if "://" not in location and not location.startswith("/"):
        raise ValueError(f"expected an absolute path or an address such as s3://crawl/2026, not {location!r}")
    if "{date" in location or "*" in location:
        raise ValueError("give the folder above any date field or glob; only the run's own input is prefetched")
    return location.rstrip("/")


def below(folder: str, location: str) -> str | None:
    """The rest of the location, with its leading slash, if it is the folder or lies in it."""
    folder = folder.rstrip("/")
    return location.removeprefix(folder) if f"{location}/".startswith(f"{folder}/") else None


class Mount(Section):
    source: Annotated[str, AfterValidator(_source)] = Field(
        description="A folder or bucket, spelt as in `input`. A plain path is one on the nodes' own disks."
    )
    mount_point: str | None = Field(
        default=None, description="The source's address for Fluid, such as `pvc://corpus/raw` for a path in a claim."
    )
    name: Name | None = Field(default=None, description="The mount's name in the Dataset. By default `source-N`.")
    path: AbsolutePath | None = Field(default=None, description="Its folder in the Dataset.")
    options: _Options = Field(default_factory=dict, description="Fluid's mount options, for this source.")
    secret_options: dict[str, SecretKey] = Field(default_factory=dict, description="Mount options from Secrets.")


_AnyMount = Annotated[
    Mount,
    BeforeValidator(lambda given: given if isinstance(given, Mapping | Mount) else {"source": given}),
    also({"type": "string"}),
]


class Fluid(Section):
    mount: Several[_AnyMount] = Field(
        default=(), description="The sources to cache. An entry may be just its `source`."
    )
    dataset: Name | None = Field(
        default=None,
        description="An existing Dataset, which is never changed or deleted. Its own mounts are used, unless "
        "`mount` gives each source's `path` in it.",
    )
    runtime: Literal["alluxio", "juicefs"] = Field(
        default="alluxio",
        description="`juicefs` takes one mount, with its file system's `name` and a `juicefs://` `mount_point`.",
    )
    replicas: int = Field(default=1, ge=1, le=10_000, description="The cache's workers.")
    size: Memory = Field(default="20Gi", description="The capacity of each cache worker.")
    medium: Literal["MEM", "SSD", "HDD"] = Field(default="SSD", description="The cache's storage medium.")
    runtime_spec: dict[str, Any] = Field(default_factory=dict, description="Merged over the runtime's spec.")
    options: _Options = Field(default_factory=dict, description="Fluid's mount options, for all sources.")
    secret_options: dict[str, SecretKey] = Field(default_factory=dict, description="Mount options from Secrets.")
    prefetch: bool = Field(default=True, description="Create a DataLoad for the run's input.")
    prefetch_timeout: Seconds = Field(default=1800, description="How long `wait_for_cache` waits for the prefetch.")

    def name_of(self, mount: Mount) -> str:
        return mount.name or f"source-{self.mount.index(mount) + 1}"

    @property
    def folders(self) -> dict[str, str]:
        """Each source's folder in the Dataset, without a last slash."""
        usual = "/{}" if self.runtime == "alluxio" else "/"
        return {one.source: (one.path or usual.format(self.name_of(one))).rstrip("/") for one in self.mount}

    def holds_any(self, locations: Sequence[str]) -> bool:
        return any(below(mount.source, location) is not None for mount in self.mount for location in locations)

    @model_validator(mode="after")
    def _can_be_mounted(self) -> Self:
        if not (self.mount or self.dataset):
            raise ValueError("give the sources to mount, or the name of a dataset that exists")
        if len(set(self.folders.values())) < len(self.mount) and self.runtime == "alluxio":
            raise ValueError("each mount needs a source, a name and a path of its own")
        if self.dataset and any(not (one.path or one.name) for one in self.mount):
            raise ValueError("with dataset, leave mount out, or give each source's path in that dataset")
        if self.runtime == "juicefs" and not self.dataset:
            points = [one.name and (one.mount_point or "").startswith("juicefs://") for one in self.mount]
            if points != [True]:
                raise ValueError("JuiceFS takes one mount, with its file system's name and a juicefs:// mount_point")
        return self


class Cache(Section):
    fluid: Fluid = Field(description="A [Fluid Dataset](fluid.md).")


CACHED_VARIABLE = "CORPUSMILL_CACHED"
"""Tells a pod, as JSON, in which of its folders each source is."""
