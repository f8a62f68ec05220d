"""A processor's parallel loop takes the slots that are idle, and no others."""

import pytest

from harness.project import SCRIPTS, mentions


def most_threads(project) -> int:
    return int(project.outputs()["a.out"])


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("slots", [1, 4])
def test_a_loop_takes_the_idle_local_slots(project, isolate, slots):
    project.configure(SCRIPTS | {"isolate": isolate})
    project.write({"a.src": "spread 40"})
    project.build("-j", slots)
    assert most_threads(project) == slots


def test_a_loop_takes_a_workers_idle_slots(project, farm):
    project.write({"a.src": "spread 40"})
    project.build(*farm.start(slots=3).only)
    assert most_threads(project) == 3


def test_a_loop_leaves_busy_slots_alone_but_may_use_its_own(project, gate):
    project.configure(SCRIPTS | {"output": "a.out", "input": "a.src", "cpus": 2}, SCRIPTS)
    project.write({"a.src": "sleep 300\nspread 40", "b.src": gate.line})
    build = project.start("-j", 4)
    build.process.read_until("stderr", "a.out")
    gate.open()
    build.finish()
    assert most_threads(project) == 3


def test_the_lowest_index_that_throws_fails_the_action(project, anywhere):
    project.write({"a.src": "spread 70"})
    mentions(project.fail().failures["a.out"], "task 50 threw")
