"""Reaching Kubernetes through the cncf-kubernetes provider's connections."""

from airflow.sdk.exceptions import AirflowNotFoundException

from corpusmill.clusters.kubernetes.api import Kubernetes
from corpusmill.errors import UserError


def kubernetes_for(conn_id: str | None, namespace: str | None) -> Kubernetes:
    # These take seconds to import, which parsing a DAG must not pay.
    from airflow.providers.cncf.kubernetes.hooks.kubernetes import KubernetesHook
    from kubernetes.client import Configuration
    from kubernetes.config import ConfigException

    hook = KubernetesHook(conn_id)
    try:
        extras = hook.conn_extras
    except AirflowNotFoundException:
        raise UserError(f"There is no connection {hook.conn_id}") from None
    # Left to itself, the hook loads each kubeconfig into one global, where a triggerer's clusters would overwrite
    # each other. With `in_cluster` it fills in nothing but that global.
    if not any(value for key, value in extras.items() if key.endswith("in_cluster")):
        hook.client_configuration = Configuration()
    try:
        api_client = hook.api_client
    except ConfigException as error:
        raise UserError(f"The connection {hook.conn_id} does not define a Kubernetes cluster: {error}") from None
    return Kubernetes(api_client, namespace or hook.get_namespace() or "default", in_cluster=hook.is_in_cluster)
