# Values for the chart yunikorn/yunikorn: the two teams of queues.yaml, as root.curation.team-a and team-b.
# Our pods name their scheduler, so the controller that would hand it everybody else's stays off.
embedAdmissionController: false
yunikornDefaults:
  queues.yaml: |
    partitions:
      - name: default
        # A queue that is not listed is refused, and not created.
        placementrules:
          - {name: provided, create: false}
        queues:
          - name: root
            submitacl: "*"
            queues:
              - name: curation
                parent: true
                resources: {max: {vcore: "256", memory: 1024Gi}}
                queues:
                  # Gangs need the order `fifo`, which is the default.
                  - name: team-a
                    resources: {guaranteed: {vcore: "160", memory: 640Gi}, max: {vcore: "224", memory: 896Gi}}
                  - name: team-b
                    resources: {guaranteed: {vcore: "96", memory: 384Gi}, max: {vcore: "160", memory: 640Gi}}
