"""The Fluid objects of a cache, and how a RayCluster's pods mount it."""

import json
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

from corpusmill.clusters.kubernetes.api import Object
from corpusmill.clusters.kubernetes.pod_template import overlay, variable
from corpusmill.clusters.kubernetes.ray_cluster import groups_of
from corpusmill.recipe.fluid import CACHED_VARIABLE, Fluid, Mount, below
from corpusmill.recipe.kuberay import RAY_CONTAINER

API_VERSION = "data.fluid.io/v1alpha1"
RUNTIME_KINDS = {"alluxio": "AlluxioRuntime", "juicefs": "JuiceFSRuntime"}
_MOUNT_PATH = "/mnt/fluid"
_LONGEST_LABEL = 63


@dataclass(frozen=True)
class Dataset:
    owner: str
    """The name of all that is created."""
    settings: Fluid
    namespace: str | None

    @property
    def name(self) -> str:
        return self.settings.dataset or self.owner

    def _mount(self, mount: Mount) -> Object:
        fluid = self.settings
        return {
            "name": fluid.name_of(mount),
            "mountPoint": mount.mount_point or (mount.source if "://" in mount.source else f"local://{mount.source}"),
            **({"path": mount.path} if mount.path else {}),
            "readOnly": True,
            "options": fluid.options | mount.options,
            "encryptOptions": [variable(*option) for option in (fluid.secret_options | mount.secret_options).items()],
        }

    def _runtime(self) -> Object:
        fluid = self.settings
        path = "/dev/shm" if fluid.medium == "MEM" else "/var/lib/fluid-cache"
        level = {"mediumtype": fluid.medium, "path": path, "quota": fluid.size, "volumeType": "emptyDir"}
        return dict(overlay({"replicas": fluid.replicas, "tieredstore": {"levels": [level]}}, fluid.runtime_spec))

    def _targets(self, data: Sequence[str]) -> list[str]:
        """The inputs' paths in the Dataset. Fluid knows no globs, so the folder above one stands for it."""
        folders = self.settings.folders
        paths = [
            folder + rest
            for source, folder in folders.items()
            for one in data
            if (rest := below(source, one)) is not None
        ]
        return sorted({re.sub(r"/[^/]*[*?[].*", "", path) or "/" for path in paths}) if data and folders else ["/"]

    def objects(self, labels: Mapping[str, str], data: Sequence[str]) -> list[Object]:
        """In the order of their creation."""
        specs: dict[str, Object] = {}
        if not self.settings.dataset:
            # Shared, or each run's cache would need nodes that hold no other's.
            specs["Dataset"] = {"mounts": list(map(self._mount, self.settings.mount)), "placement": "Shared"}
            specs[RUNTIME_KINDS[self.settings.runtime]] = self._runtime()
        if self.settings.prefetch and (targets := self._targets(data)):
            specs["DataLoad"] = {
                "dataset": {"name": self.name, "namespace": self.namespace or "default"},
                "loadMetadata": True,
                "target": [{"path": path} for path in targets],
            }
        metadata = {"name": self.owner, "labels": dict(labels)}
        return [
            {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}
            for kind, spec in specs.items()
        ]

    def _preference(self, spec: Object) -> Object:
        """Fluid's webhook adds one too, where it runs, and is alone with a name that is too long for the label."""
        label = f"s-{self.namespace}-{self.name}"
        if not self.namespace or len(label) >= _LONGEST_LABEL:
            return {}
        key = "preferredDuringSchedulingIgnoredDuringExecution"
        term = {"weight": 100, "preference": {"matchExpressions": [{"key": f"fluid.io/{label}", "operator": "Exists"}]}}
        return {
            "affinity": {"nodeAffinity": {key: [*spec.get("affinity", {}).get("nodeAffinity", {}).get(key, ()), term]}}
        }

    def mounted_in(self, cluster: Object) -> Object:
        folders = json.dumps({source: _MOUNT_PATH + folder for source, folder in self.settings.folders.items()})
        container = {
            "name": RAY_CONTAINER,
            "env": [variable(CACHED_VARIABLE, folders)],
            # The propagation lets a mount come back after its FUSE pod has restarted.
            "volumeMounts": [
                {"name": "fluid", "mountPath": _MOUNT_PATH, "readOnly": True, "mountPropagation": "HostToContainer"}
            ],
        }
        volume = {"name": "fluid", "persistentVolumeClaim": {"claimName": self.name, "readOnly": True}}
        mounted = deepcopy(cluster)
        for group in groups_of(mounted).values():
            spec = {"containers": [container], "volumes": [volume], **self._preference(group["template"]["spec"])}
            metadata = {"labels": {"fuse.serverful.fluid.io/inject": "true"}}
            group["template"] = overlay(group["template"], {"metadata": metadata, "spec": spec})
        return mounted
