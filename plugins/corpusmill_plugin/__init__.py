"""The Curation tab of Airflow's web UI. Nothing here is public."""
