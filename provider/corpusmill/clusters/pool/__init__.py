"""Many Kubernetes clusters as one."""
