"""The buttons on a task's page."""

from typing import Any
from urllib.parse import quote

from airflow.sdk import BaseOperatorLink, conf

from corpusmill.airflow.notes import key_of

TAB_ROUTE = "curation"


class RayDashboardLink(BaseOperatorLink):
    name = "Ray dashboard"

    def remember(self, task_instance: Any, address: str) -> None:
        """At once, since Airflow would ask for the link only when the task ends."""
        from airflow.sdk.bases.xcom import BaseXCom

        BaseXCom.set(self.xcom_key, address, **key_of(task_instance))

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        from airflow.sdk.bases.xcom import BaseXCom

        return str(BaseXCom.get_one(key=self.xcom_key, **key_of(ti_key)) or "")


class ReportLink(BaseOperatorLink):
    name = "Report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        base = conf.get("api", "base_url", fallback="").rstrip("/")
        return f"{base}/dags/{quote(ti_key.dag_id)}/runs/{quote(ti_key.run_id, safe='')}/plugin/{TAB_ROUTE}"
