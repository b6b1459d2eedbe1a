"""An Airflow DAG that runs a plain Ray job on a KubeRay cluster whose pods Volcano starts together or not at all.

Copy it into your DAGs folder, after the steps in docs/kubernetes.md. Any image with the same version of Ray will do.
"""

import os

from airflow.sdk import DAG

from corpusmill.airflow import CreateRayClusterOperator, DeleteRayClusterOperator, RayJobOperator

RANKS = 2
CLUSTER = {
    "kind": "kuberay",
    "image": os.environ.get("EXAMPLE_IMAGE", "rayproject/ray:2.61.0"),
    "namespace": "team-a",
    "scheduler": "volcano",
    "queue": os.environ.get("EXAMPLE_QUEUE", "team-a"),
    "head": {"cpu": 1, "memory": "4Gi"},
    "workers": {"replicas": RANKS, "cpu": 1, "memory": "2Gi"},
}
# Like distributed training, it needs all of its ranks at once. A real job's program would be in the image.
PROGRAM = f"""
import ray

@ray.remote(num_cpus=1)
class Rank:
    def node(self):
        return ray.get_runtime_context().get_node_id()

ranks = [Rank.remote() for _ in range({RANKS})]
nodes = ray.get([rank.node.remote() for rank in ranks])
print(len(ranks), "ranks on", len(set(nodes)), "nodes")
"""

with DAG("gang_scheduled_job"):
    create = CreateRayClusterOperator(task_id="create", cluster=CLUSTER)
    # While the gang is queued, this task holds no worker's slot, and logs Volcano's reason.
    job = RayJobOperator(task_id="job", cluster=CLUSTER, entrypoint=["python", "-c", PROGRAM], deferrable=True)
    delete = DeleteRayClusterOperator(task_id="delete", cluster=CLUSTER)
    create >> job >> delete.as_teardown(setups=create)
