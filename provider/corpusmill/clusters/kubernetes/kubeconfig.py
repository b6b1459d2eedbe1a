"""Reaching Kubernetes without Airflow, as `kubectl` would."""

from corpusmill.clusters.kubernetes.api import Kubernetes
from corpusmill.errors import UserError


def from_kubeconfig(namespace: str | None) -> Kubernetes:
    from kubernetes import config

    try:
        context = config.list_kube_config_contexts()[1]["context"]
        api_client = config.new_client_from_config()
    except config.ConfigException as error:
        raise UserError(f"A direct run on Kubernetes needs KUBECONFIG or ~/.kube/config: {error}") from None
    return Kubernetes(api_client, namespace or context.get("namespace", "default"), in_cluster=False)
