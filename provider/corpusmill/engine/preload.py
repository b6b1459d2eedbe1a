"""What nearly every process of a job needs. A local Ray's fork server imports this, so that they need not."""

from importlib import import_module

from corpusmill.text.kernel_cache import start_runtime

_MODULES = (
    "ray._private.workers.default_worker",
    "ray.dashboard.modules.job.job_supervisor",
    "corpusmill.engine.stages",
    "corpusmill.engine.workers",
    "corpusmill.text.kernels",
)

for module in _MODULES:
    import_module(module)
start_runtime()
# The first call finds the room for a title by the environment's address, which a fork then changes.
import_module("ray._raylet").setproctitle("corpusmill fork server")
