"""`ray start`, with quicker workers, and less two ways to give up on a busy machine. No flag reaches any of these."""

import os
import sys
from importlib import import_module
from inspect import signature
from typing import Any

from ray._private import services

from corpusmill.clusters.local import default_worker, forks, setup_worker
from corpusmill.clusters.local.services import end_with

_AGENT_PORT = "--dashboard-agent-listen-port="
_TITLE_BYTES = 200
_OTHER_COMMANDS = ("ray.serve.scripts", "ray.util.state.state_cli", "ray.dashboard.modules.job.cli")
_start_process, _start_raylet = services.start_ray_process, services.start_raylet


def _start_service(command: list[str], process_type: str, *args: Any, **kwargs: Any) -> Any:
    if process_type == "raylet":
        # Ray tells the raylet all ports of its agents but this one. The raylet waits 15 seconds for it, and aborts.
        [port] = [word.removeprefix(_AGENT_PORT) for word in sys.argv if word.startswith(_AGENT_PORT)]
        command = [*command, f"--dashboard_agent_listen_port={port}"]
    started = _start_process(command, process_type, *args, **kwargs)
    end_with(started.process, process_type)
    return started


def _start_fork_server(path: str) -> None:
    """Only on Linux, since macOS cannot fork safely."""
    os.environ[forks.SOCKET_VARIABLE] = path
    # A fork's title takes the place of the arguments, and so needs their room.
    modules = "corpusmill.engine.preload".ljust(_TITLE_BYTES)
    command = [sys.executable, "-P", "-u", "-m", "corpusmill.clusters.local.fork_server", modules]
    # Ray limits a worker's threads when its task starts, which is too late for a BLAS that the server has loaded.
    variables = {"SPT_NOENV": "1", "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1")}
    _start_process(command, "fork_server", fate_share=True, env_updates=variables)


def _start_with_our_worker_scripts(*args: Any, **kwargs: Any) -> Any:
    call = signature(_start_raylet).bind(*args, **kwargs)
    if sys.platform == "linux":
        _start_fork_server(f"{call.arguments['raylet_name']}.f")
    call.arguments.update(setup_worker_path=setup_worker.__file__, worker_path=default_worker.__file__)
    return _start_raylet(*call.args, **call.kwargs)


def main() -> None:
    # They are two thirds of the imports, and Ray does without a command that cannot be imported.
    sys.modules.update(dict.fromkeys(_OTHER_COMMANDS))  # type: ignore[arg-type]
    scripts: Any = import_module("ray.scripts.scripts")
    services.start_ray_process = _start_service
    services.start_raylet = _start_with_our_worker_scripts
    # Nothing uses the server for Ray Client. It waits 30 seconds for the node, and Ray then ends with it.
    scripts.get_ray_client_dependency_error = lambda: "not wanted"
    scripts.main()


if __name__ == "__main__":
    main()
