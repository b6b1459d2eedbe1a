"""An Airflow DAG that follows a curated data set."""

import os

from airflow.sdk import DAG, Asset, task

with DAG("training", schedule=[Asset(os.environ.get("CURATED", "s3://nowhere/out"))]):

    @task
    def train(triggering_asset_events=None):
        return [event.extra["dataset"] for events in triggering_asset_events.values() for event in events]

    train()
