"""Deploys a model with Ray Serve while a stage asks it. Requests come by Ray's handles, and no proxy is started."""

import asyncio
import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from corpusmill.errors import ClusterError, UserError
from corpusmill.recipe.llm import LlmClassifier
from corpusmill.stages.label.asking import Answer, RefusedError
from corpusmill.stages.label.served_model import ServedModel

_QUIET = {"log_level": "WARNING", "enable_access_log": False}
_SECONDS_TO_FILL_A_BATCH = 0.05
_TRIES = 4


def _listen_on_loopback() -> None:
    """Each replica opens a gRPC port on all interfaces, after its constructor. We use none, and no setting stops it."""
    from ray.serve._private import replica

    bind = vars(replica)["add_port_to_grpc_server"]
    vars(replica)["add_port_to_grpc_server"] = lambda server, address: bind(server, "127.0.0.1:0")


class JobWatch:
    """An actor that does nothing, and that Ray ends with the job that made it."""

    async def wait(self) -> None:
        await asyncio.Event().wait()


def _end_with_the_job(watch: Any, application: str) -> None:
    """An application outlives the job that deployed it, and a killed job cannot delete it."""
    import ray
    from ray import serve

    with suppress(ray.exceptions.RayError):
        ray.get(watch.wait.remote())
    serve.delete(application, _blocking=False)


class Replica:
    def __init__(self, deployment: "Deployment", work_location: str, watch: Any) -> None:
        from ray import serve

        _listen_on_loopback()
        threading.Thread(target=_end_with_the_job, args=(watch, deployment.name), daemon=True).start()
        self._model, self._chooser = deployment.model, deployment.model.load(work_location, bool(deployment.gpus))

        async def choose(questions: list[list[int]]) -> list[str]:
            return await asyncio.to_thread(self._chooser.choose, questions)

        self._choose = serve.batch(max_batch_size=deployment.batch_size, batch_wait_timeout_s=_SECONDS_TO_FILL_A_BATCH)(
            choose
        )

    async def __call__(self, prompt: str) -> Answer | None:
        if len(ids := self._chooser.encode(prompt)) >= self._model.most_tokens:
            return None
        return Answer(await self._choose(ids), True, len(ids), 1)


class _Client:
    def __init__(self, deployment: "Deployment") -> None:
        from ray import serve

        self._handle, self._deployment = serve.get_app_handle(deployment.name), deployment

    def __call__(self, prompt: str) -> Answer:
        from ray.exceptions import RayError

        for _ in range(_TRIES):
            try:
                answer: Answer | None = self._handle.remote(prompt).result(timeout_s=self._deployment.timeout)
            except (RayError, TimeoutError) as error:  # Serve replaces a replica that has died.
                fault = type(error).__name__
                continue
            if answer is None:
                raise RefusedError(f"a prompt of over {self._deployment.model.most_tokens:,} tokens")
            return answer
        raise ClusterError(f"The served model failed {_TRIES} times, the last with {fault}")

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class Deployment:
    name: str
    model: ServedModel
    replicas: int | None
    gpus: float
    may_get_gpus: bool
    batch_size: int
    concurrency: int
    timeout: float

    @classmethod
    def of(cls, model: ServedModel, settings: LlmClassifier, has_gpus: bool) -> "Deployment":
        gpus = float(has_gpus) if settings.gpus is None else settings.gpus
        limits = settings.batch_size, settings.concurrency, settings.timeout
        return cls(f"corpusmill-{uuid.uuid4().hex}", model, settings.replicas, gpus, has_gpus, *limits)

    def connect(self) -> _Client:
        return _Client(self)

    def _replica_count(self, resources: dict[str, float]) -> int:
        """No more than fit, since Serve waits for all, and no more than the open requests keep busy."""
        if self.gpus > resources.get("GPU", 0) and not self.may_get_gpus:
            raise UserError("serve needs a GPU, since the recipe sets gpus, and the Ray cluster has none")
        room = min(resources.get("CPU", 0), resources.get("GPU", 0) / self.gpus if self.gpus else float("inf"))
        return max(min(int(room), self.replicas or self.concurrency), 1)

    @contextmanager
    def running(self, work_location: str) -> Iterator[None]:
        import ray
        from ray import serve

        ray.init(address="auto", log_to_driver=False, logging_level=logging.ERROR, ignore_reinit_error=True)
        replicas, watch = self._replica_count(ray.cluster_resources()), ray.remote(num_cpus=0)(JobWatch).remote()
        deployment = serve.deployment(
            num_replicas=replicas,
            ray_actor_options={"num_cpus": 1, "num_gpus": self.gpus},
            max_ongoing_requests=min(2 * self.batch_size, -(-self.concurrency // replicas)),
            logging_config=_QUIET,
        )(Replica)
        serve.start(proxy_location="Disabled", logging_config=_QUIET)
        try:
            try:
                serve.run(deployment.bind(self, work_location, watch), name=self.name, route_prefix=None)
            except RuntimeError as error:
                raise ClusterError(f"Ray Serve could not start the model: {str(error)[-1000:]}") from None
            yield
        finally:
            serve.delete(self.name)
