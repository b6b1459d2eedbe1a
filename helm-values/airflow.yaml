# Values for the chart apache-airflow/airflow 1.22, in the namespace `airflow`.
airflowVersion: "3.3.2"
images:
  airflow:
    repository: registry.example.com/corpusmill-airflow
    tag: "0.1.0"
executor: CeleryExecutor
# Airflow starts no pods in its own namespace.
allowPodLaunching: false

# Tasks, triggers and the DAG's failure callback all call Kubernetes. rbac.yaml creates this account.
workers:
  serviceAccount: {create: false, name: corpusmill}
triggerer:
  serviceAccount: {create: false, name: corpusmill}
dagProcessor:
  serviceAccount: {create: false, name: corpusmill}

env:
  - name: AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST
    value: '[{"name": "corpusmill", "classpath": "corpusmill.airflow.CorpusmillBundle", "kwargs": {}}]'
config:
  corpusmill:
    recipes_folder: /opt/airflow/recipes
    deployment: "{{ .Release.Namespace }}-{{ .Release.Name }}"
    reaper_namespaces: team-a, team-b
  dag_processor:
    # A failed run's callback waits there for its pods and its Fluid cache to go.
    dag_file_processor_timeout: 600
  workers:
    min_heartbeat_interval: 1

volumes:
  - name: recipes
    configMap: {name: corpusmill-recipes, optional: true}
volumeMounts:
  - {name: recipes, mountPath: /opt/airflow/recipes, readOnly: true}
