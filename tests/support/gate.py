"""A Ray job that a test steers through files, as a script and as the test's handle on it."""

import fcntl
import sys
import time
import uuid
from pathlib import Path


def _is_locked(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class Gate:
    """Each start of the job holds a lock on a file of its own, and waits for `exit` to name its exit code."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)

    @property
    def starts(self):
        return list(self.folder.glob("start-*"))

    @property
    def running(self):
        return list(filter(_is_locked, self.starts))

    def open(self, code=0):
        (self.folder / "draft").write_text(str(code))
        (self.folder / "draft").replace(self.folder / "exit")

    def run(self):
        print("gate: waiting", flush=True)
        with (self.folder / f"start-{uuid.uuid4().hex}").open("w") as start:
            fcntl.flock(start, fcntl.LOCK_EX)
            while not (self.folder / "exit").exists():
                time.sleep(0.1)
        print("gate: open", flush=True)
        return int((self.folder / "exit").read_text())


if __name__ == "__main__":
    sys.exit(Gate(sys.argv[1]).run())
