"""A throwaway copy of this machine, on which a test may install things and start daemons as root."""

import os
import re
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from harness.programs import BUILD, REPOSITORY, Launcher, Process

DEPLOY = REPOSITORY / "deploy"
SERVERS = REPOSITORY / "build/servers"
CONDA = SERVERS / "kubernetes/bin"
needs_conda = pytest.mark.skipif(not CONDA.exists(), reason="Kubernetes and Prometheus are fetched with micromamba")
# Besides loopback, the one address in each test's network namespace.
ADDRESS = "192.0.2.1"
CLEAN = ["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"]


def eventually(condition, seconds: float = 60):
    """The condition's first true value. Slower than `wait_until`, since most conditions here start a program."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.25)
    return value


def children_of(pid: int) -> list[int]:
    found = subprocess.run(["grep", "-slx", f"PPid:\t{pid}", *Path("/proc").glob("[0-9]*/status")], capture_output=True)
    return [int(number) for number in re.findall(rb"\d+", found.stdout)]


def own_cgroup() -> Path:
    mount = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.M)[1]
    return Path(mount + re.search(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1])


class Machine:
    """Has the repository in /src, the build in /build, and `shared` in /shared."""

    def __init__(self, folder: Path, launcher: Launcher, init=("sleep", "infinity")):
        self.shared = folder / "shared"
        self._launcher = launcher
        self._logs = folder
        self.shared.mkdir(exist_ok=True)
        (folder / "layers").mkdir()
        # systemd takes over the cgroup that it starts in.
        self._cgroup = own_cgroup() / f"kiln-test-{uuid.uuid4()}"
        self._cgroup.mkdir()
        join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self._cgroup]
        unshare = ["unshare", "--mount", "--pid", "--uts", "--ipc", "--cgroup", "--kill-child"]
        boot = [Path(__file__).with_name("boot.sh"), folder, SERVERS / "debian-12", REPOSITORY, BUILD]
        self._process = launcher.start("setpriv", "--pdeathsig=KILL", *join, *unshare, *CLEAN, *boot, *init)
        self._process.read_until("stdout", "booted\n")
        [self._init] = children_of(self._process.pid)
        self._enter = ["nsenter", f"--target={self._init}", "--mount", "--pid", "--uts", "--ipc", *CLEAN]

    def __truediv__(self, path: str) -> Path:
        return Path(f"/proc/{self._init}/root") / path.lstrip("/")

    def write(self, files: dict[str, str]) -> None:
        for path, text in files.items():
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_text(text)

    def attempt(self, *command) -> subprocess.CompletedProcess:
        words = [str(word) for word in (*self._enter, *command)]
        return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)

    def run(self, *command) -> str:
        ended = self.attempt(*command)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout.strip()

    def start(self, name: str, *command) -> Process:
        """Starts a daemon, whose output goes to NAME.log in the test's folder."""
        with (self._logs / f"{name}.log").open("a") as log:
            return self._launcher.start(*self._enter, *command, stdout=log, stderr=log)

    def close(self) -> None:
        # The kernel ends the namespace's other processes with the first.
        os.kill(self._init, signal.SIGKILL)
        self._process.wait()
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            os.rmdir(folder)
