"""`kiln serve`: commands go through it, and get what they would without it."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness.gate import Gate
from harness.programs import KILN, SANITIZERS
from harness.project import SCRIPTS, TOOLS, mentions, script


def parent_of(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[1])


def without_times(text: str) -> str:
    return re.sub(r"[\d.]+ m?s\b|\d{4}-\d\d-\d\d [\d:]+", "", text)


def test_a_build_runs_in_the_service(project, gate):
    project.write({"a.src": gate.line})
    service = project.serve()
    build = project.start()
    assert parent_of(gate.next_visitor().pid) == service.pid
    gate.open()
    assert build.finish().counts == {"ran": 1}
    assert project.build().counts == {"up_to_date": 1}


def test_commands_print_the_same_and_end_the_same(project):
    project.configure(SCRIPTS, script("d/", "d.txt"), targets=["a.out"], platforms=["pc", "mobile"])
    steps = [
        ({"a.src": "warn odd\nemit b.out", "b.src": "say b", "d.txt": "save d/x"}, ["build", "-j1", "a.out"]),
        ({}, ["build"]),
        ({}, ["get", "b.out"]),
        ({}, ["get", "d"]),
        ({}, ["build"]),
        ({"b.src": "fail broken"}, ["why", "b.out"]),
        ({}, ["build", "a.out"]),
        ({}, ["get", "b.out", "-p", "mobile"]),
        ({}, ["why", "nothing"]),
        ({}, ["build", "nothing*"]),
        ({}, ["build", "-p", "moblie"]),
        ({}, ["build", "-j0"]),
        ({"b.src": "say c", "a.src": "emit gone.out"}, ["build", "-j1", "a.out"]),
        ({"kiln.toml": "[[rule]]\noutptu = 1"}, ["build"]),
        ({}, ["why", "a.out"]),
    ]
    rules = (project / "kiln.toml").read_text()

    def transcript():
        for files, command in steps:
            project.write(files)
            ended = project.kiln(*command)
            yield command, ended.status, without_times(ended.stdout.decode()), without_times(ended.stderr)

    alone = list(transcript())
    project.write({"kiln.toml": rules})
    project.start_afresh()
    project.serve()
    assert list(transcript()) == alone
    assert {status for _, status, _, _ in alone} == {0, 1, 2}


def test_a_build_carries_on_alone_if_the_service_dies(project, gate):
    project.write({"a.src": gate.line + "say a", "b.src": "say b"})
    for number in (signal.SIGKILL, signal.SIGTERM):
        project.start_afresh()
        service = project.serve()
        build = project.start()
        served = gate.next_visitor()
        service.signal(number)
        assert served.has_died()
        alone = gate.next_visitor()
        assert alone.pid == build.process.pid
        alone.release()
        build.finish()
        assert project.outputs() == {"a.out": "a\n", "b.out": "b\n"}


def test_an_interrupted_command_ends_its_actions(project, gate):
    project.write({"a.src": gate.line})
    project.serve()
    build = project.start()
    action = gate.next_visitor()
    build.process.signal(signal.SIGINT)
    mentions(build.finish(130).log, "interrupted")
    assert action.has_died()
    gate.open()
    assert project.build().counts == {"ran": 1}


def test_a_second_build_waits_for_the_first_and_says_so(project, gate):
    project.write({"a.src": gate.line})
    project.serve()
    first = project.start()
    gate.next_visitor()
    second, third = project.start(), project.start()
    for waiting in (second, third):
        waiting.process.read_until("stderr", "waiting for another build")
    second.process.signal(signal.SIGINT)
    second.finish(130)
    gate.open()
    assert (first.finish().counts, third.finish().counts) == ({"ran": 1}, {"up_to_date": 1})
    assert [path.name for path in project.out.iterdir()] == ["default"]


def test_other_commands_run_beside_it_and_it_sees_what_they_did(project, tmp_path):
    project.write({"a.src": "say 1"})
    project.serve()
    project.build()
    mentions(project.kiln("deps", "a.out").stdout.decode(), "a.src")
    project.write({"a.src": "say 2"})
    assert project.build("--trace", tmp_path / "trace.json").counts == {"ran": 1}
    assert project.build().counts == {"up_to_date": 1}
    assert project.kiln("clean").status == 0
    assert not project.out.exists()
    assert project.build().counts == {"ran": 1}
    assert project.build("--out", tmp_path / "elsewhere").counts == {"ran": 1}
    assert project.outputs() == {"a.out": "2\n"} and (tmp_path / "elsewhere/default/a.out").exists()


def test_a_command_with_another_environment_goes_on_alone(tools):
    tools.configure(TOOLS | {"pass_env": ["LICENCE"]})
    tools.write({"a.sh": "echo $LICENCE"})
    tools.serve(env={"LICENCE": "old"})
    tools.build(env={"LICENCE": "new"})
    assert tools.outputs() == {"a.out": "new\n"}


def test_a_second_service_and_a_bad_project_are_refused(project, launcher):
    service = project.serve()
    second = launcher.run(KILN, "serve", "-C", project.root)
    assert second.status == 1 and "another `kiln serve`" in second.stderr
    service.stop()
    project.configure(SCRIPTS | {"settings": {"titel": "x"}})
    refused = launcher.run(KILN, "serve", "-C", project.root)
    assert refused.status == 2 and "titel" in refused.stderr


def test_get_goes_ahead_of_a_build_whose_actions_run_on(project, gate):
    project.write({"long.src": gate.line + "read late.txt", "late.txt": "late", "queued.src": "", "urgent.raw": "say now"})
    project.configure(SCRIPTS, script("{path}.now", "{path}.raw"))
    project.serve()
    build = project.start("-j1")
    long = gate.next_visitor()
    for number in range(3):
        project.write({"urgent.raw": f"say {number}"})
        assert project.kiln("get", "-j1", "urgent.now").stdout == f"{number}\n".encode()
    long.release()
    assert build.finish().counts == {"ran": 2}
    assert not gate.has_visitor() and project.outputs()["long.out"] == "late"


def test_requests_for_the_same_thing_share_one_action(project, gate, launcher):
    project.write({"a.src": gate.line + "say a", "probe.src": ""})
    project.serve()
    build = project.start("a.out")
    action = gate.next_visitor()
    gets = [launcher.start(KILN, "get", "-C", project.root, "a.out") for _ in range(3)]
    for _ in range(3):
        assert project.kiln("get", "probe.out").status == 0
    action.release()
    assert [get.wait().stdout for get in gets] == [b"a\n"] * 3
    build.finish()
    assert not gate.has_visitor()


def test_a_build_that_is_set_aside_does_not_run_its_failures_again(project, gate):
    project.write({"bad.src": gate.line + "fail no", "probe.raw": ""})
    long_gate = Gate()
    project.write({"long.src": long_gate.line})
    project.configure(SCRIPTS, script("probe", "probe.raw"))
    project.serve()
    build = project.start("-j2")
    gate.next_visitor().release()
    build.process.read_until("stderr", "FAILED bad.out")
    for _ in range(3):
        assert project.kiln("get", "probe").status == 0
    long_gate.open()
    assert build.finish(1).counts == {"ran": 1, "failed": 1} and not gate.has_visitor()
    again = project.start()
    gate.next_visitor().release()
    again.finish(1)


def test_an_interrupted_get_spares_the_run_that_a_build_wants(project, gate, launcher):
    project.write({"a.src": gate.line, "probe.src": ""})
    project.serve()
    build = project.start("a.out")
    action = gate.next_visitor()
    get = launcher.start(KILN, "get", "-C", project.root, "a.out")
    # Time enough, as a rule, for it to have come to share the run.
    for _ in range(5):
        assert project.kiln("get", "probe.out").status == 0
    get.stop()
    assert project.kiln("get", "probe.out").status == 0
    action.release()
    assert build.finish().counts == {"ran": 1} and not gate.has_visitor()


def test_why_sees_a_new_file_and_forgets_a_mended_failure(project):
    project.configure(SCRIPTS, targets=["a.out"])
    project.write({"a.src": "read inc/x.txt", "inc/x.txt": ""})
    project.serve()
    project.build()
    project.write({"inc/b.src": ""})
    mentions(project.kiln("why", "inc/b.out").stdout.decode(), "would run")
    project.write({"a.src": "fail no"})
    project.fail()
    project.write({"a.src": "read inc/x.txt"})
    project.kiln("why", "a.out")
    project.build()
    assert b"failed" not in project.kiln("why", "a.out").stdout


@pytest.mark.parametrize("edited", ["a.src", "data.txt"])
def test_a_newer_edit_cancels_the_action_that_it_outdates(project, gate, edited):
    project.write({"a.src": "read data.txt\n" + gate.line, "data.txt": "old"})
    project.serve()
    build = project.start()
    outdated = gate.next_visitor()
    project.write({edited: "say new" if edited == "a.src" else "new\n"})
    assert outdated.has_died()
    gate.open()
    assert build.finish().counts == {"ran": 1}
    assert project.outputs() == {"a.out": "new\n"}


def test_a_run_is_not_shared_across_a_change_that_it_could_not_hear_of(project, gate, launcher):
    project.write({"a.src": "list art\n" + gate.line, "art/old": ""})
    project.serve()
    build = project.start()
    first = gate.next_visitor()
    project.write({"art/new": "", "probe.src": ""})
    assert project.kiln("get", "probe.out").status == 0
    get = launcher.start(KILN, "get", "-C", project.root, "a.out")
    first.release()
    gate.next_visitor()
    gate.open()
    assert get.wait().stdout == b"new\nold\n"
    build.finish()


def test_builds_use_the_farm_and_the_cache(project, worker, local_cache):
    project.configure(SCRIPTS | {"cache": "always"})
    project.write({"a.src": "say 1"})
    project.serve()
    assert project.build(*worker.only).remote == 1
    project.write({"a.src": "say 2"})
    assert project.build(*worker.only).remote == 1
    project.write({"a.src": "say 1"})
    assert project.build().counts == {"cached": 1}


def test_a_processor_that_crashes_costs_one_action(project):
    project.write({"a.src": "crash", "b.src": ""})
    service = project.serve()
    assert project.fail().counts == {"ran": 1, "failed": 1}
    assert service.popen.poll() is None


@pytest.mark.skipif(SANITIZERS == "thread", reason="ThreadSanitizer has a timer of its own")
def test_an_idle_service_is_never_woken(project):
    def switches() -> int:
        return sum(int(count) for status in Path(f"/proc/{service.pid}/task").glob("*/status") for count in re.findall(r"ctxt_switches:\s+(\d+)", status.read_text()))

    project.write({"a.src": ""})
    service = project.serve()
    project.build()
    # Threads take a moment to fall asleep, but a timer would wake one in every stretch.
    for _ in range(40):
        before = switches()
        time.sleep(0.5)
        if switches() == before:
            return
    pytest.fail("it never came to rest")


@pytest.mark.parametrize("is_served", [False, True])
def test_watch_builds_again_after_each_change_that_matters(project, launcher, is_served):
    project.write({"a.src": "say 0", "unused.txt": ""})
    rules = (project / "kiln.toml").read_text()
    if is_served:
        project.serve()
    watch = launcher.start(KILN, "build", "--watch", "-C", project.root)
    rounds = 0

    def after(files: dict, last_words: str) -> None:
        nonlocal rounds
        for name, text in files.items():
            project.write({"new~": text})
            os.rename(project / "new~", project / name)
        rounds += 1
        watch.read_until("stderr", rf"(?s)(watching for changes.*){{{rounds - 1}}}{last_words}[^\n]*\nkiln: watching for changes")

    after({}, "built: 1 ran")
    after({"a.src": "say 1"}, "built: 1 ran")
    assert project.outputs() == {"a.out": "1\n"}
    after({"a.src": "fail no"}, "build failed")
    after({"a.src": "say 2"}, "built: 1 ran")
    after({"b.src": ""}, "built: 1 ran, 1 up to date")
    after({"kiln.toml": "[oops"}, "kiln.toml:1")
    after({"kiln.toml": rules.replace("**/*.out", "a.out")}, "1 stale output removed")
    watch.signal(signal.SIGINT)
    assert watch.wait().status == 130
