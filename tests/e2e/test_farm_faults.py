"""Workers that die, freeze, drain, come and go."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.farm import WITH_HTTP
from harness.network import Network
from harness.programs import MAPC, NEVERBALL, TEST_PLUGINS, WORKER, in_mount_namespace, wait_until
from harness.project import SCRIPTS, files_in, mentions, script, tool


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
    assert ("no worker is left, so the build finishes on this machine" in result.log) == (survivor == "local slot")
    assert project.outputs() == {f"{i}.out": f"{i}\n" for i in range(6)}


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "stopped"])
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
    frozen_at = time.monotonic()
    try:
        mentions(build.finish(status=1).messages, worker.address)
        assert time.monotonic() - frozen_at < 10
    finally:
        worker.process.signal(signal.SIGCONT)
    gate.open()
    assert project.build(*worker.only).remote == 1


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_vanished_build_frees_its_slots(project, farm, worker, gate, ending):
    project.write({"a.src": gate.line})
    build = project.start(*worker.only)
    action = gate.next_visitor()
    build.process.signal(ending)
    vanished_at = time.monotonic()
    try:
        assert action.has_died()
        assert time.monotonic() - vanished_at < 10
    finally:
        build.process.signal(signal.SIGKILL)
    wait_until(lambda: farm.status(worker)["why_idle"] == "no build is connected")


def test_a_draining_worker_finishes_what_it_has_begun_and_takes_no_more(project, farm, gate):
    worker = farm.start(slots=1, options=WITH_HTTP)
    project.write({f"{i}.src": f"{gate.line}read big" for i in range(6)} | {"big": "x" * (2 << 20)})
    build = project.start("-j", 1, *worker.also)
    gate.next_visitor(), gate.next_visitor()
    worker.process.signal(signal.SIGTERM)
    build.process.read_until("stderr", "draining")
    assert worker.get("/healthz")[0] == 503
    gate.open()
    result = build.finish()
    assert (result.counts, result.remote, result.warnings) == ({"ran": 6}, 1, [])
    assert worker.process.wait().status == 0


def test_a_drain_ends_at_its_deadline(project, farm, gate):
    worker = farm.start(options=["--drain", 1])
    project.write({"a.src": gate.line})
    build = project.start(*worker.only, "--wait-for-workers", 600)
    action = gate.next_visitor()
    worker.process.signal(signal.SIGTERM)
    assert worker.process.wait().status == 0
    assert action.has_died()
    gate.open()
    farm.start(listen=worker.address)
    result = build.finish()
    assert result.remote == 1
    mentions(result.log, f"worker {worker.address} has joined")


def test_an_action_that_is_killed_from_outside_runs_elsewhere(project, farm, gate):
    first, second = farm.start(), farm.start()
    project.write({"a.src": gate.line})
    build = project.start(*first.only, "--worker", second.address)
    time.sleep(1)
    os.kill(gate.next_visitor().pid, signal.SIGTERM)
    gate.next_visitor().release()
    result = build.finish()
    assert result.counts == {"ran": 1} and "FAILED" not in result.log


@pytest.mark.parametrize("text", ["fail it is a bad asset", "crash", "scribble"])
def test_a_bad_asset_is_tried_once_and_benches_no_worker(project, farm, text):
    workers = [farm.start(options=WITH_HTTP) for _ in range(2)]
    project.write({"bad.src": text} | {f"{i}.src": "" for i in range(20)})
    result = project.fail(*workers[0].only, "--worker", workers[1].address)
    assert (result.counts, result.warnings) == ({"ran": 20, "failed": 1}, [])
    assert sum(worker.metric(f'actions_total{{result="{how}"}}') for worker in workers for how in ("finished", "died")) == 21
    assert [worker.metric("accepting") for worker in workers] == [1, 1]


def test_an_action_that_keeps_killing_workers_fails_after_three_tries(project, farm, gate):
    workers = [farm.start(options=WITH_HTTP) for _ in range(4)]
    project.write({"poison.src": gate.line})
    build = project.start(*workers[0].only, *(word for worker in workers[1:] for word in ("--worker", worker.address)))
    for _ in range(3):
        gate.next_visitor()
        victim = next(worker for worker in workers if worker.metric("slots_busy"))
        victim.process.signal(signal.SIGKILL)
        workers.remove(victim)
    mentions(build.finish(status=1).failures["poison.out"], "workers failed 3 times while running it")
    assert not gate.has_visitor()


def test_a_straggler_is_raced_and_the_loser_ended(project, farm, gate):
    first, second = farm.start(), farm.start()
    project.write({"a.src": "say old"})
    project.build()
    project.write({"a.src": f"{gate.line}say new"})
    build = project.start(*first.only, "--worker", second.address)
    straggler = gate.next_visitor()
    gate.next_visitor().release()
    assert build.finish().counts == {"ran": 1}
    assert straggler.has_died()
    assert project.outputs() == {"a.out": "new\n"}


def test_a_worker_with_a_bad_store_is_benched_until_it_is_mended(project, farm):
    worker = farm.start(options=WITH_HTTP)
    (worker.folder / "blobs").rmdir()
    (worker.folder / "blobs").write_text("in the way")
    project.write({"a.src": ""})
    mentions(project.fail(*worker.only).messages, worker.address, "blobs")
    wait_until(lambda: worker.get("/healthz")[0] == 503)
    mentions(farm.status(worker)["why_idle"], "store is unusable")
    (worker.folder / "blobs").unlink()
    wait_until(lambda: worker.get("/healthz")[0] == 200)
    assert project.build(*worker.only).remote == 1


def start_with_small_disk(farm, tmp_path):
    folder = tmp_path / "small"
    folder.mkdir()
    return farm.start(folder=folder, program=[*in_mount_namespace([["-t", "tmpfs", "-o", "size=150m", "small", folder]]), WORKER])


def test_an_input_too_large_for_a_worker_fails_no_other_action(project, farm, tmp_path):
    small = start_with_small_disk(farm, tmp_path)
    project.write({"big.src": "stream data", "data": bytes(200 << 20)} | {f"{i}.src": "sleep 300" for i in range(12)})
    result = project.fail(*small.only, "--wait-for-workers", 5)
    assert result.counts == {"ran": 12, "failed": 1}
    mentions(result.failures["big.out"], small.address, "No space left")


def test_a_worker_that_is_stuck_behind_a_live_connection_is_given_up(project, worker):
    # Its next line of log blocks it.
    with open(f"/proc/{worker.process.pid}/fd/2", "wb", buffering=0) as log:
        os.set_blocking(log.fileno(), False)
        while log.write(b"\n"):
            pass
    project.write({"a.src": ""})
    mentions(project.fail(*worker.only).messages, worker.address, "stopped answering")


def test_a_host_that_dies_while_idle_costs_no_action(project, farm, gate):
    worker = farm.start(options=["--label", "far"])
    project.configure(SCRIPTS | {"labels": ["far"]}, script("b.out", run="say b", needs=["a.out", "here.out"], labels=["far"]), script("here.out", run=gate.line), targets=["b.out"])
    project.write({"a.src": gate.line})
    build = project.start("-j", 1, *worker.also)
    here, there = sorted((gate.next_visitor(), gate.next_visitor()), key=lambda visitor: visitor.pid != build.process.pid)
    there.release()
    build.process.read_until("stderr", "a.out")
    os.kill(there.pid, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{there.pid}").exists())
    here.release()
    assert build.finish().counts == {"ran": 3}


def test_a_plugin_that_is_rebuilt_during_a_build_benches_no_worker(project, farm, tmp_path):
    plugin = Path(shutil.copy(TEST_PLUGINS / "script.so", tmp_path))
    project.configure(SCRIPTS, plugins=[str(plugin)])
    project.write({"a.src": ""})
    listed = tmp_path / "workers"
    build = project.start("-j", 0, "--worker-file", listed, "--key", farm.client_key)
    build.process.read_until("stderr", "waiting")
    with plugin.open("ab") as file:
        file.write(b"\n")
    listed.write_text(farm.start().address)
    result = build.finish()
    assert result.remote == 1 and "going on without" not in result.log


def test_a_tool_that_fills_one_workers_disk_runs_on_another(project, farm, tmp_path):
    small = start_with_small_disk(farm, tmp_path)
    project.configure(tool("a.out", None, "sh", "-ec", 'head -c 200M /dev/zero >/tmp/scratch 2>/dev/null; echo >"$0"', "{output}"))
    mentions(project.fail(*small.only).messages, small.address, "disk")
    listed = tmp_path / "workers"
    listed.write_text(small.address)
    build = project.start("-j", 0, "--worker-file", listed, "--key", farm.client_key)
    time.sleep(1)
    roomy = farm.start()
    listed.write_text(f"{small.address}\n{roomy.address}")
    mentions(build.finish().log, f"on {roomy.address}")


def test_workers_join_and_leave_through_a_file(project, farm, gate, tmp_path):
    listed = tmp_path / "workers"
    first, second = farm.start(slots=1), farm.start(slots=1)
    project.write({f"{i}.src": gate.line for i in range(2)})
    build = project.start("-j", 0, "--worker-file", listed, "--key", farm.client_key)
    build.process.read_until("stderr", "waiting up to 60 s")
    listed.write_text(f"\ufeff# the farm\r\n\r\n  {first.address}\t# first\r\nnonsense\r\n")
    running = gate.next_visitor()
    listed.write_text("")
    build.process.read_until("stderr", "no longer listed")
    running.release()
    wait_until(lambda: not farm.status(first)["builds"])
    assert not gate.has_visitor()
    listed.write_text(second.address)
    gate.open()
    mentions(build.finish().log, f"{listed}:4: 'nonsense'", f"on {first.address}", f"on {second.address}")


def test_a_name_stands_for_all_its_addresses_as_they_change(project, farm, gate, tmp_path):
    port = farm.start(slots=1, listen="127.0.0.2:0").address.split(":")[1]
    for host in ("127.0.0.3", "127.0.0.4"):
        farm.start(slots=1, listen=f"{host}:{port}")
    hosts, several = tmp_path / "hosts", tmp_path / "host.conf"
    hosts.write_text("127.0.0.2 farm.test\n127.0.0.3 farm.test\n")
    several.write_text("multi on\n")
    project.write({f"{i}.src": gate.line for i in range(3)})
    prefix = in_mount_namespace([["--bind", hosts, "/etc/hosts"], ["--bind", several, "/etc/host.conf"]])
    build = project.start("-j", 0, "--worker", f"farm.test:{port}", "--key", farm.client_key, prefix=prefix)
    gate.next_visitor(), gate.next_visitor()
    with hosts.open("a") as file:
        file.write("127.0.0.4 farm.test\n")
    gate.next_visitor()
    gate.open()
    mentions(build.finish().log, *(f"on 127.0.0.{n}:{port}" for n in (2, 3, 4)))


def test_neverball_builds_through_a_kill_a_freeze_a_partition_a_drain_and_a_late_joiner(project, farm, launcher, tmp_path):
    shutil.copytree(NEVERBALL / "data", project / "data")
    maps = sorted((project / "data").rglob("*.map"), key=lambda path: (path.stat().st_size, path))
    maps = maps if os.environ.get("KILN_ALL_MAPS") else maps[:330:2]
    names = [str(path.relative_to(project.root).with_suffix(".sol")) for path in maps]
    project.configure(tool("data/{path}.sol", "data/{path}.map", MAPC, "{input}", "data"), targets=names, tool_roots=[str(MAPC.parent)])
    network = Network(launcher)
    hosts = [network.add_host() for _ in range(5)]
    killed, frozen, cut_off, drained, late = (farm.start(slots=1, listen=f"{host.address}:7400", program=[*host.prefix, WORKER]) for host in hosts)
    listed = tmp_path / "workers"
    listed.write_text("\n".join(worker.address for worker in (killed, frozen, cut_off, drained)))

    build = project.start("-j", 0, "--worker-file", listed, "--key", farm.client_key, prefix=network.prefix)
    for worker in (killed, frozen, cut_off, drained):
        build.process.read_until("stderr", f"on {worker.address}")
    with contextlib.ExitStack() as afterwards:
        frozen.process.signal(signal.SIGSTOP)
        afterwards.callback(frozen.process.signal, signal.SIGCONT)
        network.cut(hosts[2])
        killed.process.signal(signal.SIGKILL)
        drained.process.signal(signal.SIGTERM)
        for worker in (killed, frozen, cut_off, drained):
            build.process.read_until("stderr", f"going on without worker {worker.address}")
    listed.write_text(f"{listed.read_text()}\n{late.address}")
    result = build.finish()

    assert (result.counts, result.remote) == ({"ran": len(names)}, len(names))
    mentions(result.log, f"on {late.address}", f"worker {frozen.address} has joined")
    assert drained.process.wait().status == 0
    levels = NEVERBALL / "installed/usr/share/games/neverball"
    assert files_in(project.out / "default") == {name: (levels / name[len("data/") :]).read_bytes() for name in names}


def test_a_suspended_build_reconnects_and_blames_nobody(project, worker, gate):
    project.write({"a.src": gate.line})
    build = project.start(*worker.only)
    action = gate.next_visitor()
    build.process.signal(signal.SIGSTOP)
    try:
        assert action.has_died()
    finally:
        build.process.signal(signal.SIGCONT)
    gate.open()
    result = build.finish()
    assert (result.remote, result.warnings) == (1, [])
