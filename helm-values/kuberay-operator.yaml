# Values for the chart kuberay/kuberay-operator 1.7.
batchScheduler:
  # corpusmill makes its own PodGroups, so it works with "volcano" here too. Left empty, the operator does not force
  # Volcano on other people's RayClusters.
  name: ""
# Many runs start at once on a schedule.
reconcileConcurrency: 4
resources:
  limits:
    cpu: "1"
    memory: 1Gi
