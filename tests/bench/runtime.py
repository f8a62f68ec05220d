#!/usr/bin/python3
"""Times an engine's warm load of a small asset from `kiln serve`, and the way from a save to its reload.

It starts a service on a generated graph, unless --served names such a project that has one already.
"""

import argparse
import contextlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from generate import source_of
from measure import BENCH_FOLDER, CORES, KILN, REPOSITORY, run


class Engine:
    def __init__(self, process: "subprocess.Popen[str]"):
        self._process = process

    def __call__(self, *words: object) -> list[list[str]]:
        assert self._process.stdin is not None and self._process.stdout is not None
        print(*words, sep="\t", file=self._process.stdin, flush=True)
        return [line.split("\t")[:-1] for line in iter(self._next_line, "")]

    def _next_line(self) -> str:
        assert self._process.stdout is not None
        return self._process.stdout.readline().rstrip("\n")

    def seconds(self, expected: str, *words: object) -> float:
        lines = self(*words)
        if lines[0][0] != expected:
            raise SystemExit(f"expected '{expected}', but heard {lines}")
        return float(lines[-1][0])


def output_of(number: int) -> str:
    return source_of(number).replace("art/", "cooked/").replace(".src", ".bin")


def report(title: str, seconds: list[float]) -> None:
    print(f"{title:22} median {statistics.median(seconds) * 1000:7.3f} ms, 95% {statistics.quantiles(seconds, n=20)[-1] * 1000:7.3f} ms")


def measure(way: str, probe: Path, mount: list[object], folder: Path, actions: int, runs: int) -> None:
    with subprocess.Popen([probe], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        engine = Engine(process)
        engine(*mount)
        if (events := engine("wait")) != [["connected"]]:
            raise SystemExit(str(events))
        # The engine keeps them all, as it would a level's. The service has built each, but not yet sent it.
        numbers = range(0, actions, max(1, actions // 1000))
        report(f"{way}: warm load", [engine.seconds("loaded", "time-load", output_of(number)) for number in numbers])
        saves = []
        for number in numbers[:: max(1, len(numbers) // runs)]:
            time.sleep(0.05)
            source = folder / source_of(number)
            saves.append(engine.seconds("reloaded", "time-save", source, time.time()))
        report(f"{way}: save to reload", saves)


@contextlib.contextmanager
def served(kiln: Path, folder: Path, keys: Path) -> Iterator[str]:
    """Gives the address for engines."""
    run([str(kiln), "keygen", str(keys)], REPOSITORY)
    command = [str(kiln), "serve", "--engines", "127.0.0.1:0", "--engine-key", str(keys / "worker.key")]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as service:
        assert service.stdout is not None
        try:
            address = next(line for line in service.stdout if line.startswith("engines on")).split()[-1]
            next(line for line in service.stdout if line.startswith("serving"))
            run([str(kiln), "build", "--no-cache"], folder)
            yield address
        finally:
            service.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000)
    parser.add_argument("--served", type=Path, help="a project from generate.py, built and being served")
    parser.add_argument("--runs", type=int, default=40, help="saves")
    parser.add_argument("--kiln", type=Path, default=KILN)
    parser.add_argument("--folder", type=Path, default=BENCH_FOLDER, help="where graphs are kept")
    arguments = parser.parse_args()

    kiln = arguments.kiln.resolve()
    probe = kiln.with_name("kiln_runtime_probe")
    folder = (arguments.served or arguments.folder / f"graph-{arguments.actions}").resolve()
    if not arguments.served and not (folder / "kiln.toml").exists():
        run([str(Path(__file__).with_name("generate.py")), str(folder), f"--actions={arguments.actions}"], REPOSITORY)
    actions = sum(1 for _ in folder.glob("art/*/*.src"))
    print(f"{actions:,} actions, {CORES} cores")
    if arguments.served:
        measure("local", probe, ["service", folder], folder, actions, arguments.runs)
        return
    with tempfile.TemporaryDirectory() as keys, served(kiln, folder, Path(keys)) as address:
        measure("local", probe, ["service", folder], folder, actions, arguments.runs)
        measure("TCP", probe, ["remote", address, Path(keys) / "client.key"], folder, actions, arguments.runs)


if __name__ == "__main__":
    main()
