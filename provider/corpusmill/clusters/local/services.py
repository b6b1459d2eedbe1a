"""How the head tells its keeper which of Ray's services ended first.

`ray start --block` outlives a raylet that ends with code 0, and answers any other death by killing the rest. Looking
from outside would miss a short life, or blame one of the rest. So the head waits for each service, and ends with it.
"""

import os
import subprocess
import threading

_NAMES = {"gcs_server": "control service", "raylet": "raylet", "dashboard": "dashboard", "log_monitor": "log monitor"}
# Above the exit codes of Python and Ray.
_CODES = {service: code for code, service in enumerate(_NAMES, start=100)}


def end_with(process: "subprocess.Popen[bytes]", service: str) -> None:
    def wait() -> None:
        process.wait()
        os._exit(_CODES[service])

    if service in _CODES:
        threading.Thread(target=wait, daemon=True).start()


def cause_of(exit_code: int) -> str:
    causes = {code: f"its {_NAMES[service]} ended" for service, code in _CODES.items()}
    return causes.get(exit_code, f"`ray start` ended with code {exit_code}")
