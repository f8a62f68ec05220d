"""The unit, installed by its script and run by a real systemd; and the AppArmor profile, compiled."""

import json
import re
import subprocess

import pytest
from harness.programs import KILN
from machine import ADDRESS, DEPLOY, SERVERS, eventually
from work import check_builds_as_locally, get

UNIT = "/etc/systemd/system/kiln-worker.service"
HEALTH = f"http://{ADDRESS}:7401/healthz"
INSTALL = ["/src/deploy/systemd/install.sh", "/build/bin/kiln-worker", "/shared/keys/worker.key"]


@pytest.fixture
def init():
    """A systemd that knows the journal and empty targets, and so starts none of this machine's services."""
    text = """
        mkdir -p /run/units /etc/systemd/system && cd /run/units
        for name in sysinit basic multi-user network-online; do echo '[Unit]' >$name.target; done
        echo Wants=systemd-journald.service >>multi-user.target
        cp /lib/systemd/system/systemd-journald.s[eo]* .
        export container=test SYSTEMD_UNIT_PATH=/etc/systemd/system:/run/units SYSTEMD_GENERATOR_PATH=/run/none
        exec /lib/systemd/systemd --unit=multi-user.target"""
    return ["sh", "-ec", text]


@pytest.fixture
def service(machine, farm):
    """Gives the options with which a build uses it."""
    eventually(lambda: machine.attempt("systemctl", "is-active", "systemd-journald").returncode == 0)
    machine.run("umount", "--lazy", "/proc/sys")
    machine.write({"/etc/default/kiln-worker": 'KILN_OPTIONS="--slots 3"\n'})
    machine.run(*INSTALL)
    eventually(lambda: get(HEALTH)[0] == 200)
    yield ["--worker", f"{ADDRESS}:7400", "--key", farm.client_key]
    print(machine.run("journalctl", "--unit=kiln-worker"))


def shown(machine, name: str) -> str:
    return machine.run("systemctl", "show", "--value", f"--property={name}", "kiln-worker")


def test_systemd_finds_no_fault_with_the_unit(machine, service):
    verified = machine.attempt("systemd-analyze", "verify", UNIT)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    print(machine.run("systemd-analyze", "security", "--offline=true", "--threshold=40", UNIT))


def test_the_hardened_service_builds_as_a_local_build_does(machine, service, project):
    status = machine.run("cat", f"/proc/{shown(machine, 'MainPID')}/status")
    for line in (f"Uid:\t{machine.run('id', '-u', 'kiln')}\t", "CapBnd:\t0000000000000000", "Seccomp:\t2"):
        assert line in status
    # In a container, systemd would go on without these if it could not make them.
    mounts = machine.run("cat", f"/proc/{shown(machine, 'MainPID')}/mountinfo")
    assert " / / ro," in mounts and "/inaccessible/dir /home " in mounts
    assert json.loads(get(HEALTH)[1]) == {"status": "ok", "tools": True}
    assert "\nkiln_worker_slots 3\n" in get(f"http://{ADDRESS}:7401/metrics")[1]
    assert machine.run("systemctl", "is-enabled", "kiln-worker") == "enabled"
    check_builds_as_locally(project, service)


def test_stopping_lets_running_actions_finish(machine, service, held):
    build = held.start(2, *service)
    held.await_running(2)
    machine.run("systemctl", "stop", "--no-block", "kiln-worker")
    eventually(lambda: get(HEALTH)[0] == 503)
    held.release()
    assert build.finish().remote == 2
    eventually(lambda: shown(machine, "ActiveState") == "inactive")
    assert shown(machine, "Result") == "success"


def test_a_killed_worker_is_started_again(machine, service, project):
    machine.run("systemctl", "kill", "--kill-whom=main", "--signal=KILL", "kiln-worker")
    eventually(lambda: shown(machine, "NRestarts") == "1" and get(HEALTH)[0] == 200)
    check_builds_as_locally(project, service)


def test_installing_again_upgrades_a_running_worker(machine, service, project):
    before = shown(machine, "MainPID")
    machine.run(*INSTALL)
    eventually(lambda: get(HEALTH)[0] == 200)
    assert shown(machine, "MainPID") != before
    check_builds_as_locally(project, service)


def test_a_new_key_needs_no_restart(machine, service, farm, launcher):
    keys, before = farm.worker_key.parent, shown(machine, "MainPID")
    assert launcher.run(KILN, "keygen", keys, "--add", "artist").status == 0
    ask = [KILN, "farm", "--worker", f"{ADDRESS}:7400", "--key", keys / "artist.key"]
    assert launcher.run(*ask).status != 0
    machine.run("install", "-m", "640", "-g", "kiln", "/shared/keys/worker.key", "/etc/kiln/worker.key")
    eventually(lambda: launcher.run(*ask).status == 0)
    assert shown(machine, "MainPID") == before


def test_the_apparmor_profile_compiles_and_names_the_installed_worker():
    root = SERVERS / "debian-13"
    libraries, rules = root / "usr/lib/x86_64-linux-gnu", root / "etc/apparmor.d"
    parser = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, root / "usr/sbin/apparmor_parser"]
    options = ["--skip-kernel-load", "--skip-cache", "--config-file=/dev/null", "--base", rules, "-I", rules]
    options += ["--kernel-features", rules / "abi/4.0", "--warn=rule-not-enforced", "--Werror", "--stdout"]
    compiled = subprocess.run([*parser, *options, DEPLOY / "apparmor/kiln"], capture_output=True)
    assert compiled.returncode == 0, compiled.stderr.decode()
    assert b"kiln-worker" in compiled.stdout and b"kiln-host" in compiled.stdout
    worker = re.search(r"^ExecStart=(\S+)", (DEPLOY / "systemd/kiln-worker.service").read_text(), re.M)[1]
    assert f"profile kiln-worker {worker} " in (DEPLOY / "apparmor/kiln").read_text()
