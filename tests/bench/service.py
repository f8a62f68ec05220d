#!/usr/bin/python3
"""Times `kiln build` through a service, and tup under its monitor, in turn on the same generated graph.

Kiln's time is given less that of `kiln --version`. The first run at each size builds the graph, which takes tup
about 2 ms an action; tup needs FUSE.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from generate import ACTIONS_PER_PACK, KILN_PROJECT, source_of
from measure import BENCH_FOLDER, CORES, KILN, REPOSITORY, run

# The graph's own packs only depend on their members. These read them all, as tup's do.
REAL_PACKS = """
[[rule]]
output = "real/{pack}.pak"
input = "packs/{pack}.list"
closure = ["cooked/{pack}/*.bin"]
processor = "pack"
"""
TUPFILE = """\
: foreach *.src | ../../shared/*.cfg |> cp %f %o |> %B.bin {cooked}
: {cooked} |> cat %f > %o |> all.pak
"""


def generated(folder: Path, actions: int) -> Path:
    if not (folder / "kiln.toml").exists():
        run([str(Path(__file__).with_name("generate.py")), str(folder), f"--actions={actions}"], REPOSITORY)
    return folder


@contextlib.contextmanager
def serving(kiln: str, folder: Path) -> Iterator[int]:
    (folder / "kiln.toml").write_text(KILN_PROJECT + REAL_PACKS)
    subprocess.run([kiln, "build", "--no-cache"], cwd=folder, stderr=subprocess.DEVNULL, check=True)
    start = time.perf_counter()
    with subprocess.Popen([kiln, "serve", "--no-cache"], cwd=folder, stdout=subprocess.PIPE, text=True) as service:
        assert service.stdout is not None
        try:
            next(line for line in service.stdout if line.startswith("serving"))
            print(f"service start-up    {time.perf_counter() - start:8.2f} s")
            yield service.pid
        finally:
            service.terminate()


@contextlib.contextmanager
def monitored(folder: Path) -> Iterator[None]:
    for pack in (folder / "art").iterdir():
        if not (pack / "Tupfile").exists():
            (pack / "Tupfile").write_text(TUPFILE)
    (folder / "Tupfile.ini").touch()
    subprocess.run(["tup"], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    with subprocess.Popen(["tup", "monitor", "--foreground"], cwd=folder, stdout=subprocess.DEVNULL) as monitor:
        try:
            while "No filesystem scan" not in run(["tup"], folder).output:
                time.sleep(0.5)
            yield
        finally:
            run(["tup", "stop"], folder)
            monitor.wait()


def timed(command: list[str], folder: Path, edited: Path | None, is_right: Callable[[str], bool]) -> Callable[[], float]:
    def once() -> float:
        if edited:
            edited.write_text(f"{time.time()}\n")
        result = run(command, folder)
        if not is_right(result.output):
            raise SystemExit(f"{command} did other work than expected:\n{result.output}")
        return result.seconds * 1000

    return once


def describe_idling(pid: int) -> str:
    def ticks() -> int:
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]))

    time.sleep(1)
    before = ticks()
    time.sleep(5)
    resident = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
    return f"idle for 5 s: {(ticks() - before) * 10} ms of CPU, {resident} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=41)
    parser.add_argument("--no-tup", action="store_true")
    arguments = parser.parse_args()

    kiln = str(KILN)
    folder = generated(BENCH_FOLDER / f"served-{arguments.actions}", arguments.actions)
    source = source_of(arguments.actions // 2)
    build = [kiln, "build", "--no-cache"]
    real_pack = f"real/pack{arguments.actions // 2 // ACTIONS_PER_PACK:04}.pak"
    print(f"{arguments.actions:,} actions, median of {arguments.runs} runs, {CORES} cores")
    with contextlib.ExitStack() as stack:
        pid = stack.enter_context(serving(kiln, folder))
        rounds = [
            {"kiln --version": timed([kiln, "--version"], folder, None, bool), "Kiln, no-op": timed(build, folder, None, lambda text: "nothing to do" in text)},
            {"Kiln, one edit": timed(build, folder, folder / source, lambda text: "built: 2 ran" in text)},
            {"Kiln, with real pack": timed([*build, real_pack], folder, folder / source, lambda text: "built: 2 ran" in text)},
        ]
        if not arguments.no_tup and shutil.which("tup"):
            theirs = generated(BENCH_FOLDER / f"tup-{arguments.actions}", arguments.actions)
            stack.enter_context(monitored(theirs))
            rounds[0]["tup, no-op"] = timed(["tup"], theirs, None, lambda text: "No commands to execute" in text)
            rounds[2]["tup, with real pack"] = timed(["tup"], theirs, theirs / source, lambda text: " cat " in text)

        run(build, folder)
        medians: dict[str, float] = {}
        for cases in rounds:
            times = [{title: once() for title, once in cases.items()} for _ in range(arguments.runs)]
            medians |= {title: statistics.median(each[title] for each in times) for title in cases}
        for title, median in medians.items():
            over = f"  ({median - medians['kiln --version']:.1f} over start-up)" if title.startswith("Kiln") else ""
            print(f"{title:20}{median:8.1f} ms{over}")
        if "tup, with real pack" in medians:
            print(f"on that edit, Kiln is {medians['tup, with real pack'] / medians['Kiln, with real pack']:.1f} times as fast")
        print(describe_idling(pid))


if __name__ == "__main__":
    main()
