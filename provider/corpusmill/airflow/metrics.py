"""What goes to Airflow's metrics. Plain StatsD drops tags, so a stage is part of the name."""

from collections.abc import Mapping
from datetime import timedelta

from airflow.sdk import Context
from airflow.sdk.observability import stats


def export_times(context: Context, seconds: Mapping[str, float]) -> None:
    for name, value in seconds.items():
        stats.timing(f"corpusmill.{name}", timedelta(seconds=value), tags={"dag_id": context["dag"].dag_id})


def export_volume(context: Context, stage: str, volume: Mapping[str, int]) -> None:
    for name, count in volume.items():
        stats.incr(f"corpusmill.{stage}.{name}", count, tags={"dag_id": context["dag"].dag_id})
