"""Creating, following and deleting a Fluid cache."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from corpusmill.clusters.kubernetes import annotations
from corpusmill.clusters.kubernetes.api import PODS, RAY_CLUSTERS, Kubernetes, Object, Resource
from corpusmill.clusters.kubernetes.fluid.dataset import API_VERSION, RUNTIME_KINDS, Dataset
from corpusmill.errors import UserError
from corpusmill.recipe.fluid import Fluid, Mount

_WHY_IT_STAYS = ". Does a pod still use it?"


def _resource(kind: str) -> Resource:
    return Resource(API_VERSION, f"{kind.lower()}s", provider="Fluid")


DATASETS, LOADS = _resource("Dataset"), _resource("DataLoad")
# Each uses the next. Fluid keeps a Dataset for as long as a pod has it mounted.
_IN_ORDER_OF_DELETION = (LOADS, DATASETS, *map(_resource, RUNTIME_KINDS.values()))


def _last_words(api: Kubernetes, subject: Object) -> str:
    told = subject.get("status", {}).get("conditions") or api.events_of(subject)
    return f": {told[-1].get('message') or told[-1].get('reason')}" if told else ""


def _is_ours(subject: Object) -> bool:
    return bool(annotations.MANAGED.items() <= subject["metadata"].get("labels", {}).items())


def delete_cache(api: Kubernetes, name: str) -> None:
    """Only what we have created, so a Dataset that was there before is safe even under the same name."""
    for resource in _IN_ORDER_OF_DELETION:
        if (found := api.get(resource, name)) and _is_ours(found):
            # In the foreground, a Dataset's runtime would go while the Dataset is still in use.
            api.delete(resource, name, propagation="Background")
            if resource is DATASETS:
                api.wait_until_gone(resource, name, _WHY_IT_STAYS)


def delete_left_over(api: Kubernetes) -> None:
    """The caches whose RayCluster is gone."""
    try:
        found = [one for resource in _IN_ORDER_OF_DELETION for one in api.find(resource, labels=annotations.CACHE_OF)]
    except UserError:
        return  # Fluid is not installed here, or not ours to use.
    for name in sorted({one["metadata"]["name"] for one in found}):
        if api.get(RAY_CLUSTERS, name) is None:
            delete_cache(api, name)


def status_of(api: Kubernetes, name: str, dataset_without_load: str | None = None) -> tuple[bool, str]:
    """Whether the prefetch has ended, and how much is cached. One that failed leaves the reads to fill the cache."""
    load = api.get(LOADS, name)
    dataset_name = load["spec"]["dataset"]["name"] if load else dataset_without_load or name
    dataset = api.get(DATASETS, dataset_name)
    if unbound := _why_unbound(api, dataset_name, dataset):
        return False, unbound
    states = (dataset or {}).get("status", {}).get("cacheStates", {})
    cached = f"Dataset {dataset_name} is {states.get('cachedPercentage') or '0%'} cached"
    if load is None:
        return True, f"{cached}, and nothing is prefetched"
    phase = load.get("status", {}).get("phase") or "Pending"
    why = _last_words(api, load) if phase in ("Pending", "Failed") else ""
    return phase in ("Complete", "Failed"), f"{cached}, and its DataLoad is {phase}{why}"


def _why_unbound(api: Kubernetes, name: str, dataset: Object | None) -> str | None:
    if dataset is None:
        return f"Dataset {name} does not exist"
    phase = dataset.get("status", {}).get("phase") or "NotBound"
    # Fluid goes back from Failed to Bound when the runtime recovers.
    return (
        f"Dataset {name} is {phase}{_last_words(api, dataset)}" if phase in ("NotBound", "Pending", "Failed") else None
    )


def _mounts_of(dataset: Object) -> tuple[Mount, ...]:
    return tuple(
        Mount(
            source=mount["mountPoint"].removeprefix("local://"), path=mount.get("path") or f"/{mount.get('name', '')}"
        )
        for mount in dataset["spec"].get("mounts", ())
    )


class FluidCache:
    def __init__(self, api: Kubernetes, name: str, settings: Fluid) -> None:
        self._api, self._name, self._settings = api, name, settings

    @cached_property
    def dataset(self) -> Dataset:
        """Raises if the settings name one that does not exist."""
        settings = self._settings
        if settings.dataset:
            found = self._api.get(DATASETS, settings.dataset)
            if found is None:
                raise UserError(f"There is no Fluid Dataset {settings.dataset} in the namespace {self._api.namespace}")
            settings = settings.model_copy(update={"mount": settings.mount or _mounts_of(found)})
        return Dataset(self._name, settings, self._api.namespace)

    def create(self, labels: Mapping[str, str], data: Sequence[str]) -> None:
        if data and not self._settings.mount and not self.dataset.settings.holds_any(data):
            raise UserError(
                f"No input lies in a mount of the Fluid Dataset {self.dataset.name}, going by the mounts' own paths. "
                "Next to the key dataset, add mount: {source: SOURCE, path: ITS_PATH_IN_THE_DATASET}"
            )
        for wanted in self.dataset.objects(annotations.MANAGED | dict(labels), data):
            resource = _resource(wanted["kind"])
            self._api.wait_until_gone(resource, self._name, _WHY_IT_STAYS)
            found = self._api.create(resource, wanted) or self._api.get(resource, self._name)
            if found and not _is_ours(found):
                raise UserError(f"A {wanted['kind']} {self._name} exists that corpusmill did not create")

    def restore(self, labels: Mapping[str, str]) -> None:
        """Whichever of the Dataset and its runtime is missing."""
        for wanted in self.dataset.objects(annotations.MANAGED | dict(labels), ()):
            if (resource := _resource(wanted["kind"])) != LOADS and self._api.get(resource, self._name) is None:
                self._api.create(resource, wanted)

    def forget_prefetch(self) -> None:
        """Fluid runs a DataLoad once. What it has loaded stays cached."""
        if (found := self._api.get(LOADS, self._name)) and _is_ours(found):
            self._api.delete(LOADS, self._name, propagation="Background")

    def lacks_nodes(self) -> bool:
        return any(
            not pod["spec"].get("nodeName") for pod in self._api.find(PODS, labels=f"release={self.dataset.name}")
        )

    def why_unbound(self) -> str | None:
        name = self._settings.dataset or self._name
        return _why_unbound(self._api, name, self._api.get(DATASETS, name))

    def status(self) -> tuple[bool, str]:
        return status_of(self._api, self._name, self._settings.dataset)

    def delete(self) -> None:
        delete_cache(self._api, self._name)
