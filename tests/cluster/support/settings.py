from tests.cluster.support.node import IMAGE, RAYLESS_IMAGE

NAMESPACE = "team-a"
# A gang of 2 CPUs. The queue `narrow` has room for one.
CLUSTER = {
    "kind": "kuberay",
    "image": IMAGE,
    "namespace": NAMESPACE,
    "queue": "team-a",
    "head": {"cpu": 1, "memory": "2Gi"},
    "workers": {"cpu": 1, "memory": "2Gi"},
}
RAYLESS = {**CLUSTER, "image": RAYLESS_IMAGE}
# Its pods are placed but never run.
UNPULLABLE = {**CLUSTER, "image": "corpusmill-worker:typo"}
# What a task imports on its way to a cluster, in seconds.
KUBERNETES_MODULES = ("airflow.providers.cncf.kubernetes.hooks.kubernetes", "corpusmill.airflow.operators.container")
