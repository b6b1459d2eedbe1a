# Values for the chart volcano-sh/volcano 1.15.
custom:
  # The chart's default has no preemption, and ignores a queue's `deserved` share, which only `capacity` reads.
  # `gang` keeps each gang's minimum safe, so preemption and reclaim take only the workers that autoscaling added.
  # There is one tier, because Volcano asks the next one whenever a tier finds no victim.
  scheduler_config_override: |
    actions: "enqueue, allocate, preempt, reclaim, backfill"
    tiers:
      - plugins:
          - name: conformance
          - name: priority
          - name: gang
          - name: capacity
          - name: overcommit
          - name: drf
            enablePreemptable: false
          - name: predicates
          - name: nodeorder
          - name: binpack
