"""Import the public classes from `corpusmill.airflow`."""
