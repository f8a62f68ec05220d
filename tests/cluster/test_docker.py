"""What can be checked of the image without a container engine."""

import re
import subprocess

from harness.programs import WORKER
from image import PACKAGES, container_command
from machine import ADDRESS, children_of, eventually
from work import check_builds_as_locally

# Every Debian image has these, since apt needs them.
BASE = {"libc6", "libgcc-s1", "libstdc++6"}


def output_of(*command) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_image_installs_exactly_the_packages_that_the_worker_links():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "--dynamic", WORKER))
    owners = {output_of("dpkg", "--search", f"*/lib/x86_64-linux-gnu/{name}").split(":")[0] for name in needed}
    assert PACKAGES == owners - BASE


def test_as_process_1_the_worker_builds_and_leaves_no_zombies(farm, project, launcher, tmp_path):
    container = launcher.start(*container_command(tmp_path / "container", farm.worker_key, []))
    try:
        container.read_until("stdout", "listening on")
        [worker] = children_of(container.pid)
        check_builds_as_locally(project, ["--worker", f"{ADDRESS}:7400", "--key", farm.client_key], own_processes=False)
        eventually(lambda: children_of(worker) == [], seconds=10)
    finally:
        container.popen.kill()
