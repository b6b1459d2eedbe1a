"""Airflow's simple login has no rights per DAG. With this one, `guest` may see only the demo."""

from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager


class PerDagAuthManager(SimpleAuthManager):
    def is_authorized_dag(self, *, user, details=None, **request):
        is_hidden = user.username == "guest" and details is not None and details.id != "corpusmill_demo"
        return not is_hidden and super().is_authorized_dag(user=user, details=details, **request)
