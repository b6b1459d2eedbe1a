# Values for the chart volcano-sh/volcano 1.15.
custom:
  # The chart's default has no preemption, and ignores a queue's `deserved` share, which only `capacity` reads.
  # `gang` keeps each gang's minimum safe, so preemption and reclaim take only the workers that autoscaling added.
  scheduler_config_override: |
    actions: "enqueue, allocate, preempt, reclaim, backfill"
    tiers:
      - plugins:
          - name: priority
          - name: gang
          - name: conformance
      - plugins:
          - name: overcommit
          - name: drf
            enablePreemptable: false
          - name: predicates
          - name: capacity
          - name: nodeorder
          - name: binpack
