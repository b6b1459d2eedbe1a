"""The folder through which a local cluster's users and its keeper know of each other."""

import fcntl
import hashlib
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from corpusmill.errors import ClusterError

_SECONDS_TO_END = 60


def state_root() -> Path:
    """Not under TMPDIR: Ray's socket paths must be short, and all of Airflow's processes must agree on this one."""
    root = Path(os.environ.get("CORPUSMILL_STATE_DIR") or f"/tmp/corpusmill-{os.getuid()}")
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = root.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o022:
        raise ClusterError(f"{root} must be a folder that only this user can write. Set CORPUSMILL_STATE_DIR.")
    return root


@contextmanager
def locked(folder: Path, operation: int = fcntl.LOCK_EX) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield descriptor
    finally:
        os.close(descriptor)


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.users = folder / "users"
        self.lease = folder / "lease"
        """Touched by the run. Removing it tells the keeper to end the cluster."""
        self.endpoint = folder / "endpoint.json"
        self.failure = folder / "failure"
        self.log = folder / "ray.log"
        self.crash_log = folder.with_suffix(".log")
        """Beside the folder, so that it outlives the cluster. Only a Ray that died leaves one."""

    @classmethod
    def of(cls, name: str) -> "State":
        return cls(state_root() / hashlib.sha256(name.encode()).hexdigest()[:10])

    def is_kept(self) -> bool:
        """The keeper holds the folder's lock while it lives. A lock, unlike a process id, is not reused."""
        try:
            with locked(self.folder, fcntl.LOCK_SH | fcntl.LOCK_NB):
                return False
        except BlockingIOError:
            return True
        except FileNotFoundError:
            return False

    def dismiss_keeper(self) -> None:
        """Returns once the keeper has ended. It removes the folder before that, so the folder is opened first."""
        deadline = time.monotonic() + _SECONDS_TO_END
        with suppress(FileNotFoundError), locked(self.folder, fcntl.LOCK_UN) as descriptor:
            self.lease.unlink(missing_ok=True)
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    return fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
                time.sleep(0.05)
            raise ClusterError(f"The local cluster in {self.folder} did not end")
