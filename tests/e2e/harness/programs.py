"""Finds the programs under test, and runs them so that none outlives its test or hides a sanitizer report."""

import contextlib
import os
import re
import select
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("KILN_BUILD_DIR", REPOSITORY / "build/release")).resolve()
KILN = BUILD / "bin/kiln"
WORKER = BUILD / "bin/kiln-worker"
HOST = BUILD / "lib/kiln/kiln-host"
PROCESSORS = BUILD / "lib/kiln/processors"
TEST_PLUGINS = BUILD / "lib/kiln-tests"
SUPPRESSIONS = REPOSITORY / "tests/tsan-suppressions.txt"
NEVERBALL = REPOSITORY / "build/neverball"
MAPC = NEVERBALL / "installed/usr/games/mapc"

# Seconds before a hang becomes a failure. No passing test waits this long.
PATIENCE = 180

SANITIZERS = re.search(r"KILN_SANITIZE:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
SANITIZER_REPORT = re.compile(r"\w+Sanitizer|: runtime error: ")


def read_some(descriptor: int) -> bytes:
    """The next bytes from a pipe or terminal, or none at its end."""
    assert select.select([descriptor], [], [], PATIENCE)[0], "the program has gone silent"
    try:
        return os.read(descriptor, 1 << 16)
    except OSError:  # How a terminal ends.
        return b""


@dataclass
class Ended:
    status: int
    stdout: bytes
    stderr: str


class Process:
    def __init__(self, command: list, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.popen = subprocess.Popen([str(word) for word in command], **streams | options)
        self.pid = self.popen.pid
        self._seen = {"stdout": b"", "stderr": b""}
        self._ended: Ended | None = None

    def read_until(self, stream: str, pattern: str) -> re.Match:
        while not (match := re.search(pattern, self._seen[stream].decode(errors="replace"))):
            piece = read_some(getattr(self.popen, stream).fileno())
            assert piece, f"ended without printing {pattern!r}: {self.wait()}"
            self._seen[stream] += piece
        return match

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait(self) -> Ended:
        if self._ended is None:
            stdout, stderr = self.popen.communicate(timeout=PATIENCE)
            self._ended = Ended(
                self.popen.returncode,
                self._seen["stdout"] + (stdout or b""),
                (self._seen["stderr"] + (stderr or b"")).decode(errors="replace"),
            )
        return self._ended

    def stop(self) -> Ended:
        self.popen.terminate()
        try:
            return self.wait()
        finally:
            self.popen.kill()


class Launcher:
    """Owns the processes of one test."""

    def __init__(self, folder: Path):
        self._reports = folder / "sanitizer-reports"
        self._reports.mkdir()
        self._processes: list[Process] = []
        self.cache = folder / "cache/kiln"
        # Most tests count what runs, so the local cache is off until a test removes this file.
        self.settings = folder / "config/kiln/config.toml"
        self.settings.parent.mkdir(parents=True)
        self.settings.write_text("cache.size = 0")
        log = f"log_path={self._reports}/report"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "KILN_CACHE"))}
        self._environment = inherited | {
            "XDG_CACHE_HOME": str(self.cache.parent),
            "XDG_CONFIG_HOME": str(self.settings.parents[1]),
            "no_proxy": "*",
            # Freed memory held in quarantine would pass for unbounded growth.
            "ASAN_OPTIONS": f"{log}:quarantine_size_mb=16",
            "UBSAN_OPTIONS": f"{log}:print_stacktrace=1",
            "TSAN_OPTIONS": f"{log}:atexit_sleep_ms=0:suppressions={SUPPRESSIONS}",
        }

    def start(self, *command, env: dict[str, str] | None = None, **options) -> Process:
        self._processes.append(Process(list(command), env=self._environment | (env or {}), **options))
        return self._processes[-1]

    def run(self, *command, **options) -> Ended:
        return self.start(*command, **options).wait()

    def close(self) -> None:
        # A worker's host has a fixed environment, so its reports arrive in the action's log instead.
        logs = [process.stop().stderr for process in reversed(self._processes)]
        reports = [log for log in logs if SANITIZER_REPORT.search(log)]
        reports += [path.read_text(errors="replace") for path in self._reports.iterdir()]
        if reports:
            pytest.fail("\n".join(["a sanitizer reported:", *reports]), pytrace=False)


def in_mount_namespace(mounts: list[list]) -> list[str]:
    """A command prefix: runs `mount` with each argument list in a private namespace, then the command."""
    steps = [shlex.join(["mount", "--no-mtab", *map(str, arguments)]) for arguments in mounts]
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["unshare", *user, "--mount", "sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh"]


# A command prefix: as on a machine that forbids user namespaces.
WITHOUT_NAMESPACES = [
    "unshare", "--map-root-user", "sh", "-c", 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"', "sh",
]


def processes_with(word: str) -> list[int]:
    """Those that have the word as an argument."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if word.encode() in (process / "cmdline").read_bytes().split(b"\0"):
                found.append(int(process.name))
    return found


def wait_until(condition, seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)


def peak_memory_mib(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
