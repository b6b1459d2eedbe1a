"""What Airflow learns of this provider. Every `airflow` command reads it, so it imports nothing."""

from typing import Any


def _option(description: str, example: str) -> dict[str, str]:
    return {"description": description, "version_added": "0.1.0", "type": "string", "example": example, "default": ""}


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-provider-corpusmill",
        "name": "corpusmill",
        "description": "Ray clusters and jobs, and DAGs that prepare training data for language models",
        "connection-types": [
            {
                "connection-type": "ray",
                "hook-name": "Ray",
                "hook-class-name": "corpusmill.airflow.hooks.ray.RayHook",
                "ui-field-behaviour": {
                    "hidden-fields": ["schema", "login", "extra"],
                    # Airflow's Test button sends an empty port as 0, and then refuses that as another destination.
                    "relabeling": {"host": "Dashboard address", "port": "Port (Test needs it)", "password": "Token"},
                    "placeholders": {
                        "host": "http://ray-head",
                        "port": "8265",
                        "password": "empty if authentication is off",
                    },
                },
            }
        ],
        "config": {
            "corpusmill": {
                "description": "The DAG bundle of corpusmill.",
                "options": {
                    "recipes_folder": _option(
                        "Each YAML file in or below this folder becomes a DAG. Empty for the demo.",
                        "/opt/airflow/recipes",
                    ),
                    "adhoc_cluster": _option(
                        "The `cluster` section of the ad-hoc DAG, as JSON. Empty for a local cluster.",
                        '{"kind": "kuberay", "image": "registry.example.com/corpusmill-worker:0.1.0"}',
                    ),
                    "adhoc_prefixes": _option(
                        "The only folders that the ad-hoc form may name, separated by commas. Empty for any.",
                        "/data/corpora, s3://curated/team-a",
                    ),
                    "pools_file": _option(
                        "The YAML file that lists the pools of Kubernetes clusters.", "/opt/airflow/pools/pools.yaml"
                    ),
                    "deployment": _option(
                        "Marks this Airflow's RayClusters. Airflows that share a namespace need different names.",
                        "staging",
                    ),
                    "reaper_namespaces": _option(
                        "Namespaces to reap besides the recipes' own, as NAMESPACE or CONN_ID/NAMESPACE.",
                        "team-a, other_cluster/team-b",
                    ),
                },
            }
        },
    }
