"""The Secret that carries a connection's keys to the pods. The RayCluster owns it, so it goes with the cluster."""

from collections.abc import Mapping

from corpusmill.clusters.kubernetes.api import Object, owned_by


def secret_name(cluster: str) -> str:
    return f"{cluster}-storage"


def storage_secret(cluster: Object, variables: Mapping[str, str]) -> Object:
    metadata = cluster["metadata"]
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {
            "name": secret_name(metadata["name"]),
            "labels": metadata["labels"],
            "ownerReferences": owned_by(cluster),
        },
        "stringData": dict(variables),
    }
