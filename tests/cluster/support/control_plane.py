"""A real etcd, API server, controller manager and default scheduler, on loopback."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx

from corpusmill.clusters.local.launch import free_ports
from tests.cluster.support.admin import Admin, holds
from tests.support.data import ROOT
from tests.support.waiting import until

_CONTROLLERS = "garbagecollector,pvc-protection,resourcequota,namespace,serviceaccount,endpoint,endpointslice"


def program(name):
    return shutil.which(name, path=os.pathsep.join([str(ROOT / ".tools" / "kubernetes" / "bin"), os.environ["PATH"]]))


class ControlPlane(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self._processes = {}
        self.certificate = folder / "certs" / "apiserver.crt"

    def spawn(self, name, *arguments):
        with (self.folder / f"{os.path.basename(name)}.log").open("w") as log:  # noqa: PTH119 (a name or a path)
            process = subprocess.Popen([program(name), *arguments], cwd=self.folder, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        self._processes[name] = process, arguments

    @contextmanager
    def down(self):
        process, arguments = self._processes["kube-apiserver"]
        process.kill()
        process.wait()
        try:
            yield
        finally:
            self.spawn("kube-apiserver", *arguments)
            until(lambda: self._is_ready(self._token))

    def kubeconfig(self, name, token, address=None):
        cluster = {"server": address or self.address, "certificate-authority": str(self.certificate)}
        config = {
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"token": token}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u", "namespace": "team-a"}}],
            "current-context": "x",
        }
        (self.folder / name).write_text(json.dumps(config))
        return self.folder / name

    def kubectl(self, *arguments, **options):
        command = [program("kubectl"), f"--kubeconfig={self.folder}/admin", f"--cache-dir={self.folder}", *arguments]
        return subprocess.check_output(list(map(str, command)), text=True, **options)

    def _is_ready(self, token):
        with suppress(OSError, httpx.HTTPError):
            self.admin = Admin(self.address, self.certificate, token)
            return self.admin.http.get("/readyz").is_success

    def _definitions_are_served(self):
        found = self.admin.http.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").json()["items"]
        return all(holds(definition, "Established") for definition in found)

    def start(self, definitions):
        self.port, client, peer = free_ports(3)
        self.address, client, peer = (
            f"https://127.0.0.1:{self.port}",
            *(f"http://127.0.0.1:{p}" for p in (client, peer)),
        )
        token = self._token = secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", self.folder / "sa.key", "2048"], check=True, capture_output=True)
        self.spawn(
            "etcd",
            *(f"--{side}-client-urls={client}" for side in ("listen", "advertise")),
            *(f"--{side}-peer-urls={peer}" for side in ("listen", "initial-advertise")),
            f"--initial-cluster=default={peer}",
        )
        self.spawn(
            "kube-apiserver",
            *(f"--etcd-servers={client}", f"--secure-port={self.port}", "--cert-dir=certs"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/16"),
            *(f"--service-account-{key}-file=sa.key" for key in ("key", "signing-key")),
            "--service-account-issuer=https://kubernetes.default.svc",
            "--watch-cache=false",  # It needs a newer etcd than conda-forge has.
        )
        until(lambda: self._is_ready(token))
        self.kubeconfig("admin", token)
        self.kubectl("apply", "--server-side", "--force-conflicts", *(f"--filename={path}" for path in definitions))
        until(self._definitions_are_served)
        common = ("--kubeconfig=admin", "--secure-port=0", "--leader-elect=false")
        self.spawn("kube-controller-manager", *common, f"--controllers={_CONTROLLERS}")
        self.spawn("kube-scheduler", *common)
