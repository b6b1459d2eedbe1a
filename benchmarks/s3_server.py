"""A SeaweedFS on loopback that checks signatures. Its S3 gateway is a process of its own, so that it can be killed."""

import json
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from pyarrow import fs
from tenacity import retry, stop_after_delay, wait_fixed

from benchmarks.isolation import ROOT
from corpusmill.clusters.local.launch import LOOPBACK, free_ports

WEED = ROOT / ".tools" / "seaweedfs" / "bin" / "weed"
BUCKET = "corpus"
REGION = "eu-test-1"
_METRICS = {"requests": "request", "read": "bucket_traffic_sent_bytes", "written": "bucket_traffic_received_bytes"}


class S3Server:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.access_key, self.secret_key = (secrets.token_hex(12) for _ in range(2))
        self.port, self._grpc_port, self._metrics_port, *self._ports = free_ports(9)
        self.processes: list[subprocess.Popen[bytes]] = []

    def variables(self, port: int | None = None) -> dict[str, str]:
        """For a client. `port` is that of something that stands in front of the server."""
        return {
            "AWS_ENDPOINT_URL_S3": f"http://{LOOPBACK}:{port or self.port}",
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def client(self) -> fs.FileSystem:
        return fs.S3FileSystem(
            endpoint_override=f"http://{LOOPBACK}:{self.port}",
            region=REGION,
            access_key=self.access_key,
            secret_key=self.secret_key,
            allow_bucket_creation=True,
            request_timeout=60,
        )

    def _start(self, *arguments: str) -> None:
        with (self._folder / "log").open("ab") as log:
            command = [str(WEED), "-logtostderr", *arguments, f"-ip.bind={LOOPBACK}"]
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder))

    def start(self) -> None:
        keys = {"accessKey": self.access_key, "secretKey": self.secret_key}
        identity = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self._folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        self._start(
            *("server", "-dir=.", f"-ip={LOOPBACK}", "-filer", "-filer.localSocket=filer.sock", "-volume.max=400"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256"),
            *(f"-{name}={port}" for name, port in zip(names, self._ports, strict=True)),
        )
        self.come_back()

    def come_back(self) -> None:
        self._start(
            *("s3", "-config=s3.json", "-localSocket=s3.sock", "-port.iceberg=0", f"-port={self.port}"),
            *(f"-port.grpc={self._grpc_port}", f"-filer={LOOPBACK}:{self._ports[4]}.{self._ports[5]}"),
            f"-metricsPort={self._metrics_port}",
        )
        self._probe()

    @retry(stop=stop_after_delay(120), wait=wait_fixed(0.3), reraise=True)
    def _probe(self) -> None:
        self.client().create_dir(BUCKET)
        with self.client().open_output_stream(f"{BUCKET}/probe") as file:
            file.write(b"ready")

    def traffic(self) -> dict[str, float]:
        """So far, by the gateway's own count."""
        lines = httpx.get(f"http://{LOOPBACK}:{self._metrics_port}/metrics", trust_env=False).text.splitlines()
        return {
            name: sum(float(line.split()[-1]) for line in lines if line.startswith(f"SeaweedFS_s3_{metric}_total"))
            for name, metric in _METRICS.items()
        }

    def go_away(self) -> None:
        """Kills the process that was started last."""
        process = self.processes.pop()
        process.kill()
        process.wait()


def install() -> None:
    subprocess.run(["make", "--silent", "s3-server"], cwd=ROOT, check=True, stdout=sys.stderr)


@contextmanager
def s3_server(folder: Path) -> Iterator[S3Server]:
    server = S3Server(folder)
    try:
        server.start()
        yield server
    finally:
        while server.processes:
            server.go_away()
