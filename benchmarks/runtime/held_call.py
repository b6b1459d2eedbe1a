"""What the workers of `nodes` run. It is apart, so that they import nothing else."""

import os
import time
from pathlib import Path


def hold(folder: Path) -> str:
    """Notes its process, and waits for the file `go`."""
    (folder / str(os.getpid())).touch()
    while not (folder / "go").exists():
        time.sleep(0.05)
    return "done"
