"""Keys, and workers on the loopback interface."""

import contextlib
import http.client
import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.programs import BUILD, HOST, KILN, PROCESSORS, SUPPRESSIONS, WORKER, Ended, Launcher, Process, in_mount_namespace


WITH_HTTP = ["--http", "127.0.0.1:0"]


@dataclass
class Worker:
    process: Process
    address: str
    folder: Path
    client_key: Path

    @property
    def also(self) -> list:
        """Options that add this worker to a build."""
        return ["--worker", self.address, "--key", self.client_key]

    @property
    def only(self) -> list:
        """Options that run every action on this worker."""
        return ["-j", 0, *self.also]

    def wait_for_event(self, event: str) -> dict:
        """The first such line of its log."""
        return json.loads(self.process.read_until("stderr", rf'(?m)^\{{.*"event":"{event}".*\n')[0])

    def get(self, path: str) -> tuple[int, str]:
        """From a worker that was started with --http."""
        with contextlib.closing(http.client.HTTPConnection(self.process.read_until("stdout", r"http on (\S+)\n")[1])) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, name: str) -> float:
        return float(re.search(rf"(?m)^kiln_worker_{re.escape(name)} (\S+)$", self.get("/metrics")[1])[1])

    def sees(self, path: Path) -> bool:
        """Whether the worker, in its own mount namespace, could read the file's bytes."""
        theirs = Path(f"/proc/{self.process.pid}/root{path.resolve()}")
        return theirs.exists() and theirs.read_bytes() == path.read_bytes()


def libraries_of(*programs: Path) -> set[Path]:
    listing = subprocess.run(["ldd", *programs], check=True, capture_output=True, text=True).stdout
    return {Path(path).resolve() for path in re.findall(r"=> (/.*) \(0x", listing)}


def asset_libraries() -> set[Path]:
    return libraries_of(*PROCESSORS.glob("*.so")) - libraries_of(WORKER, Path(shutil.which("mount")))


class Farm:
    def __init__(self, folder: Path, launcher: Launcher):
        self.worker_key = folder / "worker.key"
        self.client_key = folder / "client.key"
        self._folder = folder
        self._launcher = launcher
        self._workers = 0
        keygen = launcher.run(KILN, "keygen", folder)
        assert keygen.status == 0, keygen.stderr

    def start(self, slots=2, key: Path | None = None, folder: Path | None = None, program=(WORKER,), listen="127.0.0.1:0", options=(), env=None) -> Worker:
        self._workers += 1
        folder = folder or self._folder / f"worker-{self._workers}"
        options = ["--listen", listen, "--key", key or self.worker_key, "--dir", folder, *options]
        process = self._launcher.start(*program, *options, *(["--slots", slots] if slots else []), cwd=self._folder, env=env)
        address = process.read_until("stdout", r"(?m)^listening on ([\d.]+:[1-9]\d*)\n")[1]
        return Worker(process, address, folder, self.client_key)

    def keygen(self, *arguments) -> Ended:
        return self._launcher.run(KILN, "keygen", self._folder, *arguments)

    def status(self, worker: Worker) -> dict:
        """The worker's entry in `kiln farm --json`."""
        return json.loads(self._launcher.run(KILN, "farm", "--json", *worker.also).stdout)["workers"][0]

    def start_bare(self, *hidden_folders: Path) -> Worker:
        """A worker that has no other part of Kiln, no asset library, and none of the folders given."""
        program = shutil.copy(WORKER, self._folder)
        mounts = [["--bind", "/dev/null", library] for library in asset_libraries()]
        mounts += [["-t", "tmpfs", "hidden", folder] for folder in (*hidden_folders, BUILD)]
        worker = self.start(program=[*in_mount_namespace(mounts), program])
        assert worker.sees(self.worker_key)
        for path in (KILN, HOST, *PROCESSORS.glob("*.so"), *asset_libraries()):
            assert not worker.sees(path), path
        return worker

    def start_in_empty_root(self, slots=2, proc=("--bind", "/proc", "/proc")) -> Worker:
        """A worker whose root holds only kiln-worker, its libraries and its key, with /proc and /dev."""
        root = self._folder / f"root-{self._workers}"
        listing = subprocess.run(["ldd", WORKER], check=True, capture_output=True, text=True).stdout
        copies = {path: path for path in re.findall(r"(/\S+) \(0x", listing)}
        for inside, path in (copies | {"/kiln-worker": WORKER, "/key": self.worker_key, str(SUPPRESSIONS): SUPPRESSIONS}).items():
            (root / inside[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / inside[1:])
        program = ["bwrap", "--die-with-parent", "--bind", root, "/", "--dev", "/dev", *proc, "/kiln-worker"]
        worker = self.start(slots, key=Path("/key"), folder=Path("/work"), program=program)
        worker.folder = root / "work"
        return worker
