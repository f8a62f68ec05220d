#!/usr/bin/python3
"""Times cold builds of command rules in Ninja, unwatched, and in Kiln, locally and through a worker.

Every run's outputs are compared with the expected ones: for Neverball, the levels that Debian ships.
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from measure import BENCH_FOLDER, CORES, KILN, REPOSITORY, Run, loopback_worker, median_seconds, run, write_sources

NEVERBALL = REPOSITORY / "build/neverball"


@dataclass
class Work:
    source: str  # An extension
    result: str
    command: list[str]
    roots: list[str] = field(default_factory=list)
    expected: Path | None = None  # Without it, Ninja's results are the expected ones


def neverball(data: Path) -> Work:
    run([str(REPOSITORY / "tests/fetch_neverball.sh"), str(NEVERBALL)], REPOSITORY)
    shutil.copytree(NEVERBALL / "data", data)
    games = NEVERBALL / "installed/usr/games"
    levels = NEVERBALL / "installed/usr/share/games/neverball"
    return Work(".map", ".sol", [f"{games}/mapc", "{input}", "data"], [str(games)], levels)


def copies(data: Path) -> Work:
    write_sources(data, 10_000, ".src", "asset #\n")
    return Work(".src", ".bin", ["cp", "{input}", "{output}"])


def compiles(data: Path) -> Work:
    write_sources(data, 1000, ".c", "int function#(int x) { return x + #; }\n")
    return Work(".c", ".o", ["gcc", "-c", "{input}", "-o", "{output}"])


WORKS: dict[str, Callable[[Path], Work]] = {"neverball": neverball, "copies": copies, "compiles": compiles}


def write_build_files(folder: Path, work: Work) -> list[Path]:
    """Returns the results' names within data/."""
    sources = sorted(path.relative_to(folder) for path in folder.rglob("*" + work.source))
    command = " ".join(work.command).format(input="$in", output="$out")
    steps = [f"build {source.with_suffix(work.result)}: run {source}\n" for source in sources]
    (folder / "build.ninja").write_text(f"rule run\n  command = {command}\n" + "".join(steps))
    (folder / "kiln.toml").write_text(
        f"[project]\ntargets = ['data/**/*{work.result}']\ntool_roots = {work.roots}\n[[rule]]\n"
        f"output = 'data/{{path}}{work.result}'\ninput = 'data/{{path}}{work.source}'\ncommand = {work.command}\n"
    )
    return [source.relative_to("data").with_suffix(work.result) for source in sources]


def measure(name: str, kiln: Path, scratch: Path, rounds: int) -> None:
    work = WORKS[name](scratch / "original/data")
    names = write_build_files(scratch / "original", work)
    runs: dict[str, list[Run]] = {"Ninja": [], "Kiln": [], "Kiln, worker": []}
    for number in range(rounds):
        for tool, tool_runs in runs.items():
            folder = shutil.copytree(scratch / "original", scratch / f"{number}-{list(runs).index(tool)}")
            os.sync()
            build = [str(kiln), "build", "--no-cache"]
            if tool == "Kiln, worker":
                with loopback_worker(kiln, scratch / f"farm{number}") as options:
                    tool_runs.append(run(build + options, folder))
            else:
                tool_runs.append(run(["ninja", f"-j{CORES}"] if tool == "Ninja" else build, folder))
            results = folder / ("data" if tool == "Ninja" else "out/default/data")
            work.expected = work.expected or results
            if wrong := [each for each in names if (results / each).read_bytes() != (work.expected / each).read_bytes()]:
                raise SystemExit(f"{tool} built {len(wrong)} wrong results, among them {wrong[0]}")
    print(f"{name}: {len(names):,} actions, all results right, median of {rounds} runs, {CORES} cores")
    for tool, tool_runs in runs.items():
        seconds = median_seconds(tool_runs)
        print(f"  {tool:13} {seconds:7.2f} s  {seconds / median_seconds(runs['Ninja']):.2f} times Ninja's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", choices=WORKS, action="append", help="repeatable (default: all)")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--kiln", type=Path, default=KILN)
    parser.add_argument("--folder", type=Path, default=BENCH_FOLDER, help="where to work")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.work or WORKS:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
            measure(name, arguments.kiln.resolve(), Path(scratch).resolve(), arguments.runs)


if __name__ == "__main__":
    main()
