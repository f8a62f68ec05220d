#!/usr/bin/python3
"""Times restoring small outputs into a new checkout: from SCons' CacheDir, and from each of Kiln's tiers.

HTTPS is Debian's nginx in another network namespace, behind a link that delays each packet. It needs root.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from link import DISTANT_ADDRESS, distant_host, enter_own_network
from measure import BENCH_FOLDER, CORES, KILN, REPOSITORY, Run, median_seconds, run, write_sources

sys.path.append(str(REPOSITORY / "tests/e2e"))
from harness.servers import nginx_command

KILN_PROJECT = """\
[project]
targets = ["data/**/*.bin"]
[[rule]]
output = "data/{path}.bin"
input = "data/{path}.src"
command = ["cp", "{input}", "{output}"]
"""

SCONSTRUCT = """\
from pathlib import Path
CacheDir("../scons-cache")
environment = Environment(tools=[])
for source in Path("data").rglob("*.src"):
    environment.Command(str("out/default" / source.with_suffix(".bin")), str(source), "cp $SOURCE $TARGET")
"""


@contextlib.contextmanager
def distant_server(folder: Path, round_trip_ms: int) -> Iterator[str]:
    """This process must be in a network namespace of its own. Gives the cache's URL."""
    command, cache = nginx_command(folder, DISTANT_ADDRESS, 443)
    os.environ.update(cache.env, no_proxy="*")
    with distant_host(folder, round_trip_ms) as there, subprocess.Popen([*there, *map(str, command)], stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(0.5)
            yield cache.location
        finally:
            server.terminate()


def measure(kiln: Path, scratch: Path, count: int, rounds: int, url: str) -> None:
    original = scratch / "original"
    write_sources(original / "data", count, ".src", "asset #\n" * 100)
    (original / "kiln.toml").write_text(KILN_PROJECT)
    (original / "SConstruct").write_text(SCONSTRUCT)
    report = scratch / "report.json"

    def build(local_cache: str, *options: str) -> list[str]:
        return ["env", f"XDG_CACHE_HOME={scratch / local_cache}", str(kiln), "build", f"--report={report}", *options]

    def in_new_checkout(command: list[str]) -> Run:
        # Each in a folder of its own, since ext4 is slow to reuse the inodes that it has just freed.
        folder = Path(tempfile.mkdtemp(dir=scratch))
        shutil.copytree(original, folder, dirs_exist_ok=True)
        os.sync()
        result = run(command, folder)
        for source in (original / "data").rglob("*.src"):
            if (folder / "out/default" / source.relative_to(original).with_suffix(".bin")).read_bytes() != source.read_bytes():
                raise SystemExit(f"{command} gave wrong bytes for {source.name}")
        return result

    scons = ["scons", "-Q", f"-j{CORES}"]
    folder = ["--cache", str(scratch / "shared")]
    for filling in (scons, build("local", *folder, "--cache-write"), build("local", "--cache", url, "--cache-write")):
        in_new_checkout(filling)
    runs: dict[str, list[Run]] = {}
    for number in range(rounds):
        # A shared hit is also written to the local cache, which starts empty.
        for name, command in {
            "SCons, CacheDir": scons,
            "Kiln, local": build("local"),
            "Kiln, shared folder": build(f"empty-{number}", *folder),
            "Kiln, HTTPS": build(f"void-{number}", "--cache", url),
        }.items():
            runs.setdefault(name, []).append(result := in_new_checkout(command))
            hits = result.output.count("Retrieved") if command == scons else json.loads(report.read_text())["actions"]["cached"]
            if hits != count:
                raise SystemExit(f"{name}: only {hits} hits")
    print(f"{count:,} outputs, median of {rounds} runs, {CORES} cores")
    for name, each in runs.items():
        seconds = median_seconds(each)
        print(f"  {name:20} {seconds:6.2f} s {count / seconds:7,.0f} a second {median_seconds(runs['SCons, CacheDir']) / seconds:5.1f} times SCons")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outputs", type=int, default=10_000)
    parser.add_argument("--round-trip", type=int, default=20, metavar="MS")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--kiln", type=Path, default=KILN)
    parser.add_argument("--folder", type=Path, default=BENCH_FOLDER, help="where to work")
    arguments = parser.parse_args()
    enter_own_network([str(REPOSITORY / "tests/fetch_servers.sh"), "build/servers"])
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.folder.resolve()) as scratch:
        with distant_server(Path(scratch) / "server", arguments.round_trip) as url:
            measure(arguments.kiln.resolve(), Path(scratch), arguments.outputs, arguments.runs, url)


if __name__ == "__main__":
    main()
