# For `kubectl apply`: two teams on 256 cores. Each can count on `deserved`, and may borrow up to `capability`.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: team-a}
spec:
  reclaimable: true
  deserved: {cpu: "160", memory: 640Gi}
  capability: {cpu: "224", memory: 896Gi}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: team-b}
spec:
  reclaimable: true
  deserved: {cpu: "96", memory: 384Gi}
  capability: {cpu: "160", memory: 640Gi}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: curation-urgent}
value: 2000
description: Goes first in its queue, and takes the autoscaled workers of routine runs.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: curation-routine}
value: 1000
description: Scheduled runs.
