"""Reaching Kubernetes without Airflow, as `kubectl` would."""

import os

from corpusmill.clusters.kubernetes.api import Kubernetes
from corpusmill.errors import UserError


def from_kubeconfig(namespace: str | None) -> Kubernetes:
    from kubernetes import config

    # The library itself reads the variable only when it is imported.
    file = os.environ.get("KUBECONFIG") or None
    try:
        context = config.list_kube_config_contexts(file)[1]["context"]
        api_client = config.new_client_from_config(file)
    except config.ConfigException as error:
        raise UserError(f"A direct run on Kubernetes needs KUBECONFIG or ~/.kube/config: {error}") from None
    return Kubernetes(api_client, namespace or context.get("namespace", "default"), in_cluster=False)
