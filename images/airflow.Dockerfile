# Airflow with the provider and its DAGs, and without the stages' kernels or models.
# BASE is Airflow's own image, or any whose user can `pip install` and has pip's programs on its PATH.
ARG BASE=docker.io/apache/airflow:3.3.2-python3.11
FROM $BASE
COPY airflow-requirements.txt *.whl /tmp/
RUN pip install --no-cache-dir --requirement /tmp/airflow-requirements.txt \
    && pip install --no-cache-dir --no-deps /tmp/*.whl
