"""Prepare training data for language models with Apache Airflow and Ray.

The public interface is the names in ``corpusmill.__all__`` and ``corpusmill.airflow.__all__``.
Every other module is private and may change in any release.
"""

from typing import TYPE_CHECKING, Any

from corpusmill.errors import CorpusmillError

if TYPE_CHECKING:
    from corpusmill.engine.direct import run
    from corpusmill.extensions.interface import stage

__all__ = ["CorpusmillError", "run", "stage"]


def __getattr__(name: str) -> Any:
    # Every `airflow` command and every Ray worker imports this package, so it loads nothing until asked.
    if name == "run":
        from corpusmill.engine.direct import run

        return run
    if name == "stage":
        from corpusmill.extensions.interface import stage

        return stage
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
