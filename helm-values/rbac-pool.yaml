# For `kubectl apply` on each cluster of a pool, after rbac.yaml: what placement reads, in all namespaces.
# A pod's spec holds its plain variables, so this account can see those of every team.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: corpusmill-surveyor}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues, podgroups], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: corpusmill-surveyor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: corpusmill-surveyor}
subjects: [{kind: ServiceAccount, name: corpusmill, namespace: airflow}]
