"""Stands in for Ray's Jobs API, for tests of what the operators do with its answers.

A stage's job runs the real stage in a thread, as `Mill` does. Any other job runs until the test ends it, unless
`runs_commands` is set.
"""

import io
import json
import shlex
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from corpusmill.engine.protocol import Request, failure_line, result_line, tab_line
from corpusmill.engine.stages import run_stages
from corpusmill.runtime.workers import InThisProcess


@dataclass
class FakeJob:
    submission: dict
    status: str = "RUNNING"
    log: str = ""
    message: str = ""
    process: subprocess.Popen | None = None

    def describe(self):
        return {**self.submission, "status": self.status, "message": self.message}


class FakeRay:
    def __init__(self):
        self.address = None
        self.jobs, self.packages = {}, {}
        self.holds_stages = False
        """Whether a stage's job waits to be stopped, in place of running."""
        self.runs_commands = False
        self.on_submit = lambda job: None

    @property
    def running(self):
        return [job for job in list(self.jobs.values()) if job.status == "RUNNING"]

    def request_of(self, job):
        argument = shlex.split(job.submission["entrypoint"])[-1]
        for address in job.submission.get("runtime_env", {}).get("py_modules", ()):
            argument = (
                zipfile.ZipFile(io.BytesIO(self.packages[address.removeprefix("gcs://")])).read(argument).decode()
            )
        return Request.parse(argument)

    def _run_stage(self, job):
        request = self.request_of(job)
        [stage] = request.stages
        try:
            [result] = run_stages(request, lambda stage: InThisProcess())
            lines = [tab_line(result.pop("tab"))] if "tab" in result else []
            job.log, job.status = "\n".join([*lines, result_line(stage, result), ""]), "SUCCEEDED"
        except Exception as error:
            job.log, job.status = failure_line(stage, error) + "\n", "FAILED"

    def _run_command(self, job):
        for line in job.process.stdout:
            job.log += line
        if code := job.process.wait():
            job.message = f"Job entrypoint command failed with exit code {code}"
        if job.status == "RUNNING":
            job.status = "FAILED" if code else "SUCCEEDED"

    def _submit(self, submission):
        if submission["submission_id"] in self.jobs:
            return 500, "Job already exists"
        job = self.jobs[submission["submission_id"]] = FakeJob(submission)
        self.on_submit(job)
        if "corpusmill.engine.job" in submission["entrypoint"]:
            if not self.holds_stages:
                threading.Thread(target=self._run_stage, args=[job], daemon=True).start()
        elif self.runs_commands:
            words = shlex.split(submission["entrypoint"])
            job.process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            threading.Thread(target=self._run_command, args=[job], daemon=True).start()
        return 200, {}

    def answer(self, method, path, body):
        match method, [unquote(step) for step in path.strip("/").split("/")[1:]]:
            case "GET", ["version"]:
                return 200, {"ray_version": "fake"}
            case "PUT", ["packages", "gcs", name]:
                self.packages[name] = body
                return 200, {}
            case "POST", ["jobs"]:
                return self._submit(json.loads(body))
            case "GET", ["jobs"]:
                return 200, [job.describe() for job in list(self.jobs.values())]
            case "GET", ["jobs", id] if id in self.jobs:
                return 200, self.jobs[id].describe()
            case "GET", ["jobs", id, "logs"] if id in self.jobs:
                return 200, {"logs": self.jobs[id].log}
            case "POST", ["jobs", id, "stop"] if id in self.jobs:
                if self.jobs[id].status == "RUNNING":
                    self.jobs[id].status = "STOPPED"
                    if self.jobs[id].process:
                        self.jobs[id].process.terminate()
                return 200, {}
        return 404, "Not found"


@contextmanager
def fake_ray(address=("127.0.0.1", 0)):
    ray = FakeRay()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer = ray.answer(self.command, self.path, body)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_POST = do_PUT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(address, Handler) as server:
        ray.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield ray
        finally:
            server.shutdown()
