"""Edits, signals, damage and other builds that arrive while Kiln is at work."""

import signal

import pytest

from harness.project import SCRIPTS, files_in, mentions, script


@pytest.mark.parametrize("lines", ["{gate}read data", "read data\n{gate}", "probe data\n{gate}read data"])
@pytest.mark.parametrize("is_undone", [False, True], ids=["kept", "undone"])
def test_an_edit_during_a_build_poisons_nothing(anywhere, project, gate, lines, is_undone):
    project.write({"a.src": "depend data\n" + lines.format(gate=gate.line), "data": "old"})
    build = project.start()
    gate.next_visitor()
    project.write({"data": "new"})
    gate.open()
    build.finish(status=None)
    if is_undone:
        project.write({"data": "old"})
    project.build()
    assert project.outputs()["a.out"].endswith("old" if is_undone else "new")


def test_a_file_created_during_a_build_is_seen_by_the_next(anywhere, project, gate):
    project.write({"a.src": f"probe art/x\nlist art\n{gate.line}", "art/y": ""})
    build = project.start()
    gate.next_visitor()
    project.write({"art/x": ""})
    gate.open()
    build.finish(status=None)
    project.build()
    assert project.outputs()["a.out"] == "present\nx\ny\n"


@pytest.fixture
def half_built(project, gate):
    """A rebuild that has finished first.out, and is held half way through writing second.out."""
    project.write({"first.src": "say old", "second.src": "say old"})
    project.build()
    project.write({"first.src": "say new", "second.src": f"read first.out\nsave second.out\n{gate.line}"})
    return project.start(), gate.next_visitor()


def test_ctrl_c_stops_at_once_and_keeps_finished_work(anywhere, project, gate, half_built):
    build, action = half_built
    build.process.signal(signal.SIGINT)
    mentions(build.finish(status=130).log, "interrupted")
    assert action.has_died()
    assert files_in(project.out) == {"default/first.out": b"new\n", "default/second.out": b"old\n"}
    gate.open()
    assert project.build().counts == {"ran": 1, "up_to_date": 1}


def test_a_killed_build_leaves_no_process_partial_output_or_lock(anywhere, project, gate, half_built):
    build, action = half_built
    build.process.signal(signal.SIGKILL)
    build.finish(status=-signal.SIGKILL)
    assert action.has_died()
    assert project.outputs() == {"first.out": "new\n", "second.out": "old\n"}
    gate.open()
    project.build()
    assert files_in(project.out) == {"default/first.out": b"new\n", "default/second.out": b"new\n"}


def test_an_edit_undone_after_a_kill_is_built_again(project, half_built):
    build, _ = half_built
    build.process.signal(signal.SIGKILL)
    build.finish(status=-signal.SIGKILL)
    project.write({"first.src": "say old", "second.src": "say old"})
    project.build()
    assert project.outputs() == {"first.out": "old\n", "second.out": "old\n"}


def test_outputs_of_a_killed_build_are_swept_like_any_other(project, gate):
    project.write({"first.src": "say x", "second.src": f"read first.out\n{gate.line}"})
    build = project.start()
    gate.next_visitor()
    build.process.signal(signal.SIGKILL)
    build.finish(status=-signal.SIGKILL)
    assert project.outputs() == {"first.out": "x\n"}
    project.remove("first.src")
    project.write({"second.src": ""})
    project.build()
    assert project.outputs() == {"second.out": ""}


def test_a_second_build_waits_for_the_first_and_says_so(project, gate, half_built):
    first, _ = half_built
    second = project.start()
    second.process.read_until("stderr", "waiting")
    gate.open()
    assert first.finish().counts == {"ran": 2}
    assert second.finish().counts == {"up_to_date": 2}


def test_ctrl_c_ends_a_waiting_build_and_spares_the_first(project, gate, half_built):
    first, _ = half_built
    second = project.start()
    second.process.read_until("stderr", "waiting")
    second.process.signal(signal.SIGINT)
    second.finish(status=130)
    gate.open()
    assert first.finish().counts == {"ran": 2}


def flip_byte(data: bytes, fraction: float) -> bytes:
    position = int(len(data) * fraction)
    return data[:position] + bytes(byte ^ 0x55 for byte in data[position : position + 1]) + data[position + 1 :]


DAMAGE = {
    "emptied": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "extended": lambda data: data + b"\xff" * 100,
    **{f"flipped at {i}/8": lambda data, i=i: flip_byte(data, i / 8) for i in range(8)},
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_state_file_costs_only_time(project, damage):
    project.configure(SCRIPTS, script("middle", run="read data", intermediate=True))
    project.write({f"{i}.src": f"say {i}\nread middle" for i in range(20)})
    for text in ("first", "second"):
        project.write({"data": text})
        project.build()
    state = sorted(files_in(project / ".kiln"))
    assert state
    for name in state:
        path = project / ".kiln" / name
        if path.exists():
            path.write_bytes(DAMAGE[damage](path.read_bytes()))
        project.write({"0.src": f"say {name}\nread middle"})
        project.build()
        expected = {f"{i}.out": f"{i or name}\nsecond" for i in range(20)}
        assert project.outputs() == expected
        assert project.build().counts == {"up_to_date": 21}


def test_deleted_state_costs_only_time(project):
    project.write({"a.src": "say old"})
    project.build()
    project.remove(".kiln")
    project.write({"a.src": "say new"})
    project.build()
    assert project.outputs() == {"a.out": "new\n"}


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_repeated_interruptions_of_a_busy_build_poison_nothing(project, gate, ending):
    project.write({f"{i}.src": f"say {i}\nread data" for i in range(300)} | {"held.src": gate.line})
    for lines_seen in (200, 100, 30, 1):
        project.write({"data": str(lines_seen)})
        build = project.start("-j", 4)
        build.process.read_until("stderr", rf"\A(.*\n){{{lines_seen}}}")
        build.process.signal(ending)
        assert build.process.wait().status in (130, -signal.SIGKILL)
    gate.open()
    project.write({"data": "200"})
    project.build()
    assert project.outputs() == {f"{i}.out": f"{i}\n200" for i in range(300)} | {"held.out": ""}
