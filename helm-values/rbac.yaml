# For `kubectl apply`: Airflow's account, and all that it may do. Each team has a namespace and a RoleBinding.
apiVersion: v1
kind: Namespace
metadata: {name: airflow}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: corpusmill, namespace: airflow}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: corpusmill-runner}
rules:
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [get, create, delete]}
  # To say why a cluster is waiting.
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  # Each cluster's token. Their names are not known beforehand, so this covers the namespace's other Secrets too.
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  # Only for `cluster.storage.conn_id`, whose keys reach the pods in a Secret.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  # Only for container stages. Whoever can create a RayCluster can already have any pod made.
  - {apiGroups: [""], resources: [pods], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # Only for `cluster.cache.fluid`.
  - apiGroups: [data.fluid.io]
    resources: [datasets, dataloads, alluxioruntimes, juicefsruntimes]
    verbs: [get, list, create, delete]
  # Only for an Airflow outside the Kubernetes cluster. `update` uploads a long list of inputs to Ray.
  - {apiGroups: [""], resources: [services/proxy], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: corpusmill-queue-reader}
rules:
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: corpusmill-queue-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: corpusmill-queue-reader}
subjects: [{kind: ServiceAccount, name: corpusmill, namespace: airflow}]
---
apiVersion: v1
kind: Namespace
metadata: {name: team-a}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: corpusmill-runner, namespace: team-a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: corpusmill-runner}
subjects: [{kind: ServiceAccount, name: corpusmill, namespace: airflow}]
---
apiVersion: v1
kind: Namespace
metadata: {name: team-b}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: corpusmill-runner, namespace: team-b}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: corpusmill-runner}
subjects: [{kind: ServiceAccount, name: corpusmill, namespace: airflow}]
