"""Fixtures for tests that run the real programs, from $KILN_BUILD_DIR (default: build/release)."""

import os
import uuid

import pytest

pytest.register_assert_rewrite("harness")

from harness.farm import Farm
from harness.gate import Gate
from harness.programs import WITHOUT_NAMESPACES, Launcher
from harness.project import SCRIPTS, TOOLS, Project
from harness.servers import MINIO, SharedCache, start_nginx, start_s3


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
def tools(project):
    """A project whose one rule makes X.out by running the shell script X.sh."""
    project.configure(TOOLS)
    return project


@pytest.fixture(params=["local", "remote"])
def sandboxed(request, project):
    """Repeats a test with the project's tools in each place that gives them a sandbox."""
    if request.param == "remote":
        project.options = request.getfixturevalue("farm").start_in_empty_root().only


@pytest.fixture(params=["local", "remote", "unconfined"])
def watched(request, project):
    """The same, and also where they cannot have one."""
    if request.param == "remote":
        project.options = request.getfixturevalue("farm").start_in_empty_root().only
    elif request.param == "unconfined":
        project.prefix = WITHOUT_NAMESPACES
    return request.param


@pytest.fixture
def local_cache(launcher):
    """Turns the local cache on, and gives its folder."""
    launcher.settings.unlink()
    return launcher.cache


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    if not MINIO.exists() and not os.environ.get("CI"):
        pytest.skip("the S3 tests need MinIO, which tests/fetch_servers.sh installs if there is micromamba")
    folder = tmp_path_factory.mktemp("s3")
    launcher = Launcher(folder)
    try:
        yield start_s3(folder, launcher)
    finally:
        launcher.close()


@pytest.fixture
def shared(request, tmp_path, launcher):
    """A shared cache of the kind that the test's parameter names."""
    if request.param == "folder":
        return SharedCache(str(tmp_path / "shared"), folder=tmp_path / "shared")
    if request.param == "https":
        return start_nginx(tmp_path / "nginx", launcher)
    bucket = request.getfixturevalue("s3")
    return SharedCache(f"{bucket.location}/c++/v=1@é/{uuid.uuid4()}", bucket.env)


@pytest.fixture
def gate(launcher):
    """Depends on the launcher so as to open before the test's processes are stopped."""
    gate = Gate()
    yield gate
    gate.open()
