"""Stands in for Fluid, for `local://` mounts: a claim that names a folder, into which a DataLoad copies."""

import shutil
from pathlib import Path

from tests.cluster.support.admin import claims_of

_FINALIZER = "fluid.io/stand-in"


class Fluid:
    def __init__(self, admin, folder):
        self._admin, self._folder = admin, folder
        self.after_loading = lambda: None
        self.may_finish = True
        self.users_at_deletion = []
        """For each Dataset, the pods that still had it, and whether its runtime was there."""

    def _runtime_of(self, dataset):
        runtimes = [*self._admin.list("alluxioruntimes"), *self._admin.list("juicefsruntimes")]
        return any(runtime["metadata"]["name"] == dataset["metadata"]["name"] for runtime in runtimes)

    def _status(self, plural, subject, **status):
        if not status.items() <= subject.get("status", {}).items():
            self._admin.patch(plural, subject, {"status": {"conditions": [], **status}}, "status")

    def _bind(self, dataset):
        own = dataset["metadata"]
        (self._folder / own["name"]).mkdir(parents=True, exist_ok=True)
        owner = {key: dataset[key] for key in ("apiVersion", "kind")} | {key: own[key] for key in ("name", "uid")}
        metadata = {key: own[key] for key in ("name", "namespace")}
        metadata |= {"ownerReferences": [owner], "annotations": {"folder": str(self._folder / own["name"])}}
        spec = {"accessModes": ["ReadOnlyMany"], "resources": {"requests": {"storage": "1Gi"}}}
        self._admin.create("persistentvolumeclaims", {"metadata": metadata, "spec": spec})
        self._admin.patch("datasets", dataset, {"metadata": {"finalizers": [_FINALIZER]}})
        self._status("datasets", dataset, phase="Bound")

    def _load(self, load, dataset):
        if not self.may_finish:
            self._status("datasets", dataset, cacheStates={"cachedPercentage": "40.0%"})
            return self._status("dataloads", load, phase="Executing", duration="")
        for mount in dataset["spec"]["mounts"]:
            folder = mount.get("path") or f"/{mount['name']}"
            source = Path(mount["mountPoint"].removeprefix("local://"))
            for file in (file for file in source.rglob("*") if file.is_file()):
                path = f"{folder}/{file.relative_to(source)}"
                if any(path.startswith(target["path"]) for target in load["spec"]["target"]):
                    (copy := Path(f"{self._folder / dataset['metadata']['name']}{path}")).parent.mkdir(
                        parents=True, exist_ok=True
                    )
                    shutil.copy2(file, copy)
        self.after_loading()
        self._status("datasets", dataset, cacheStates={"cachedPercentage": "100.0%"})
        return self._status("dataloads", load, phase="Complete", duration="1s")

    def step(self):
        for dataset in self._admin.list("datasets"):
            name = dataset["metadata"]["name"]
            if "deletionTimestamp" in dataset["metadata"]:
                users = [pod["metadata"]["name"] for pod in self._admin.list("pods") if name in claims_of(pod)]
                self.users_at_deletion.append((users, self._runtime_of(dataset)))
                if not users:
                    self._admin.patch("datasets", dataset, {"metadata": {"finalizers": None}})
            elif "status" not in dataset:
                if self._runtime_of(dataset):
                    self._bind(dataset)
            else:
                for load in self._admin.list("dataloads"):
                    if load["spec"]["dataset"]["name"] == name and load.get("status", {}).get("phase") != "Complete":
                        self._load(load, dataset)
