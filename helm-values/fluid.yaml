# Values for the chart fluid/fluid 1.0.
csi:
  # A run can last days, and would not outlive a FUSE pod's restart without this.
  featureGates: FuseRecovery=true
# Left off, each controller is started by the first runtime of its kind, and that run waits for it.
runtime:
  alluxio:
    enabled: true
  juicefs:
    enabled: true
webhook:
  enabled: true
