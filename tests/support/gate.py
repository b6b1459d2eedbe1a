"""A Ray job that a test steers through files, as a script and as the test's handle on it."""

import os
import sys
import time
from pathlib import Path


class Gate:
    """Each start of the job adds its process id to `starts`, and then waits for `exit` to name its exit code."""

    def __init__(self, folder):
        self.folder = Path(folder)

    @property
    def starts(self):
        file = self.folder / "starts"
        return [int(line) for line in file.read_text().split()] if file.exists() else []

    @property
    def running(self):
        return [pid for pid in self.starts if Path(f"/proc/{pid}/cwd").exists()]

    def open(self, code=0):
        (self.folder / "draft").write_text(str(code))
        (self.folder / "draft").replace(self.folder / "exit")

    def run(self):
        print("gate: waiting", flush=True)
        with (self.folder / "starts").open("a") as starts:
            print(os.getpid(), file=starts)
        while not (self.folder / "exit").exists():
            time.sleep(0.1)
        print("gate: open", flush=True)
        return int((self.folder / "exit").read_text())


if __name__ == "__main__":
    sys.exit(Gate(sys.argv[1]).run())
