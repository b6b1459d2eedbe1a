from tests.cluster.support.node import IMAGE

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
# Its pods are placed but never run, for tests that need no Ray.
UNPULLABLE = {**CLUSTER, "image": "corpusmill-worker:typo"}
# What a task imports on its way to a cluster, in seconds.
KUBERNETES_MODULES = ("airflow.providers.cncf.kubernetes.hooks.kubernetes", "corpusmill.airflow.operators.container")
