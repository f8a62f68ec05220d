"""Fixtures for trying the recipes in deploy/. They need root; run them with tests/cluster.sh."""

import ctypes
import os
import subprocess

import pytest

pytest.register_assert_rewrite("harness", "machine", "work")

from harness.farm import Farm
from harness.programs import Launcher
from harness.project import Project
from machine import ADDRESS, Machine
from work import HeldTools

CLONE_NEWNET = 0x40000000


@pytest.fixture
def launcher(tmp_path):
    """Also moves the test to a new network namespace, so that its servers are alone on their usual ports."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET) != 0:
        pytest.exit(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
    for command in (["link", "set", "lo", "up"], ["address", "add", f"{ADDRESS}/32", "dev", "lo"]):
        subprocess.run(["busybox", "ip", *command], check=True)
    launcher = Launcher(tmp_path)
    yield launcher
    launcher.close()


@pytest.fixture
def init():
    """The machine's first process."""
    return ["sleep", "infinity"]


@pytest.fixture
def machine(tmp_path, launcher, init):
    machine = Machine(tmp_path, launcher, init)
    yield machine
    machine.close()


@pytest.fixture
def farm(tmp_path, launcher):
    """A machine has its keys in /shared/keys."""
    return Farm(tmp_path / "shared/keys", launcher)


@pytest.fixture
def project(tmp_path, launcher):
    return Project(tmp_path / "project", launcher)


@pytest.fixture
def held(project):
    held = HeldTools(project)
    yield held
    held.close()
