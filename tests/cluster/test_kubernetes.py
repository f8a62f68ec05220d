"""The manifests, on a real control plane. There is no kubelet: `Pod` runs a pod's container in its place."""

import base64
import contextlib
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from control_plane import ControlPlane, serve_custom_metrics
from harness.programs import KILN
from image import container_command, update_secret
from machine import ADDRESS, DEPLOY, children_of, eventually, needs_conda
from monitor import start_prometheus, values
from work import check_builds_as_locally, get

pytestmark = needs_conda


class Pod:
    """The Deployment's one pod, running at the test's own address."""

    def __init__(self, cluster: ControlPlane, folder: Path, launcher, *more_arguments):
        [pod] = eventually(lambda: cluster.items("pods"))
        self.name, self.spec, self.folder = pod["metadata"]["name"], pod["spec"], folder
        [self.container] = self.spec["containers"]
        self.ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        mounted = {mount["mountPath"]: volumes[mount["name"]] for mount in self.container["volumeMounts"]}
        assert "emptyDir" in mounted["/var/lib/kiln"]
        secret = mounted["/etc/kiln"]["secret"]
        data = json.loads(cluster.kubectl("get", "secret", secret["secretName"], "--output=json"))["data"]
        folder.mkdir()
        (folder / "key").write_bytes(base64.b64decode(data["worker.key"]))
        user, proc = self.spec["securityContext"]["runAsUser"], self.container["securityContext"].get("procMount")
        arguments = [*self.container["args"], *more_arguments]
        command = container_command(folder, folder / "key", arguments, user, secret["defaultMode"], proc)
        self.process = launcher.start(*command)
        self.process.read_until("stdout", "listening on")
        [self.pid] = children_of(self.process.pid)
        cluster.mark_running(self.name)

    def probe(self, kind: str) -> int:
        request = self.container[f"{kind}Probe"]["httpGet"]
        return get(f"http://{ADDRESS}:{self.ports[request['port']]}{request['path']}")[0]

    def close(self) -> None:
        if self.process.popen.poll() is None:
            os.kill(self.pid, signal.SIGKILL)
        print(self.process.wait().stderr)


@pytest.fixture
def cluster(tmp_path, launcher):
    with contextlib.closing(ControlPlane(tmp_path / "kubernetes", launcher)) as cluster:
        yield cluster


@pytest.fixture
def deploy(cluster, farm, tmp_path, launcher):
    """Does as docs/deploying.md says, and gives the running pod."""
    with contextlib.ExitStack() as pods:

        def deploy(*arguments, manifests=DEPLOY / "kubernetes") -> Pod:
            cluster.start_controllers()
            cluster.kubectl("apply", "--validate=strict", "--kustomize", manifests)
            cluster.kubectl("create", "secret", "generic", "kiln-worker-key", f"--from-file={farm.worker_key}")
            return pods.enter_context(contextlib.closing(Pod(cluster, tmp_path / "pod", launcher, *arguments)))

        yield deploy


def options_for_service(cluster, farm) -> list:
    """With the address that the cluster's DNS would give for the Service's name."""
    [service] = cluster.items("services")
    assert service["spec"]["clusterIP"] == "None"
    [found] = eventually(lambda: [each for each in cluster.items("endpointslices") if each["endpoints"]])
    [endpoint], [port] = found["endpoints"], found["ports"]
    assert endpoint["conditions"]["ready"]
    return ["--worker", f"{endpoint['addresses'][0]}:{port['port']}", "--key", farm.client_key]


def test_a_pod_builds_takes_a_new_key_and_drains(cluster, deploy, farm, project, held, launcher):
    pod = deploy()
    options = options_for_service(cluster, farm)
    assert (pod.probe("readiness"), pod.probe("liveness")) == (200, 200)
    check_builds_as_locally(project, options, own_processes=False)

    assert launcher.run(KILN, "keygen", farm.worker_key.parent, "--add", "artist").status == 0
    ask = [KILN, "farm", *options[:-1], farm.client_key.with_name("artist.key")]
    assert launcher.run(*ask).status != 0
    update_secret(pod.folder, farm.worker_key)
    eventually(lambda: launcher.run(*ask).status == 0)

    arguments = pod.container["args"]
    assert int(arguments[arguments.index("--drain") + 1]) < pod.spec["terminationGracePeriodSeconds"]
    build = held.start(1, *options)
    held.await_running(1)
    os.kill(pod.pid, signal.SIGTERM)
    eventually(lambda: pod.probe("readiness") == 503)
    assert pod.probe("liveness") == 200
    held.release()
    assert build.finish().remote == 1
    assert pod.process.wait().status == 0


def test_the_patch_gives_sandboxes_their_own_processes(cluster, deploy, farm, project, tmp_path):
    manifests = shutil.copytree(DEPLOY / "kubernetes", tmp_path / "manifests")
    (manifests / "kustomization.yaml").write_text((manifests / "kustomization.yaml").read_text().replace("\n# ", "\n"))
    assert deploy(manifests=manifests).spec["hostUsers"] is False
    check_builds_as_locally(project, options_for_service(cluster, farm))

    # The reason for the namespace's label.
    label = "pod-security.kubernetes.io/enforce=baseline"
    assert "seccompProfile" in cluster.attempt("label", "--overwrite", "namespace", "kiln", label).stderr


def test_a_backlog_scales_the_deployment(cluster, deploy, farm, held, tmp_path, launcher):
    def discover(job):
        job["kubernetes_sd_configs"][0]["kubeconfig_file"] = str(cluster.config)

    def replicas() -> int:
        return cluster.items("deployments")[0]["spec"]["replicas"]

    start_prometheus(tmp_path, launcher, "pods.yml", discover)
    adapter = serve_custom_metrics(cluster)
    try:
        pod = deploy("--slots", "2")
        eventually(lambda: values(f'up{{namespace="kiln",pod="{pod.name}"}}') == [1])
        cluster.kubectl("wait", "--for=condition=ScalingActive", "hpa/kiln-worker", "--timeout=50s")
        assert replicas() == 1
        # Three pods' worth. The new pods stay pending, and the autoscaler must not take that for a need of more.
        held.start(6, *options_for_service(cluster, farm))
        measured = "--for=jsonpath={.status.currentMetrics[0].pods.current.averageValue}=3"
        cluster.kubectl("wait", measured, "hpa/kiln-worker", "--timeout=55s")
        eventually(lambda: len(cluster.items("pods")) == 3)
        assert replicas() == 3
    finally:
        adapter.shutdown()
        adapter.server_close()
