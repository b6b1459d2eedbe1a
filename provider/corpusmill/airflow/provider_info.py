"""What Airflow learns of this provider. Every `airflow` command reads it, so it imports nothing."""

from typing import Any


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
                    "relabeling": {"host": "Dashboard address", "password": "Token"},
                    "placeholders": {"host": "http://ray-head:8265", "password": "empty if authentication is off"},
                },
            }
        ],
        "config": {
            "corpusmill": {
                "description": "The DAG bundle of corpusmill.",
                "options": {
                    "recipes_folder": {
                        "description": "Each YAML file in or below this folder becomes a DAG. Empty for the demo.",
                        "version_added": "0.1.0",
                        "type": "string",
                        "example": "/opt/airflow/recipes",
                        "default": "",
                    }
                },
            }
        },
    }
