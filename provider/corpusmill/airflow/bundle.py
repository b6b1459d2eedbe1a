"""The DAG bundle that ships in the wheel."""

from pathlib import Path

from airflow.dag_processing.bundles.base import BaseDagBundle

from corpusmill.recipe.bundled import dags_folder


class CorpusmillBundle(BaseDagBundle):
    """One DAG for each recipe in ``[corpusmill] recipes_folder``, and an ad-hoc one."""

    supports_versioning = False

    @property
    def path(self) -> Path:
        return dags_folder()

    def get_current_version(self) -> None:
        return None

    def refresh(self) -> None:
        pass
