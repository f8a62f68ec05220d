#!/usr/bin/python3
"""Times a no-op and a one-source edit in Kiln and in Ninja, in turn, on the same generated graph.

The first run at each size builds the graph with both, which takes Ninja a few minutes.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from generate import source_of
from measure import BENCH_FOLDER, CORES, KILN, REPOSITORY, Run, median_seconds, run


def compare(title: str, kiln: list[str], folder: Path, runs: int, prepare: Callable[[], object], work: int) -> None:
    """Each tool must do exactly `work` actions each time, or the times would not be comparable."""
    report = folder / "out/report.json"
    results: dict[str, list[Run]] = {"Kiln": [], "Ninja": []}
    for _ in range(runs):
        prepare()
        results["Kiln"].append(run([*kiln, "--report", str(report)], folder))
        results["Ninja"].append(run(["ninja"], folder))
        done = (json.loads(report.read_text())["actions"]["ran"], results["Ninja"][-1].output.count("] cp "))
        if done != (work, work):
            raise SystemExit(f"{title}: expected {work} actions, but Kiln and Ninja ran {done}")
    medians = {tool: median_seconds(tool_runs) for tool, tool_runs in results.items()}
    for tool, tool_runs in results.items():
        print(f"{title:9} {tool:6} {medians[tool]:7.3f} s {max(each.peak_mib for each in tool_runs):6.0f} MiB")
    print(f"{title:9} Kiln is {medians['Ninja'] / medians['Kiln']:.1f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--kiln", type=Path, default=KILN)
    parser.add_argument("--folder", type=Path, default=BENCH_FOLDER, help="where graphs are kept")
    arguments = parser.parse_args()

    folder = arguments.folder.resolve() / f"graph-{arguments.actions}"
    kiln = [str(arguments.kiln.resolve()), "build", "--no-cache"]
    # In processes of their own: a child's peak memory starts from this one's.
    if not (folder / "kiln.toml").exists():
        run([str(Path(__file__).with_name("generate.py")), str(folder), f"--actions={arguments.actions}"], REPOSITORY)
    # Kiln again, since Ninja adds files to the project.
    for command in (kiln, ["ninja"], kiln):
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    os.sync()

    edited = folder / source_of(arguments.actions // 2)
    print(f"{arguments.actions:,} actions, median of {arguments.runs} runs, {CORES} cores")
    compare("no-op", kiln, folder, arguments.runs, lambda: None, 0)
    compare("one edit", kiln, folder, arguments.runs, lambda: edited.write_text(f"{time.time()}\n"), 2)


if __name__ == "__main__":
    main()
