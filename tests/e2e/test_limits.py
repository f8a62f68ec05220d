"""Timeouts, memory, slots, pools, long output, interrupts and crashes."""

import signal
import time
import uuid

import pytest

from harness.programs import processes_with, wait_until
from harness.project import SCRIPTS, TOOLS, mentions


def most_at_once(project) -> int:
    """Each output is the time that its action started, and the time that it ended."""
    spans = [tuple(map(int, text.split())) for text in project.outputs().values()]
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


def test_a_timeout_ends_the_whole_tree_and_keeps_the_log(tools, watched):
    seconds = f"1000.{uuid.uuid4().int % 10**9}"
    tools.configure(TOOLS | {"timeout": 1.5})
    tools.write({"hang.sh": f"echo stuck >&2; setsid sleep {seconds} & sleep {seconds}", "quick.sh": "true"})
    result = tools.fail()
    assert result.counts == {"failed": 1, "ran": 1}
    mentions(result.failures["hang.out"], "timeout of 1.5 s", "stuck")
    assert not processes_with(seconds)


def test_memory_is_limited_over_the_whole_tree(tools, watched):
    tools.configure(TOOLS | {"memory": 200})
    tools.write({"hold.py": "import sys, time\nheld = b'x' * (120 << 20)\ntime.sleep(float(sys.argv[1]))"})
    tools.write({"fork.py": "import mmap, os, time\nheld = b'x' * (120 << 20)\nspace = mmap.mmap(-1, 1 << 30)\nos.fork()\ntime.sleep(0.3)"})
    tools.write({"one.sh": "python3 hold.py 0.3", "shared.sh": "python3 fork.py"})
    tools.write({"two.sh": "python3 hold.py 100 & python3 hold.py 100"})
    result = tools.fail()
    assert result.counts == {"failed": 1, "ran": 2}
    mentions(result.failures["two.out"], "memory limit of 200 MiB")


@pytest.mark.parametrize("place", ["local", "remote"])
@pytest.mark.parametrize(("keys", "expected"), [({}, 4), ({"cpus": 2}, 2), ({"cpus": 9}, 1), ({"pool": "three"}, 3)])
def test_cpus_and_pools_bound_what_runs_at_once(tools, farm, place, keys, expected):
    tools.configure(TOOLS | keys, pools={"three": 3})
    tools.write({f"{i}.sh": "date +%s%N; sleep 0.3; date +%s%N" for i in range(3 * expected + 2)})
    tools.build(*(farm.start(slots=4).only if place == "remote" else ["-j", 4]))
    assert most_at_once(tools) == expected


def test_long_output_is_cut_in_the_middle_with_a_note(tools, watched):
    tools.write({"x.sh": "exec >&2; echo first; yes | head -c 50000000; echo last"})
    tools.build()
    log = tools.kiln("log", "x.out").stdout
    assert len(log) < 1100 << 10 and log.startswith(b"first\n") and log.endswith(b"last\n")
    assert b"bytes are left out" in log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_ends_every_descendant_and_keeps_finished_work(tools, watched, number):
    seconds = f"1000.{uuid.uuid4().int % 10**9}"
    hang = f"cat done.out; trap '' INT TERM HUP; setsid sleep {seconds} & sleep {seconds}"
    tools.write({"done.sh": "echo done", "hang.sh": hang})
    build = tools.start()
    wait_until(lambda: len(processes_with(seconds)) == 2)
    if number == signal.SIGKILL:
        time.sleep(0.5)  # Results reach the disk a few times in that.
    build.process.signal(number)
    wait_until(lambda: not processes_with(seconds), seconds=2)
    build.finish(130 if number == signal.SIGINT else -number)
    tools.write({"hang.sh": "true"})
    assert tools.build().counts == {"ran": 1, "up_to_date": 1}


def test_a_processor_that_hangs_fails_alone(project, anywhere, gate):
    project.configure(SCRIPTS | {"timeout": 2})
    project.write({"hang.src": "stderr about to hang\n" + gate.line, "fine.src": "say fine"})
    result = project.fail()
    assert result.counts == {"failed": 1, "ran": 1}
    mentions(result.failures["hang.out"], "timeout of 2 s", "about to hang")


def test_a_processor_that_takes_too_much_memory_fails_alone(project, anywhere, gate):
    project.configure(SCRIPTS | {"memory": 150})
    project.write({"big": b"x" * (100 << 20), "hog.src": "read big\nread big\n" + gate.line, "fine.src": "say fine"})
    result = project.fail()
    assert result.counts == {"failed": 1, "ran": 1}
    mentions(result.failures["hog.out"], "memory limit of 150 MiB")


@pytest.mark.parametrize(("verb", "how"), [("crash", "signal 6"), ("quit 0", "exited"), ("overflow", "signal 11")])
def test_a_processor_that_crashes_kiln_is_isolated_from_then_on(project, verb, how):
    project.write({f"{i}.src": f"say {i}" for i in range(20)} | {"bad.src": f"read 7.out\n{verb}"})
    # A sanitizer would report the crash that is being tested.
    env = dict.fromkeys(["ASAN_OPTIONS", "TSAN_OPTIONS"], "handle_segv=0")
    first = project.fail(env=env)
    assert first.counts["failed"] == 1 and len(project.outputs()) == 20
    assert first.log.count(" 7.out") == 1, "finished work ran again"
    second = project.fail(env=env)
    assert second.counts == {"failed": 1, "up_to_date": 20}
    mentions(second.log, "processor 'script' crashed Kiln while building 'bad.out'")
    assert "starts again" not in second.log
    assert how in second.failures["bad.out"]
