"""A real Kubernetes control plane with no kubelet, and a stand-in for prometheus-adapter."""

import http.server
import json
import ssl
import subprocess
import threading
from pathlib import Path

import yaml
from harness.programs import Launcher
from machine import ADDRESS, CONDA, DEPLOY, eventually
from monitor import query

CONTROLLERS = "deployment,replicaset,endpointslice,serviceaccount,horizontalpodautoscaling"


class ControlPlane:
    def __init__(self, folder: Path, launcher: Launcher):
        folder.mkdir()
        self.certificate, self.key, self.config = folder / "cert.pem", folder / "key.pem", folder / "config"
        self._folder, self._launcher, self._servers = folder, launcher, []
        subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", self.key, "-out", self.certificate]
        subprocess.run(["openssl", "req", "-x509", "-nodes", *subject, *files], check=True, capture_output=True)
        (folder / "tokens").write_text("token,admin,1,system:masters\n")
        cluster = {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": "token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin", "namespace": "kiln"}}],
            "current-context": "test",
        }
        self.config.write_text(json.dumps(config))
        self._start("etcd")
        self._start(
            "kube-apiserver",
            *("--etcd-servers=http://127.0.0.1:2379", "--bind-address=127.0.0.1", f"--advertise-address={ADDRESS}"),
            *("--tls-cert-file=cert.pem", "--tls-private-key-file=key.pem", "--token-auth-file=tokens"),
            *("--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"),
            *("--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24"),
        )
        eventually(lambda: self.attempt("get", "--raw=/readyz").returncode == 0)

    def _start(self, name: str, *options) -> None:
        with (self._folder / f"{name}.log").open("w") as log:
            self._servers.append(self._launcher.start(CONDA / name, *options, cwd=self._folder, stdout=log, stderr=log))

    def start_controllers(self) -> None:
        options = ["--kubeconfig=config", f"--controllers={CONTROLLERS}", "--leader-elect=false", "--secure-port=0"]
        self._start("kube-controller-manager", *options, "--horizontal-pod-autoscaler-sync-period=1s")

    def attempt(self, *arguments, given: dict | None = None) -> subprocess.CompletedProcess:
        command = [CONDA / "kubectl", "--kubeconfig", self.config, "--cache-dir", self._folder / "cache", *arguments]
        return subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, timeout=60)

    def kubectl(self, *arguments, given: dict | None = None) -> str:
        """A warning is a failure too."""
        ended = self.attempt(*arguments, given=given)
        assert (ended.returncode, ended.stderr) == (0, "")
        return ended.stdout

    def mark_running(self, pod: str) -> None:
        """Records what a scheduler and a kubelet would."""
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}}
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod}, "target": {"name": "node"}}
        for record in (node, binding):
            self.kubectl("create", "--filename=-", given=record)
        status = {"phase": "Running", "podIP": ADDRESS, "conditions": [{"type": "Ready", "status": "True"}]}
        self.kubectl("patch", "pod", pod, "--subresource=status", "--patch", json.dumps({"status": status}))

    def close(self) -> None:
        # The API server takes seconds to stop in good order.
        for server in self._servers:
            server.popen.kill()

    def items(self, kind: str) -> list[dict]:
        return json.loads(self.kubectl("get", kind, "--output=json"))["items"]


class Adapter(http.server.BaseHTTPRequestHandler):
    """Answers the custom metrics API from Prometheus, by the rule in deploy/prometheus/adapter.yaml."""

    GROUP, VERSION = "custom.metrics.k8s.io", "v1beta2"
    [RULE] = yaml.safe_load((DEPLOY / "prometheus/adapter.yaml").read_text())["rules"]

    def do_GET(self):
        api = f"{self.GROUP}/{self.VERSION}"
        match self.path.split("?")[0].removeprefix(f"/apis/{api}").split("/"):
            case [""]:
                resource = {"name": "pods/any", "namespaced": True, "kind": "MetricValueList", "verbs": ["get"]}
                body = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api, "resources": [resource]}
            case ["", "namespaces", namespace, "pods", _, metric]:
                body = {"kind": "MetricValueList", "apiVersion": api, "items": self._values(namespace, metric)}
            case _:
                return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def _values(self, namespace: str, metric: str) -> list[dict]:
        if metric not in {labels["__name__"] for labels, _ in query(self.RULE["seriesQuery"])}:
            return []
        label = {target["resource"]: name for name, target in self.RULE["resources"]["overrides"].items()}
        fields = {"Series": metric, "LabelMatchers": f'{label["namespace"]}="{namespace}"', "GroupBy": label["pod"]}
        expression = self.RULE["metricsQuery"]
        for name, value in fields.items():
            expression = expression.replace(f"<<.{name}>>", value)
        return [
            {
                "describedObject": {"kind": "Pod", "namespace": namespace, "name": labels[label["pod"]]},
                "metric": {"name": metric},
                "value": f"{round(value * 1000)}m",
            }
            for labels, value in query(expression)
        ]

    def log_message(self, *_):
        pass


def serve_custom_metrics(cluster: ControlPlane) -> http.server.HTTPServer:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 8443), Adapter)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.certificate, cluster.key)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cluster.kubectl("create", "service", "externalname", "adapter", "--external-name=localhost", "--namespace=default")
    spec = {"group": Adapter.GROUP, "version": Adapter.VERSION, "groupPriorityMinimum": 100, "versionPriority": 100}
    spec |= {"service": {"namespace": "default", "name": "adapter", "port": 8443}, "insecureSkipTLSVerify": True}
    name = f"{Adapter.VERSION}.{Adapter.GROUP}"
    service = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": name}}
    cluster.kubectl("create", "--filename=-", given=service | {"spec": spec})
    cluster.kubectl("wait", "--for=condition=Available", f"apiservice/{name}")
    return server
