"""The line of a log that says what a cluster waits for."""

import re


def waiting_line(cluster: str, reason: str) -> str:
    return f"Cluster {cluster}: {reason}"


def parse_waiting(line: str) -> str | None:
    """Why a cluster on Kubernetes is not ready, without what a logger has put after that."""
    found = re.search(r"Cluster [\w-]+: ((?:queued|starting)\. .*?)(?: +\[corpusmill\.|$)", line.rstrip())
    return found[1] if found else None
