"""Several builds on one worker, and what ops can see of it."""

import contextlib
import json
import os
import pty
import re
import signal

import pytest

from harness.farm import WITH_HTTP
from harness.programs import KILN, WORKER, in_mount_namespace, read_some, wait_until
from harness.project import SCRIPTS, Project, mentions, script


@pytest.fixture
def start_build(launcher, tmp_path, gate):
    """Starts a build of that name, whose actions all stop at the gate."""

    def start(name: str, actions: int, *options, **rule_keys):
        project = Project(tmp_path / name, launcher)
        project.configure(SCRIPTS | rule_keys, pools={"editor": 1})
        project.write({f"{i}.src": gate.line for i in range(actions)})
        return project.start(*options, env={"USER": "artist"})

    return start


def slots_of(farm, worker) -> dict[str, int]:
    return {build["project"]: build["busy_slots"] for build in farm.status(worker)["builds"]}


def wait_until_queued(farm, worker, project: str) -> None:
    """Until the build has an action on the worker with all its files there."""
    wait_until(lambda: any(build["project"] == project and build["waiting"] for build in farm.status(worker)["builds"]))
    wait_until(lambda: len(list(worker.folder.glob("kiln-scratch/*/programs/*"))) == 2)
    farm.status(worker)


def test_a_second_build_gets_each_slot_that_comes_free_until_it_has_half(farm, gate, start_build):
    worker = farm.start(slots=4)
    builds = [start_build("first", 30, *worker.only)]
    running = [gate.next_visitor() for _ in range(4)]
    builds.append(start_build("second", 30, *worker.only))
    wait_until_queued(farm, worker, "second")
    for action, expected in zip(running, (1, 2, 2, 2)):
        action.release()
        gate.next_visitor()
        assert slots_of(farm, worker) == {"first": 4 - expected, "second": expected}
    gate.open()
    assert [build.finish().remote for build in builds] == [30, 30]


def test_an_interactive_build_goes_before_a_nightly_one(farm, gate, start_build):
    worker = farm.start(slots=3)
    nightly = start_build("nightly", 30, *worker.only, "--priority", "nightly")
    running = [gate.next_visitor() for _ in range(3)]
    interactive = start_build("interactive", 30, *worker.only)
    wait_until_queued(farm, worker, "interactive")
    for action in running:
        action.release()
        gate.next_visitor()
    assert slots_of(farm, worker) == {"nightly": 0, "interactive": 3}
    nightly.process.read_until("stderr", "interactive builds are using all of it")
    gate.open()
    assert [build.finish().remote for build in (nightly, interactive)] == [30, 30]


def test_builds_together_reserve_no_more_memory_than_a_worker_has(farm, gate, start_build):
    worker = farm.start(slots=4)
    most = worker.wait_for_event("started")["memory_mib"] * 2 // 3
    builds = [start_build(name, 1, *worker.only, memory=most) for name in ("first", "second")]
    action = gate.next_visitor()
    wait_until(lambda: f"{most} MiB of memory" in farm.status(worker)["why_idle"])
    assert not gate.has_visitor()
    modest = start_build("modest", 1, *worker.only)
    gate.next_visitor().release()
    modest.finish()
    action.release()
    gate.next_visitor().release()
    assert [build.finish().remote for build in builds] == [1, 1]


def test_an_action_waits_on_a_full_worker_only_until_a_local_slot_is_free(project, farm, gate, start_build):
    worker = farm.start()
    start_build("first", 2, *worker.only)
    gate.next_visitor(), gate.next_visitor()
    project.write({f"{i}.src": "sleep 300" for i in range(2)})
    # A pool's actions are never raced, so only a recall can end this.
    project.configure(SCRIPTS | {"pool": "editor"}, pools={"editor": 2})
    assert project.build("-j", 1, *worker.also).counts == {"ran": 2}


def test_an_action_that_no_worker_suits_says_why_it_waits(project, worker):
    project.configure(script("a.out", labels="gpuu"))
    project.start(*worker.also, "--wait-for-workers", 600).process.read_until("stderr", "waiting up to 600 s .*'a.out'.* label 'gpuu'")


def test_an_interrupted_builds_trace_has_what_was_running(project, worker, gate, tmp_path):
    project.write({f"{i}.src": gate.line for i in range(3)})
    build = project.start("-j", 1, *worker.also, "--trace", tmp_path / "trace.json")
    gate.next_visitor(), gate.next_visitor(), gate.next_visitor()
    build.process.signal(signal.SIGINT)
    build.finish(status=130)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sorted(event["name"] for event in events if event.get("cat") == "unfinished") == ["0.out", "1.out", "2.out"]


def test_a_worker_starts_nothing_under_memory_pressure(project, farm, tmp_path):
    table = tmp_path / "meminfo"
    table.write_text("MemTotal: 8000000 kB\nMemAvailable: 1000 kB\n")
    # The kernel mounts no new /proc while part of one is covered, so this is also a worker as containers have it.
    worker = farm.start(program=[*in_mount_namespace([["--bind", table, "/proc/meminfo"]]), WORKER], options=WITH_HTTP)
    project.write({"a.src": ""})
    build = project.start(*worker.only)
    build.process.read_until("stderr", "takes nothing for now: .* memory")
    assert (worker.metric("accepting"), worker.metric("memory_available_bytes")) == (0, 1000 << 10)
    table.write_text("MemTotal: 8000000 kB\nMemAvailable: 7000000 kB\n")
    assert build.finish().remote == 1


def test_kept_cores_are_not_used(project, farm, gate, launcher):
    cores = sorted(os.sched_getaffinity(0))
    ended = launcher.run(WORKER, "--listen", "127.0.0.1:0", "--key", farm.worker_key, "--dir", "unused", "--keep-cores", len(cores))
    assert ended.status == 2 and "would leave none" in ended.stderr
    if len(cores) < 2:
        pytest.skip("there is no core to keep")
    worker = farm.start(slots=None, options=["--keep-cores", 1])
    assert farm.status(worker)["slots"] <= len(cores) - 1
    project.write({"a.src": gate.line})
    project.start(*worker.only)
    assert os.sched_getaffinity(gate.next_visitor().pid) == set(cores[1:])


def test_the_farm_table_says_who_uses_the_slots_and_why_others_are_idle(farm, gate, launcher, start_build):
    busy, plain, gone = farm.start(options=["--label", "gpu"]), farm.start(), farm.start()
    gone.process.stop()
    start_build("game", 5, *busy.only, "--worker", plain.address, labels=["gpu"], pool="editor")
    gate.next_visitor()
    wait_until(lambda: "pool" in farm.status(busy)["why_idle"] and "label" in farm.status(plain)["why_idle"])
    ended = launcher.run(KILN, "farm", *busy.also, "--worker", plain.address, "--worker", gone.address)
    table = ended.stdout.decode()
    assert ended.status == 1
    for line in (
        "1 of 4 slots busy; 2 of 3 workers answer",
        r"artist@\S+ +game +client +interactive +1 +0",
        rf"{busy.address} +1/2 .* gpu +the pool 'editor' is full",
        rf"{plain.address} +0/2 .* it lacks the label 'gpu'",
        rf"{gone.address} .* refused",
    ):
        assert re.search(f"(?m)^{line}$", table), table


def test_the_farm_table_is_live_on_a_terminal_and_names_stay_text(worker, launcher, start_build):
    master, slave = pty.openpty()
    with contextlib.closing(os.fdopen(master)):
        launcher.start(KILN, "farm", *worker.also, stdout=slave, env={"TERM": "xterm"})
        os.close(slave)
        shown = b""
        while b"no build is connected" not in shown:
            shown += read_some(master)
        start_build("a\x1b[2Jb", 2, *worker.only)
        while b"2 of 2 slots busy" not in shown or b"interactive" not in shown:
            shown += read_some(master)
    assert rb"a\x1B[2Jb".lower() in shown.lower() and b"\x1b[2J" not in shown


def test_metrics_and_logs_follow_a_build(farm, gate, start_build):
    worker = farm.start(options=WITH_HTTP)
    assert (worker.get("/healthz"), worker.get("/other")[0]) == ((200, '{"status":"ok","tools":true}\n'), 404)
    build = start_build('the "game"', 50, *worker.only)
    wait_until(lambda: [worker.metric(name) for name in ("slots_busy", "demand_slots", "demand_ratio", "builds")] == [2, 50, 25, 1])
    gate.open()
    build.finish()
    assert worker.wait_for_event("build_left")["actions"] == worker.metric('actions_total{result="finished"}') == 50
    assert worker.metric("demand_slots") == 0 < worker.metric("busy_seconds_total")
    lines = [json.loads(line) for line in worker.process.stop().stderr.splitlines()]
    assert [line["event"] for line in lines] == ["started", "build_joined", "build_left", "draining", "stopped"]
    assert lines[1]["project"] == 'the "game"' and re.fullmatch(r"\d{4}-.*T.*Z", lines[1]["time"])


def test_a_trace_shows_stages_workers_transfers_and_the_critical_path(project, farm, worker, local_cache, tmp_path):
    project.configure(SCRIPTS | {"cache": "always"}, script("here.out", run="sleep 20", remote=False), targets=["a.out", "here.out", "side-*.out"])
    project.write({"a.src": "depend b.out\nsleep 200\nemit \"c\".out", "b.src": "read big\nsleep 200", '"c".src': "sleep 200", "big": "x" * (1 << 20)})
    project.write({f"side-{i}.src": "sleep 20" for i in range(10)})
    project.build("-j", 1, *worker.also, "--trace", tmp_path / "mixed.json")
    project.start_afresh()
    worker = farm.start()
    project.configure(SCRIPTS | {"cache": "never"}, targets=["a.out", "side-*.out"])
    project.build(*worker.only, "--trace", tmp_path / "remote.json")

    def slices(name: str) -> dict[str, list[dict]]:
        events = json.loads((tmp_path / name).read_text())["traceEvents"]
        places = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
        found, open_until = {}, {}
        for event in (event for event in events if event["ph"] == "X"):
            found.setdefault(places[event["pid"]], []).append(event)
            # Perfetto drops a slice that overlaps another on its row without being inside it.
            ends = open_until[event["tid"]] = [end for end in open_until.get(event["tid"], []) if end > event["ts"]]
            assert event["dur"] >= 0 and all(event["ts"] + event["dur"] <= end for end in ends), event
            ends.append(event["ts"] + event["dur"])
        return found

    stages = {event["cat"] for event in slices("mixed.json")["kiln"]}
    assert stages >= {"open the project", "list", "hash", "plan", "ask the cache", "run", "static dependencies", "build", "publish", "store in the cache"}
    remote = slices("remote.json")
    assert {event["cat"] for event in remote[f"worker {worker.address}"]} >= {"fetch inputs", "wait for a slot", "run", "dynamic dependencies", "return outputs"}
    assert sum(event["args"]["bytes"] for event in remote["kiln"] if event["name"] == f"big to {worker.address}") == 1 << 20
    assert [event["name"] for event in remote["critical path"] if event["cat"] == "critical"] == ["b.out", "a.out", '"c".out']
    mentions(project.refuse("--trace", tmp_path / "missing/trace.json"), "missing/trace.json")
