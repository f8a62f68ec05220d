#!/usr/bin/python3
"""Measures a farm of real workers on this machine: how busy it stays, how many actions one build completes a
second, what distance costs, and how soon a second build is served. It needs root."""

import argparse
import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from link import DISTANT_ADDRESS, distant_host, enter_own_network
from measure import BENCH_FOLDER, CORES, KILN, Run, median_seconds, run, write_sources

PROJECT = """\
[project]
targets = ["data/**/*.out"]
plugins = ["{plugin}"]
[[rule]]
output = "data/{{path}}.out"
input = "data/{{path}}.src"
processor = "{processor}"
"""


class Bench:
    def __init__(self, kiln: Path, scratch: Path, rounds: int) -> None:
        self.kiln, self.scratch, self.rounds = kiln, scratch, rounds
        run([str(kiln), "keygen", "keys"], scratch)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def project(self, count: int, text: str, processor: str = "script") -> Path:
        folder = self.new_folder()
        write_sources(folder / "data", count, ".src", text)
        (folder / "kiln.toml").write_text(PROJECT.format(plugin=self.kiln.parents[1] / "lib/kiln-tests/script.so", processor=processor))
        os.sync()
        return folder

    @contextlib.contextmanager
    def workers(self, count: int, slots: int, host: str = "127.0.0.1", prefix: Sequence[str] = ()) -> Iterator[list[str]]:
        """Gives the command that builds on them alone."""
        build = [str(self.kiln), "build", "--no-cache", "-j", "0", "--key", str(self.scratch / "keys/client.key")]
        with contextlib.ExitStack() as running:
            for _ in range(count):
                options = ["--listen", f"{host}:0", "--key", "keys/worker.key", "--dir", str(self.new_folder()), "--slots", str(slots)]
                command = [*prefix, str(self.kiln.with_name("kiln-worker")), *options]
                worker = subprocess.Popen(command, cwd=self.scratch, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
                running.enter_context(worker)
                running.callback(worker.terminate)
                assert worker.stdout is not None
                build += ["--worker", worker.stdout.readline().split()[-1]]
            yield build

    def utilisation(self) -> None:
        workers, slots, seconds, rounds = 20, 48, 3, 20
        folder = self.project(workers * slots * rounds, f"sleep {seconds * 1000}\nsay #\n")
        with self.workers(workers, slots) as build:
            result = run(build, folder)
        print(f"{workers} cold workers of {slots} slots, {workers * slots * rounds:,} actions of {seconds} s: "
              f"{result.seconds:.1f} s, {seconds * rounds / result.seconds:.1%} busy")

    def throughput(self) -> None:
        for count in (20_000, 200_000):
            runs: list[Run] = []
            with self.workers(2, 4) as build:
                for _ in range(self.rounds if count < 100_000 else 1):
                    folder = self.project(count, "asset #\n" * 100, "copy")
                    runs.append(run(build, folder))
                    if f"{count} ran ({count} on workers)" not in runs[-1].output:
                        raise SystemExit(runs[-1].output[-500:])
            print(f"{count:,} copies through 2 workers: {count / median_seconds(runs):,.0f} a second, {runs[-1].peak_mib:.0f} MiB")

    def distance(self) -> None:
        slots, rounds = 48, 10
        seconds = {}
        with distant_host(self.new_folder(), 20) as there:
            for name, host, prefix in (("near", "127.0.0.1", []), ("far", DISTANT_ADDRESS, there)):
                with self.workers(2, slots, host, prefix) as build:
                    folder = self.project(2 * slots * rounds, "")
                    for number in range(3):
                        (folder / f"shared-{number}").write_text(f"shared {number}\n" * 100)
                    runs = []
                    # The first build warms the workers. Each of the others has new inputs.
                    for number in range(self.rounds + 1):
                        write_sources(folder / "data", 2 * slots * rounds, ".src", f"read shared-0\nread shared-1\nread shared-2\nsleep 1000\nsay # {number}\n")
                        runs.append(run(build, folder))
                    seconds[name] = median_seconds(runs[1:])
        print(f"{2 * slots * rounds} actions of 1 s on 2 warm workers of {slots} slots: {seconds['near']:.2f} s near, "
              f"{seconds['far']:.2f} s far, {seconds['far'] / seconds['near'] - 1:+.1%}")

    def second_build(self) -> None:
        delays = []
        with self.workers(1, 4) as build:
            for _ in range(self.rounds):
                # Each action writes when it began and ended.
                first, second = self.project(12, "clock\nsleep 1000\nclock\n"), self.project(1, "clock\n")
                with subprocess.Popen(build, cwd=first, stderr=subprocess.DEVNULL):
                    time.sleep(0.5)
                    run(build, second)
                first_end = min(int(path.read_text().split()[1]) for path in (first / "out").rglob("*.out"))
                delays.append(int(next((second / "out").rglob("*.out")).read_text()) - first_end)
        print(f"a second build's action starts {statistics.median(delays) / 1000:.1f} ms after the first of a full worker's ends")


def main() -> None:
    parts = ("utilisation", "throughput", "distance", "second_build")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--kiln", type=Path, default=KILN)
    parser.add_argument("--folder", type=Path, default=BENCH_FOLDER, help="where to work")
    arguments = parser.parse_args()
    enter_own_network()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print(f"{CORES} cores for the build and all its workers")
    with tempfile.TemporaryDirectory(dir=arguments.folder.resolve()) as scratch:
        bench = Bench(arguments.kiln.resolve(), Path(scratch), arguments.runs)
        for part in arguments.only or parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
