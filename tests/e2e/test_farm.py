"""Workers: what runs where, their stores and big files."""

import hashlib
import random
import re
import shutil
import socket
import time
from pathlib import Path

import pytest

from harness.farm import WITH_HTTP
from harness.programs import WORKER, peak_memory_mib, wait_until
from harness.project import SCRIPTS, Project, files_in, mentions, script, shell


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


def test_a_rule_with_labels_runs_only_where_they_are(project, farm, worker, launcher):
    project.configure(script("{n}.out", each={"n": list("abcdef")}, labels=["gpu", "sdk"]))
    mentions(project.fail(*worker.also).messages, "this machine", worker.address, "lacks the label 'gpu'")
    equipped = farm.start(options=["--label", "sdk", "--label", "gpu"])
    assert project.build(*worker.also, "--worker", equipped.address).log.count(f"on {equipped.address}") == 6
    project.start_afresh()
    launcher.settings.write_text('farm.labels = ["gpu", "sdk"]')
    assert project.build().counts == {"ran": 6}


def test_a_worker_with_an_older_processor_is_used_only_if_the_settings_allow(project, farm, launcher):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor has no AVX2 to hide")
    older = farm.start(env={"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"})
    project.write({"a.src": ""})
    mentions(project.fail(*older.only).messages, older.address, "lacks AVX2", "cpu_level = 2")
    assert files_in(older.folder) == {}
    launcher.settings.write_text("farm.cpu_level = 2")
    assert project.build(*older.only).remote == 1


def test_a_worker_with_an_old_kernel_is_not_used(project, farm):
    older = farm.start(program=["setarch", "--uname-2.6", WORKER])
    project.write({"a.src": ""})
    mentions(project.fail(*older.only).messages, older.address, "Linux 2.6")


@pytest.mark.parametrize("found_by", ["read", "emit"])
def test_the_longest_chain_starts_first(project, found_by):
    project.configure(SCRIPTS, targets=["top-*.out"])
    files = {f"top-{i}.src": "sleep 100" for i in range(4)}
    if found_by == "read":
        files |= {"top-8.src": "depend top-9.out\nsleep 400", "top-9.src": "say quick"}
    else:
        files |= {"top-9.src": "emit slow.out", "slow.src": "sleep 400"}
    project.write(files)
    project.build("-j", 1)
    project.write({name: text + "\nsay again" for name, text in files.items()})
    order = re.findall(r"(?m)^\[\d+/\d+\] (\S+)", project.build("-j", 1).log)
    # The first to be found takes the free slot, and the chain's own start may come before its head.
    assert "top-9.out" in order[:2], order


def test_an_action_goes_to_the_worker_that_has_its_inputs(project, farm):
    workers = [farm.start(options=WITH_HTTP) for _ in range(3)]
    project.write({"0.src": "read terrain\nsleep 500", "terrain": random.Random(1).randbytes(4 << 20)})
    project.configure(script("0.out", "0.src"), *(script(f"{i}.out", run=f"read {i - 1}.out\nsay x", needs=[f"{i - 1}.out"]) for i in range(1, 6)))
    options = [word for worker in workers[:2] for word in ("--worker", worker.address)]
    log = project.build(*options, *workers[2].only).log
    assert len(set(re.findall(r" on (127\S+)", log))) == 1


@pytest.mark.parametrize("is_tool", [False, True], ids=["plugin", "tool"])
def test_a_store_keeps_to_its_limit_and_builds_go_on(project, farm, is_tool):
    worker = farm.start(slots=1, options=["--store-size", "1MiB", *WITH_HTTP])
    rule = shell("{n}.out", 'cat "${1%.out}.data" common >"$1"') if is_tool else script("{n}.out", run="read {n}.data\nread common")
    data = {f"{i}.data": random.Random(i).randbytes(300_000) for i in range(40)}
    project.configure(rule, targets=[f"{i}.out" for i in range(40)])
    project.write(data | {"common": "shared"})
    assert project.build(*worker.only).remote == 40
    assert files_in(project.out / "default") == {name.replace("data", "out"): content + b"shared" for name, content in data.items()}
    wait_until(lambda: worker.metric("store_bytes") <= 1 << 20 and not list((worker.folder / "kiln-scratch").iterdir()))
    assert sum(map(len, files_in(worker.folder).values())) <= 1 << 20


def test_a_long_queue_for_a_pool_keeps_out_no_other_action(project, gate):
    many = {"a": [str(i) for i in range(200)], "b": [str(i) for i in range(200)]}
    rules = script("pooled/{a}/{b}.out", each=many, run=gate.line, pool="editor"), script("first.out", run=gate.line), script("then.out", needs=["first.out"])
    project.configure(*rules, pools={"editor": 1}, targets=["then.out", "pooled/**"])
    build = project.start("-j", 2)
    first = gate.next_visitor()
    gate.next_visitor()
    time.sleep(2)
    first.release()
    build.process.read_until("stderr", "then.out")
