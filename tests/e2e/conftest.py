"""Fixtures for tests that run the real programs, from $KILN_BUILD_DIR (default: build/release)."""

import pytest

pytest.register_assert_rewrite("harness")

from harness.farm import Farm
from harness.gate import Gate
from harness.programs import Launcher
from harness.project import SCRIPTS, Project


@pytest.fixture
def launcher(tmp_path):
    launcher = Launcher(tmp_path)
    yield launcher
    launcher.close()


@pytest.fixture
def project(tmp_path, launcher):
    """Starts with one rule, which makes X.out by obeying X.src, and with every .out as a target."""
    project = Project(tmp_path / "project", launcher)
    project.configure(SCRIPTS)
    return project


@pytest.fixture
def farm(tmp_path, launcher):
    return Farm(tmp_path / "farm", launcher)


@pytest.fixture
def worker(farm):
    return farm.start()


@pytest.fixture(params=["local", "isolated", "remote"])
def anywhere(request, project):
    """Repeats a test with the project's actions in each place that they can run."""
    if request.param == "isolated":
        project.rule_keys = {"isolate": True}
        project.configure(SCRIPTS)
    elif request.param == "remote":
        project.options = request.getfixturevalue("worker").only


@pytest.fixture
def gate(launcher):
    """Depends on the launcher so as to open before the test's processes are stopped."""
    gate = Gate()
    yield gate
    gate.open()
