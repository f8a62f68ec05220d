"""Runs and times commands for the benchmarks."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
KILN = REPOSITORY / "build/release/bin/kiln"
BENCH_FOLDER = REPOSITORY / "build/bench"
CORES = len(os.sched_getaffinity(0))


@dataclass
class Run:
    seconds: float
    peak_mib: float
    output: str


def run(command: list[str], folder: Path) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{output[-2000:]}")
    return Run(seconds, usage.ru_maxrss / 1024, output)


def median_seconds(runs: list[Run]) -> float:
    return statistics.median(each.seconds for each in runs)


def write_sources(data: Path, count: int, extension: str, text: str) -> None:
    """Each has its number in place of the text's #."""
    for number in range(count):
        path = data / f"{number // 1000}/{number}{extension}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("#", str(number)))


@contextlib.contextmanager
def loopback_worker(kiln: Path, folder: Path) -> Iterator[list[str]]:
    """Starts a worker in a new folder, and gives the options that run every action on it."""
    run([str(kiln), "keygen", str(folder)], REPOSITORY)
    command = [kiln.with_name("kiln-worker"), "--listen", "127.0.0.1:0", "--key", folder / "worker.key", "--dir", folder / "store"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as worker:
        assert worker.stdout is not None
        try:
            yield ["-j", "0", "--worker", worker.stdout.readline().split()[-1], "--key", str(folder / "client.key")]
        finally:
            worker.terminate()
