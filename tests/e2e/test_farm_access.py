"""Who may use a worker, and what its actions may touch."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import tomllib
from pathlib import Path

import pytest
import zmq

from harness.farm import WITH_HTTP, Farm
from harness.programs import PATIENCE, REPOSITORY, SUPPRESSIONS, WORKER, wait_until
from harness.project import SCRIPTS, Project, files_in, mentions, shell, to_toml


@pytest.fixture
def other_farm(tmp_path, launcher):
    return Farm(tmp_path / "other-farm", launcher)


def with_secret_of(key: Path, other: Path) -> Path:
    """A key file that trusts whom `key` does, but has another identity."""
    fields = tomllib.loads(key.read_text()) | {"secret": tomllib.loads(other.read_text())["secret"]}
    mixed = other.with_name("mixed.key")
    mixed.write_text("".join(f"{name} = {to_toml(value)}\n" for name, value in fields.items()))
    return mixed


def test_knowing_a_workers_public_key_admits_nobody(project, farm, other_farm, worker):
    project.write({"a.src": ""})
    for key in (other_farm.client_key, with_secret_of(farm.client_key, other_farm.client_key)):
        result = project.fail("-j", 0, "--worker", worker.address, "--key", key)
        mentions(result.messages, worker.address, "key")
        assert files_in(worker.folder) == {}
    assert project.build(*worker.only).remote == 1


def test_a_worker_that_would_admit_us_must_still_prove_who_it_is(project, farm, other_farm):
    stranger = farm.start(key=with_secret_of(farm.worker_key, other_farm.worker_key))
    project.write({"a.src": ""})
    mentions(project.fail(*stranger.only).messages, stranger.address, "key")
    assert files_in(stranger.folder) == {}


def test_unusable_key_files_are_bad_usage(project, farm, worker, launcher, tmp_path):
    (tmp_path / "damaged.key").write_text(farm.client_key.read_text()[:80])
    mentions(project.refuse("--worker", worker.address), "--key")
    for key in (tmp_path / "missing.key", tmp_path / "damaged.key", farm.worker_key):
        mentions(project.refuse("--worker", worker.address, "--key", key), str(key))
    for key_option in ([], ["--key", tmp_path / "damaged.key"], ["--key", farm.client_key]):
        ended = launcher.run(WORKER, "--listen", "127.0.0.1:0", "--dir", tmp_path / "store", *key_option)
        assert (ended.status, ended.stdout) == (2, b"")


def test_a_named_key_is_added_and_revoked_without_a_restart(project, farm, worker, gate):
    project.write({"a.src": gate.line})
    assert farm.keygen("--add", "nightly").status == 0
    nightly = farm.client_key.with_name("nightly.key")
    assert [path.stat().st_mode & 0o777 for path in (farm.worker_key, farm.client_key, nightly)] == [0o600] * 3
    worker.wait_for_event("clients_changed")
    options = ["-j", 0, "--worker", worker.address, "--key", nightly]
    build = project.start(*options)
    action = gate.next_visitor()
    assert [each["key"] for each in farm.status(worker)["builds"]] == ["nightly"]

    assert farm.keygen("--revoke", "nightly").status == 0
    mentions(build.finish(status=1).log, worker.address, "revoked")
    assert action.has_died()
    gate.open()
    mentions(project.fail(*options).messages, "does not admit")
    assert worker.wait_for_event("key_refused")["host"] == "127.0.0.1"
    assert project.build(*worker.only).remote == 1


def test_keygen_loses_no_key(farm):
    before = files_in(farm.worker_key.parent)
    for arguments, hint in (
        ([], "already exists"), (["--add", "client"], "already"), (["--add", "worker"], "already exists"),
        (["--add", "../x"], "name"), (["--add", "a'b"], "name"), (["--revoke", "clint"], "'client'"),
    ):
        ended = farm.keygen(*arguments)
        assert ended.status != 0 and hint in ended.stderr
    assert files_in(farm.worker_key.parent) == before


def test_a_damaged_key_file_locks_nobody_out(project, farm, worker):
    farm.worker_key.write_text("role = ")
    mentions(worker.wait_for_event("key_unreadable")["cause"], str(farm.worker_key))
    project.write({"a.src": ""})
    assert project.build(*worker.only).remote == 1


def test_a_key_that_others_can_read_is_pointed_out(project, farm):
    for key in (farm.worker_key, farm.client_key):
        key.chmod(0o644)
    worker = farm.start()
    mentions(worker.wait_for_event("key_exposed")["cause"], str(farm.worker_key), "chmod")
    project.write({"a.src": ""})
    mentions(project.build(*worker.only).log, str(farm.client_key), "chmod")


def test_another_protocol_version_is_told_so(farm, worker, tmp_path):
    (tmp_path / "hello.json").write_text(json.dumps({"id": 1, "body_type": "Hello", "body": {"version": 99}}))
    subprocess.run(["flatc", "--binary", "--no-warnings", REPOSITORY / "common/protocol.fbs", "hello.json"], cwd=tmp_path, check=True)
    key = tomllib.loads(farm.client_key.read_text())
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer:
        peer.curve_secretkey, peer.curve_serverkey = key["secret"].encode(), key["worker"].encode()
        peer.curve_publickey = zmq.curve_public(key["secret"].encode())
        peer.rcvtimeo, peer.linger = PATIENCE * 1000, 0
        peer.connect(f"tcp://{worker.address}")
        peer.send((tmp_path / "hello.bin").read_bytes())
        # Empty messages only show that the worker is there.
        reply = next(filter(None, iter(peer.recv, None)))
    assert b"protocol version 1 and not 99" in reply


@pytest.fixture(params=["own user", "ordinary user", "no namespaces"])
def confining(request, farm):
    """A worker in each state that calls for another way to confine its actions, and its key."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        program, key = (Path(shutil.copy(path, home)) for path in (WORKER, farm.worker_key))
        prefix = []
        if request.param != "own user" and os.geteuid() == 0:
            for path in (home, key):
                os.chown(path, 4242, 4242)
            prefix = ["setpriv", "--reuid=4242", "--regid=4242", "--clear-groups"]
        if request.param == "no namespaces":
            prefix += ["unshare", "--map-root-user", "sh", "-c", 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"', "sh"]
        # Another user may be unable to reach the repository.
        variables = {"TSAN_OPTIONS": f"suppressions={shutil.copy(SUPPRESSIONS, home)}"}
        worker = farm.start(key=key, folder=home / "store", program=[*prefix, program], options=[*WITH_HTTP, "--drain", 0], env=variables)
        yield worker, key
        worker.process.stop()


def last_descendant_of(pid: int) -> int:
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return last_descendant_of(int(children[0])) if children else pid


def test_a_plugin_reaches_no_daemon_by_its_socket(project, confining):
    worker, key = confining
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind(str(key.with_name("socket")))
        key.with_name("socket").chmod(0o777)
        daemon.listen()
        project.write({"a.src": f"knock {key.with_name('socket')}"})
        for options, expected in (([], "answered\n"), (worker.only, "shut\n")):
            project.start_afresh()
            project.build(*options)
            assert project.outputs() == {"a.out": expected}


def test_an_action_reaches_neither_the_key_nor_another_build_nor_the_store(project, confining, launcher, tmp_path):
    worker, key = confining
    secret = "another build's secret " * 1000
    other = Project(tmp_path / "other", launcher)
    other.configure(SCRIPTS)
    other.write({"a.src": "read data\nsave a.out\nsleep 600000", "data": secret})
    other.start(*worker.only)
    wait_until(lambda: [path.stat().st_size for path in worker.folder.glob("kiln-scratch/*/work/run-*")] == [len(secret)])
    neighbour = last_descendant_of(worker.process.pid)
    stored = files_in(worker.folder / "blobs")
    assert secret.encode() in stored.values()

    places = [key, f"{worker.folder}/blobs/*/*", f"{worker.folder}/kiln-scratch/*/work/run-*", f"/proc/*/root{key}", "/proc/*/cwd/work/run-*"]
    project.write({
        "own.src": "probe mine\nread mine\ndiscard\nsave own.out", "mine": "its own file",
        "read.src": "\n".join(["depend own.out", "read mine", *(f"peek {place}" for place in [*places, "../*/files/*", "files/*"])]),
    })
    project.build(*worker.only)
    seen = (project.out / "default/read.out").read_bytes()
    assert seen.count(b"its own file") > 1, "it can peek at what is its own"
    assert b"another build's secret another" not in seen and tomllib.loads(key.read_text())["secret"].encode() not in seen

    project.write({"write.src": "\n".join(f"poke {place}" for place in [*places[:3], "files/*", "programs/*/*"])})
    project.build("write.out", *worker.only)
    assert (project.out / "default/write.out").read_text() == ""
    assert stored.items() <= files_in(worker.folder / "blobs").items()
    assert {path.stat().st_mode & 0o777 for path in (worker.folder / "blobs").glob("*/*")} == {0o555}

    status = dict(line.split(":", 1) for line in Path(f"/proc/{neighbour}/status").read_text().splitlines())
    assert "0" not in status["Uid"].split() + status["Gid"].split() + status["Groups"].split()
    assert (int(status["CapEff"], 16), int(status["NoNewPrivs"])) == (0, 1)
    assert [path.read_text() for path in worker.folder.glob("kiln-scratch/*/work/run-*")] == [secret]


def test_health_says_whether_tools_can_run(project, confining, request):
    worker, _ = confining
    status, body = worker.get("/healthz")
    health = json.loads(body)
    project.configure(shell("a.out", 'echo >"$1"'))
    assert status == 200
    assert health["tools"] == ("no namespaces" not in request.node.name)
    assert project.build(*worker.only, status=0 if health["tools"] else 1).remote == health["tools"]
    assert health["tools"] or "sysctl" in health["tools_reason"]


def test_nothing_of_a_build_outlives_it(project, worker):
    project.configure(shell("a.out", 'echo >"$1"; chmod 0 /tmp'))
    project.build(*worker.only)
    wait_until(lambda: not list((worker.folder / "kiln-scratch").iterdir()))
    assert not any(path.read_text() for path in Path(f"/proc/{worker.process.pid}/task").glob("*/children"))
