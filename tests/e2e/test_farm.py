"""Workers: admission, scheduling, loss, their stores and big files."""

import hashlib
import random
import shutil
import signal
import socket
import tomllib
from pathlib import Path

import pytest

from harness.farm import Farm
from harness.programs import WORKER, peak_memory_mib
from harness.project import SCRIPTS, Project, files_in, mentions, script, to_toml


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


def test_two_workers_share_neither_port_nor_folder(farm, worker, launcher, tmp_path):
    for address, folder, hint in (
        (worker.address, tmp_path / "store", worker.address),
        ("127.0.0.1:0", worker.folder, str(worker.folder)),
    ):
        ended = launcher.run(WORKER, "--listen", address, "--key", farm.worker_key, "--dir", folder)
        assert ended.status != 0 and hint in ended.stderr


@pytest.fixture
def dead_address():
    """A port that is ours, and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield "127.0.0.1:%d" % holder.getsockname()[1]


def test_an_unreachable_worker_fails_a_build_without_local_slots(project, farm, dead_address):
    options = ["-j", 0, "--worker", dead_address, "--key", farm.client_key]
    project.write({"a.src": "say old"})
    project.build()
    assert project.build(*options).counts == {"up_to_date": 1}
    project.write({"a.src": "say new"})
    mentions(project.fail(*options).failures["a.out"], dead_address, "refused")
    assert project.outputs() == {"a.out": "old\n"}


def test_an_unreachable_worker_stops_no_other_slot(project, worker, dead_address):
    project.write({"a.src": "", "b.src": ""})
    assert project.build("a.out", "--worker", dead_address, *worker.only).remote == 1
    assert project.build("b.out", "--worker", dead_address, "--key", worker.client_key).counts == {"ran": 1}


def test_local_and_remote_slots_work_at_the_same_time(project, farm, gate):
    first, second = farm.start(slots=1), farm.start(slots=1)
    project.write({f"{i}.src": gate.line for i in range(3)})
    build = project.start("-j", 1, *first.also, "--worker", second.address)
    assert len({gate.next_visitor().pid for _ in range(3)}) == 3
    gate.open()
    result = build.finish()
    assert (result.counts, result.remote) == ({"ran": 3}, 2)


def test_remote_false_runs_here_and_fails_without_local_slots(project, worker):
    project.configure(script("here{n}.out", each={"n": ["1", "2", "3"]}, remote=False), SCRIPTS)
    project.write({"a.src": ""})
    result = project.fail(*worker.only)
    assert result.counts == {"ran": 1, "failed": 3}
    mentions(result.failures["here1.out"], "remote = false")
    result = project.build("-j", 1, *worker.also)
    assert (result.counts["ran"], result.remote) == (3, 0)


@pytest.mark.parametrize("limit", [{"pool": "editor"}, {"cpus": 2}], ids=["pool", "cpus"])
@pytest.mark.parametrize("is_remote", [False, True], ids=["local", "remote"])
def test_pools_and_cpus_limit_what_runs_at_once(project, farm, gate, limit, is_remote):
    project.configure(SCRIPTS | limit, pools={"editor": 2})
    project.write({f"{i}.src": gate.line for i in range(12)})
    build = project.start(*(farm.start(slots=4).only if is_remote else ["-j", 4]))
    for _ in range(6):
        running = [gate.next_visitor(), gate.next_visitor()]
        assert not gate.has_visitor()
        for action in running:
            action.release()
    assert build.finish().counts == {"ran": 12}


def test_an_action_that_wants_more_cpus_than_there_are_still_runs(anywhere, project):
    project.configure(script("a.out", cpus=1000))
    assert project.build().counts == {"ran": 1}


def test_one_worker_serves_two_projects_at_once(project, worker, gate, launcher, tmp_path):
    projects = [project, Project(tmp_path / "second", launcher)]
    for each in projects:
        each.configure(SCRIPTS)
        each.write({"a.src": gate.line + "read data", "data": each.root.name})
    builds = [each.start(*worker.only) for each in projects]
    assert gate.next_visitor().pid != gate.next_visitor().pid
    gate.open()
    assert [build.finish().remote for build in builds] == [1, 1]
    assert [each.outputs()["a.out"] for each in projects] == ["project", "second"]


@pytest.mark.parametrize("survivor", ["local slot", "worker"])
def test_a_killed_workers_actions_run_elsewhere(project, farm, gate, survivor):
    doomed = farm.start(slots=1)
    others = ["-j", 1] if survivor == "local slot" else ["-j", 0, "--worker", farm.start(slots=1).address]
    project.write({f"{i}.src": f"{gate.line}say {i}" for i in range(6)})
    build = project.start(*doomed.also, *others)
    gate.next_visitor()
    gate.next_visitor()
    doomed.process.signal(signal.SIGKILL)
    doomed.process.wait()
    gate.open()
    result = build.finish()
    assert result.counts == {"ran": 6}
    mentions(result.log, "warning", doomed.address)
    assert project.outputs() == {f"{i}.out": f"{i}\n" for i in range(6)}


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_losing_the_only_worker_fails_the_build_and_keeps_finished_work(project, farm, worker, gate, ending):
    project.write({"first.src": "say x", "second.src": f"read first.out\n{gate.line}"})
    build = project.start(*worker.only)
    action = gate.next_visitor()
    worker.process.signal(ending)
    mentions(build.finish(status=1).failures["second.out"], worker.address)
    assert action.has_died()
    worker.process.wait()
    gate.open()
    assert project.build(*farm.start(folder=worker.folder).only).counts == {"ran": 1, "up_to_date": 1}


def test_a_worker_that_falls_silent_is_given_up(project, worker, gate):
    project.write({"a.src": gate.line})
    build = project.start(*worker.only)
    gate.next_visitor()
    worker.process.signal(signal.SIGSTOP)
    try:
        mentions(build.finish(status=1).messages, worker.address)
    finally:
        worker.process.signal(signal.SIGCONT)
    gate.open()
    assert project.build(*worker.only).remote == 1


@pytest.mark.parametrize("is_restarted", [False, True], ids=["running", "restarted"])
def test_damaged_blobs_in_a_workers_store_are_fetched_again(project, farm, worker, is_restarted):
    data = "precious " * 100_000
    project.write({"a.src": "read data", "data": data})
    project.build(*worker.only)
    if is_restarted:
        assert worker.process.stop().status == 0
    blobs = files_in(worker.folder / "blobs")
    assert blobs
    for name, content in blobs.items():
        # Replaced, not overwritten: the last build's host may still have the file mapped.
        blob = worker.folder / "blobs" / name
        mode = blob.stat().st_mode
        blob.unlink()
        blob.write_bytes(content[::-1])
        blob.chmod(mode)
    if is_restarted:
        worker = farm.start(folder=worker.folder)
    project.write({"b.src": "read data\nread a.out"})
    assert project.build(*worker.only).remote == 1
    assert project.outputs()["b.out"] == data * 2


def test_a_worker_fetches_only_what_is_read(project, worker):
    project.write({"a.src": "list art\nread art/wanted", "art/wanted": "1", "art/unread": "2"})
    project.build(*worker.only)
    stored = {Path(name).name for name in files_in(worker.folder / "blobs")}
    assert [hashlib.sha256(content).hexdigest() in stored for content in (b"1", b"2")] == [True, False]


def test_a_big_file_travels_both_ways_in_bounded_memory(project, worker, gate, tmp_path):
    size_mib = 384
    project.write({"a.src": f"say header\nstream data\n{gate.line}"})

    def peaks_for(mebibytes: int) -> dict[str, float]:
        noise = random.Random(1).randbytes(1 << 20)
        expected = hashlib.sha256(b"header\n")
        with open(project / "data", "wb") as data:
            for i in range(mebibytes):
                piece = noise[i:] + noise[:i]
                data.write(piece)
                expected.update(piece)
        build = project.start(*worker.only, prefix=["/usr/bin/time", "-f", "%M", "-o", tmp_path / "peak"])
        action = gate.next_visitor()
        host = peak_memory_mib(action.pid)
        action.release()
        assert build.finish().remote == 1
        with open(project.out / "default/a.out", "rb") as output:
            assert hashlib.file_digest(output, "sha256").digest() == expected.digest()
        kiln = int((tmp_path / "peak").read_text()) / 1024
        return {"kiln": kiln, "kiln-worker": peak_memory_mib(worker.process.pid), "kiln-host": host}

    # Against a smaller file that also fills the buffers, so that the bound holds under sanitizers too.
    small, big = peaks_for(32), peaks_for(size_mib)
    worker.process.stop()
    for folder in (project.root, worker.folder):
        shutil.rmtree(folder)  # pytest would keep these 1.5 GiB for three runs.
    growth = {program: big[program] - small[program] for program in big}
    assert max(growth.values()) < size_mib / 4, growth
