"""The stand-in kubelet's part for pods that run to an end: containers in turn, emptyDirs, exit codes and logs."""

import shlex
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

# A root of its own, so that a volume can be mounted where the machine has no folder.
_ROOT = """
mount -t tmpfs none /run/pod
for top in /*; do
  if [ -L $top ]; then cp -P $top /run/pod
  elif [ -d $top ]; then mkdir /run/pod$top; mount --rbind $top /run/pod$top; fi
done
"""


def _log_file(logs, pod, container):
    return logs / f"{pod}.{container}.log"


@contextmanager
def serving_logs(logs, certificate):
    """The port at which the API server can ask for a container's log."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = _log_file(logs, *urlsplit(self.path).path.split("/")[-2:]).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class BatchPod:
    def __init__(self, pod, logs, images, command_of, environment):
        self._pod, self._logs, self._images = pod, logs, images
        self._command_of, self._environment = command_of, environment
        self._processes = {}

    def _log(self, container):
        return _log_file(self._logs, self._pod["metadata"]["name"], container["name"])

    def _start(self, container):
        empty = [volume["name"] for volume in self._pod["spec"]["volumes"] if "emptyDir" in volume]
        lines = [_ROOT]
        for mount in (mount for mount in container["volumeMounts"] if mount["name"] in empty):
            (source := self._logs / self._pod["metadata"]["uid"] / mount["name"]).mkdir(parents=True, exist_ok=True)
            target = shlex.quote(f"/run/pod{mount['mountPath']}")
            lines.append(f"mkdir {target}; mount --bind {source} {target}")
        lines.append(f"exec unshare --root=/run/pod {self._command_of(self._pod, container)}")
        namespaces = ("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
        with self._log(container).open("w") as log:
            command = [*namespaces, "bash", "-ec", "\n".join(lines)]
            self._processes[container["name"]] = subprocess.Popen(
                command, env=self._environment, stdout=log, stderr=log
            )

    def _state(self, container):
        if container["image"] not in self._images:
            message = f'Back-off pulling image "{container["image"]}"'
            return {"waiting": {"reason": "ImagePullBackOff", "message": message}}
        if container["name"] not in self._processes:
            self._start(container)
        if (code := self._processes[container["name"]].poll()) is None:
            return {"running": {}}
        ending = {"exitCode": code, "reason": "Error" if code else "Completed"}
        if code and container["terminationMessagePolicy"] == "FallbackToLogsOnError":
            ending["message"] = self._log(container).read_text()[-2048:]
        return {"terminated": ending}

    def advance(self):
        status, codes = {"conditions": [{"type": "PodScheduled", "status": "True"}]}, []
        for kind, key in (("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")):
            for container in self._pod["spec"].get(kind, ()):
                is_due = all(code == 0 for code in codes)
                state = self._state(container) if is_due else {"waiting": {"reason": "PodInitializing"}}
                codes.append(state.get("terminated", {}).get("exitCode"))
                names = {"name": container["name"], "image": container["image"], "imageID": ""}
                status.setdefault(key, []).append({**names, "ready": False, "restartCount": 0, "state": state})
        phase = "Failed" if any(codes) else "Succeeded" if codes[-1] == 0 else "Running" if is_due else "Pending"
        return status | {"phase": phase}

    def stop(self):
        for process in self._processes.values():
            process.kill()
            process.wait()
