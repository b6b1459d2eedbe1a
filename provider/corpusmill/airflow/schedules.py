"""From a recipe's `schedule` to a DAG's."""

from typing import Any

from airflow.sdk import Asset, AssetAny, CronTriggerTimetable

from corpusmill.recipe.models import Recipe
from corpusmill.recipe.schedule import Schedule


def dag_schedule(recipe: Recipe) -> Any:
    schedule = recipe.schedule
    if not isinstance(schedule, Schedule):
        return schedule
    if schedule.asset:
        # A name alone finds the asset that another DAG declares, whatever its URI.
        assets = [Asset(name) if "/" in name else Asset.ref(name=name) for name in schedule.asset]
        return AssetAny(*assets)
    if schedule.cron in (None, "@once"):
        return schedule.cron
    return CronTriggerTimetable(str(schedule.cron), timezone=recipe.timezone)
