"""Registers the Curation tab. Every Airflow process loads this, so the web application is made on first use."""

from typing import Any, ClassVar

from airflow.plugins_manager import AirflowPlugin

from corpusmill.airflow.links import TAB_ROUTE


class _OnFirstUse:
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        from corpusmill_plugin.routes import app

        await app(scope, receive, send)


class CorpusmillPlugin(AirflowPlugin):
    name = "corpusmill"
    fastapi_apps: ClassVar[list[Any]] = [{"app": _OnFirstUse(), "url_prefix": "/corpusmill", "name": "corpusmill"}]  # type: ignore[misc]
    external_views: ClassVar[list[Any]] = [  # type: ignore[misc]
        {
            "name": "Curation",
            # Relative, so that it holds behind a proxy's prefix too.
            "href": "corpusmill/dags/{DAG_ID}/runs/{RUN_ID}",
            "destination": "dag_run",
            "url_route": TAB_ROUTE,
        }
    ]
