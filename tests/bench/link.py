"""A second network namespace, behind a link that delays each packet. It needs root."""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from measure import REPOSITORY, run

DISTANT_ADDRESS = "10.0.0.2"


def enter_own_network(*downloads: list[str]) -> None:
    """Installs the benchmarks' packages and runs the commands; then starts this program again in a new namespace."""
    if "KILN_BENCH_OWN_NETWORK" not in os.environ:
        for command in ([str(REPOSITORY / "deploy/setup.sh"), "bench"], *downloads):
            run(command, REPOSITORY)
        os.environ["KILN_BENCH_OWN_NETWORK"] = "1"
        os.execvp("unshare", ["unshare", "--net", sys.executable, *sys.argv])
    run(["ip", "link", "set", "lo", "up"], REPOSITORY)


@contextlib.contextmanager
def distant_host(folder: Path, round_trip_ms: int) -> Iterator[list[str]]:
    """Gives a command prefix that runs a program there."""
    with contextlib.ExitStack() as running:

        def start(*words: object) -> int:
            process = subprocess.Popen([str(word) for word in words], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            running.enter_context(process)
            running.callback(process.terminate)
            time.sleep(0.5)
            return process.pid

        def ip(text: str, *prefix: str) -> None:
            run([*prefix, "ip", *text.split()], folder)

        start("vde_switch", "--hub", "--tap", "near", "--sock", folder / "switch")
        start("wirefilter", "-v", f"{folder}/switch:tap://far", "-d", round_trip_ms / 2)
        holder = start("unshare", "--net", "cat")
        there = ["nsenter", f"--net=/proc/{holder}/ns/net"]
        ip(f"link set far netns {holder}")
        for device, address, prefix in (("near", "10.0.0.1", []), ("far", DISTANT_ADDRESS, there)):
            ip(f"address add {address}/24 dev {device}", *prefix)
            ip(f"link set {device} up", *prefix)
        measured = re.findall(r"= [\d.]+/([\d.]+)/", run(["ping", "-c5", "-i0.2", DISTANT_ADDRESS], folder).output)
        print(f"the link's round trip is {measured[0]} ms")
        yield there
