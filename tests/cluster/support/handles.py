"""The product's handles on a control plane, from outside it."""

import uuid

from kubernetes.config import new_client_from_config

from corpusmill.clusters.kubernetes.api import Kubernetes
from tests.cluster.support.settings import NAMESPACE
from tests.support.waiting import until


def connect_to(plane, token=None, address=None, namespace=NAMESPACE):
    kubeconfig = plane.kubeconfig(uuid.uuid4().hex, token or plane.token, address)
    return Kubernetes(new_client_from_config(str(kubeconfig)), namespace, in_cluster=False)


def says(cluster, words):
    reasons = {}
    try:
        until(lambda: words in reasons.setdefault(reason := cluster.waiting_for(), reason), 120)
    finally:
        print(*reasons, sep="\n")
