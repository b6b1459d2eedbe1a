"""KubeRay clusters and their gangs."""
