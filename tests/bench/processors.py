#!/usr/bin/python3
"""Times each processor on a small input, a large one and ten times that, beside a peer if one is installed.

Kiln's time is that of a whole command in a new project, with no cache: it includes starting, and hashing
inputs and outputs. Memory is the peak of the largest process. A peer does similar work, not the same.
"""

import argparse
import shlex
import shutil
import tempfile
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

from measure import BENCH_FOLDER, CORES, KILN, Run, run
from workloads import WORKLOADS, Workload

# Short commands are repeated until they have taken this many seconds.
REPEAT_FOR = 0.2


def timed(command: list[str], folder: Path) -> Run:
    # A child's peak starts at its parent's, so a small parent goes between.
    result = run(["/usr/bin/time", "--format=%M", "--output=peak", *command], folder)
    result.peak_mib = int((folder / "peak").read_text()) / 1024
    return result


def median(once: Callable[[], Run]) -> Run:
    runs = [once()]
    while sum(each.seconds for each in runs) < REPEAT_FOR and len(runs) < 5:
        runs.append(once())
    return sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]


def measure(kiln: Path, workload: Workload, size: int, folder: Path) -> str:
    work = workload.write(folder, size)
    (folder / "kiln.toml").write_text(work.rules)
    build = [str(kiln), "build", "--no-cache", "--no-farm"]

    def cook() -> Run:
        for built in ("out", ".kiln"):
            shutil.rmtree(folder / built, ignore_errors=True)
        if work.prerequisite:
            run([*build, work.prerequisite], folder)
        return timed([*build, work.target], folder)

    ours = median(cook)
    cells = [workload.name, f"{size:,} {workload.unit}", f"{ours.seconds:.3f}", f"{ours.peak_mib:.0f}"]
    peer = shlex.split(work.peer)
    if peer and shutil.which(peer[0]):
        theirs = median(lambda: timed(peer, folder))
        cells += [peer[0], f"{theirs.seconds:.3f}", f"{theirs.peak_mib:.0f}"]
    return row(cells)


def row(cells: list[str]) -> str:
    layouts = ["<15", ">20", ">7", ">5", "<8", ">7", ">5"]
    return "| " + " | ".join(format(cell, layout) for cell, layout in zip_longest(cells, layouts, fillvalue="")) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = sorted({workload.name.split()[0] for workload in WORKLOADS})
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="PROCESSOR")
    parser.add_argument("--quick", action="store_true", help="time only the small input, and a fifth of the large one")
    parser.add_argument("--kiln", type=Path, default=KILN)
    arguments = parser.parse_args()

    BENCH_FOLDER.mkdir(parents=True, exist_ok=True)
    print(f"On {CORES} cores:\n")
    print(row(["Processor", "Input", "Seconds", "MiB", "Peer", "Seconds", "MiB"]))
    print(row(["---"] * 7))
    for workload in WORKLOADS:
        if workload.name.split()[0] not in arguments.only:
            continue
        larger = [workload.large // 5] if arguments.quick else [workload.large, 10 * workload.large]
        for size in (workload.small, *larger):
            with tempfile.TemporaryDirectory(dir=BENCH_FOLDER) as folder:
                print(measure(arguments.kiln.resolve(), workload, size, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
