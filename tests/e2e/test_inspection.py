"""kiln log, kiln deps, kiln shell and kiln build --check."""

import json
import os
import pty

import pytest

from harness.programs import KILN, read_some
from harness.project import SCRIPTS, TOOLS, copy, mentions, shell, stamps_in


def test_log_prints_the_last_run_whether_it_failed_or_not(tools):
    tools.configure(shell(["a.out", "d/"], 'cat message; : >a.out; : >d/f; test "$(cat message)" != bad'))
    assert tools.kiln("log", "a.out").status == 1
    for message, status in (("good", 0), ("bad", 1), ("good", 0)):
        tools.write({"message": message})
        tools.build(status=status)
        for name in ("a.out", "d", "d/", "d/f"):
            ended = tools.kiln("log", name)
            assert ended.status == 0 and ended.stdout.decode().splitlines()[0] == message
        assert ("then failed" in tools.kiln("why", "a.out").stdout.decode()) == (status == 1)


def test_log_shows_a_processors_lines_and_cannot_steer_the_terminal(project):
    project.write({"a.src": "warn \x1b[2Jcareful"})
    project.build()
    assert project.kiln("log", "a.out").stdout.decode().lower() == "a.src:1: warning: \\x1b[2jcareful\n"


@pytest.fixture
def web(project):
    project.configure(TOOLS | {"needs": ["n/*"]}, SCRIPTS, copy("{p}.bin", "{p}.raw"), targets=["top.out"])
    top = 'cat mid.out; test ! -e "no \\"such\\""; ls d; echo late.bin >"$KILN_RUNTIME_DEPS"'
    project.write({"top.sh": top, "mid.src": "read leaf", "leaf": "", "n/1": "", "d/f": "", "late.raw": ""})
    project.build()
    return project


def edges(project, *arguments) -> set[tuple]:
    ended = project.kiln("deps", "--format", "json", *arguments)
    assert ended.status == 0, ended.stderr
    return {tuple(edge.values()) for edge in json.loads(ended.stdout)["dependencies"]}


def test_deps_lists_what_an_action_used(web):
    found = edges(web, "top.out")
    assert {edge[1:] for edge in found if edge[2] != "tool"} == {
        ("top.sh", "static", "source"),
        ("n/*", "static", "glob"),
        ("n/1", "static", "source"),
        ("mid.out", "dynamic", "output"),
        ('no "such"', "dynamic", "absent"),
        ("d", "dynamic", "folder"),
        ("d/", "dynamic", "listing"),
        ("late.bin", "runtime", "output"),
    }
    assert ("top.out", os.path.realpath("/bin/cat"), "tool", "file") in found
    assert edges(web, "top.out", "--recursive") - found == {
        ("mid.out", "mid.src", "static", "source"),
        ("mid.out", "leaf", "dynamic", "source"),
        ("late.bin", "late.raw", "static", "source"),
    }
    mentions(web.kiln("deps", "top.out").stdout.decode(), "top.out uses\n  static   top.sh\n", "d/ (listing)")
    mentions(web.kiln("deps", "top.out", "--format", "dot").stdout.decode(), '"top.out" -> "no \\"such\\""')


def test_deps_in_reverse(web):
    users = lambda *arguments: sorted(edge[0] for edge in edges(web, "--reverse", *arguments))
    assert users("leaf") == ["mid.out"]
    assert users("leaf", "--recursive") == ["mid.out", "top.out"]
    assert users("/bin/cat") == users("n/1") == users('no "such"') == ["top.out"]
    assert users("top.out") == []
    for arguments in (["--reverse", "typo"], ["leaf"]):
        ended = web.kiln("deps", *arguments)
        assert ended.status == 1 and arguments[-1] in ended.stderr


def test_a_shell_sees_what_the_tool_would_and_changes_nothing(tools, launcher, tmp_path):
    tools.configure(TOOLS | {"env": {"MODE": "fast"}}, copy("{p}.bin", "{p}.raw"))
    tools.write({"x.sh": "echo built", "late.raw": "late\n"})
    tools.build()
    (tmp_path / "typed").write_text('pwd; echo $MODE; cat late.bin; "$@"; cat x.out; echo no >x.out; rm x.sh; exit 7')
    with (tmp_path / "typed").open() as typed:
        ended = tools.kiln("shell", "x.out", stdin=typed)
    assert (ended.status, ended.stdout) == (7, b"/project\nfast\nlate\nbuilt\n"), ended.stderr
    assert tools.build("x.out").counts == {"up_to_date": 1} and tools.outputs()["x.out"] == "built\n"
    for name, message in (("late.bin", "processor 'copy'"), ("nothing", "unknown target")):
        ended = tools.kiln("shell", name)
        assert ended.status == 1 and message in ended.stderr


def test_a_shell_outlives_an_output_that_fails(tools, tmp_path):
    tools.write({"x.sh": "cat bad.out", "bad.sh": "exit 3"})
    (tmp_path / "typed").write_text('"$@"; echo still here')
    with (tmp_path / "typed").open() as typed:
        ended = tools.kiln("shell", "x.out", stdin=typed)
    assert (ended.status, ended.stdout) == (0, b"still here\n") and "exited with status 3" in ended.stderr


def test_a_shell_on_a_terminal_has_job_control(tools, launcher):
    tools.write({"x.sh": "true"})
    ours, theirs = pty.openpty()
    process = launcher.start(KILN, "shell", "-C", tools.root, "x.out", stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def type_after(text: bytes, keys: bytes):
        seen = b""
        while text not in seen:
            piece = read_some(ours)
            assert piece, seen
            seen += piece
        assert b"no job control" not in seen
        os.write(ours, keys)

    type_after(b"kiln:/project$ ", b"sh -c 'echo $((6 * 7)); exec sleep 1000'\r")
    type_after(b"42", b"\x03")
    type_after(b"kiln:/project$ ", b"exit 5\r")
    assert process.wait().status == 5
    os.close(ours)


def test_check_names_the_actions_whose_bytes_differ(tools, sandboxed):
    tools.configure(TOOLS, SCRIPTS)
    tools.write({"steady.sh": "echo same", "clock.sh": "date +%s", "after.sh": "cat clock.out", "plugin.src": "say x"})
    result = tools.fail("--check")
    assert result.counts == {"ran": 3, "failed": 1}
    mentions(result.failures["clock.out"], "two runs gave different bytes for 'clock.out'")
    before = stamps_in(tools.out / "default")
    assert tools.build("--check", "steady.out").counts == {"ran": 1}
    assert tools.build().counts == {"up_to_date": 4} and stamps_in(tools.out / "default") == before
