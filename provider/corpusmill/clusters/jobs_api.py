"""A client for Ray's Jobs API. Ray's own takes seconds to import and lets environment variables redirect it."""

import hashlib
import io
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx

from corpusmill.clusters.http import TIMEOUT, TRIES, send, with_backoff
from corpusmill.errors import UserError

DASHBOARD_PORT = 8265


@dataclass(frozen=True)
class JobStatus:
    id: str
    state: str
    """One of Ray's states, or MISSING."""
    message: str = ""

    @property
    def ended(self) -> bool:
        return self.state not in ("PENDING", "RUNNING")

    @property
    def succeeded(self) -> bool:
        return self.state == "SUCCEEDED"

    def describe(self) -> str:
        if self.state == "MISSING":
            return f"The cluster does not know the Ray job {self.id}. If it was submitted, Ray's head has been lost."
        return f"The Ray job {self.id} ended {self.state}. {self.message}".strip()


class JobsClient:
    def __init__(
        self, address: str, token: str | None, *, proxy: httpx.BaseTransport | None = None, tries: int = TRIES
    ) -> None:
        """`proxy` goes through a Kubernetes API server, which keeps the Authorization header to itself."""
        self.address = address.rstrip("/")
        self._tries = tries
        host = httpx.URL(self.address).host
        self._http = httpx.Client(
            base_url=self.address,
            headers={"X-Ray-Authorization" if proxy else "Authorization": f"Bearer {token}"} if token else {},
            transport=proxy,
            # Loading the certificates is most of a client's cost, and plain HTTP has no use for them.
            verify=self.address.startswith("https:"),
            timeout=TIMEOUT,
            # No connection is kept, so a client needs no closing; a web proxy must never see an inner token.
            limits=httpx.Limits(max_keepalive_connections=0),
            trust_env=host not in ("127.0.0.1", "localhost") and not host.endswith(".svc"),
        )

    def _send(self, method: str, path: str, body: Mapping[str, Any] | bytes | None = None) -> httpx.Response:
        content = {"content" if isinstance(body, bytes) else "json": body}
        response = send(self._http, f"Ray at {self.address}", method, path, **content)
        if response.status_code in (401, 403):
            raise UserError(
                f"Ray at {self.address} refused the token ({response.status_code}). "
                "Give the cluster's own token, or none if its authentication is off."
            )
        return response

    def _request(self, method: str, path: str, body: Mapping[str, Any] | bytes | None = None) -> httpx.Response:
        return with_backoff(lambda: self._send(method, path, body), self._tries)

    def _json(self, response: httpx.Response) -> Any:
        if not response.is_success or "json" not in response.headers.get("content-type", ""):
            raise UserError(
                f"{self.address} gave an unexpected answer ({response.status_code}): {response.text[-500:]}"
            )
        return response.json()

    def version(self) -> str:
        """Asks once, without retries, so that it can serve as a probe."""
        return str(self._json(self._send("GET", "/api/version"))["ray_version"])

    def with_files(self, files: Mapping[str, bytes], options: Mapping[str, Any]) -> dict[str, Any]:
        """Uploads the files, and returns the options of a job that has them in a folder of its PYTHONPATH.

        Ray keeps an upload for ten minutes, and after that while a job uses it.
        """
        if not files:
            return dict(options)
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        package = f"_ray_pkg_{hashlib.sha256(packed.getvalue()).hexdigest()[:32]}.zip"
        response = self._request("PUT", f"/api/packages/gcs/{package}", packed.getvalue())
        if not response.is_success:
            raise UserError(
                f"{self.address} refused an upload of {packed.tell():,} bytes ({response.status_code}). "
                "If there is a proxy in front of Ray, raise its limit on the size of a request."
            )
        environment = options.get("runtime_env") or {}
        modules = [*environment.get("py_modules", ()), f"gcs://{package}"]
        return {**options, "runtime_env": {**environment, "py_modules": modules}}

    def submit(self, job_id: str, entrypoint: str, **options: Any) -> None:
        """Safe to repeat: a job with this id is left as it is. `options` are further fields of Ray's request."""
        response = self._request("POST", "/api/jobs/", {"submission_id": job_id, "entrypoint": entrypoint, **options})
        if not response.is_server_error:
            self._json(response)

    def status(self, job_id: str) -> JobStatus:
        response = self._request("GET", f"/api/jobs/{quote(job_id, safe='')}")
        if response.status_code == 404:
            return JobStatus(job_id, "MISSING")
        job = self._json(response)
        return JobStatus(job_id, job["status"], (job.get("message") or "")[-4000:])

    def log(self, job_id: str) -> str:
        response = self._request("GET", f"/api/jobs/{quote(job_id, safe='')}/logs")
        return "" if response.status_code == 404 else str(self._json(response)["logs"])

    def stop(self, job_id: str) -> None:
        """Does nothing for a job that has ended or does not exist."""
        response = self._request("POST", f"/api/jobs/{quote(job_id, safe='')}/stop")
        if response.status_code != 404:
            self._json(response)

    def stop_all(self, metadata: Mapping[str, str]) -> int:
        """Ask the unfinished jobs that were submitted with all of this metadata to stop. Says how many there were."""
        unfinished = [
            job["submission_id"]
            for job in self._json(self._request("GET", "/api/jobs/"))
            if not JobStatus("", job["status"]).ended and metadata.items() <= (job.get("metadata") or {}).items()
        ]
        for job_id in unfinished:
            self.stop(job_id)
        return len(unfinished)


def without_log(message: str) -> str:
    """`describe` quotes Ray, which quotes the end of the job's log."""
    ended = re.match(r"The Ray job \S+ ended [A-Z]+", message)
    return f"{ended[0]}. The task's log has the cause." if ended else message
