"""What a person sees, on a terminal and in a log."""

import itertools
import os
import pty
import re
import termios

import pytest

from harness.programs import SANITIZER_REPORT, read_some
from harness.project import SCRIPTS, mentions

ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Terminal:
    """Shows a build on a pseudo-terminal."""

    def __init__(self, project, *arguments, columns=120, **environment):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, columns))
        self.build = project.start(*arguments, stderr=slave, env={"TERM": "xterm", "NO_COLOR": ""} | environment)
        os.close(slave)
        self._received = b""

    @property
    def text(self) -> str:
        return self._received.decode(errors="replace")

    def screen(self) -> list[str]:
        """Each line as it was last drawn."""
        return [ESCAPE.sub("", line.split("\r")[-1]) for line in self.text.split("\r\n")]

    def wait_for_status(self, pattern: str) -> str:
        while not re.search(pattern, self.screen()[-1]):
            piece = read_some(self._master)
            assert piece, self.text
            self._received += piece
        return self.screen()[-1]

    def finish(self, status: int = 0) -> list[str]:
        while piece := read_some(self._master):
            self._received += piece
        os.close(self._master)
        assert not SANITIZER_REPORT.search(self.text), self.text
        self.build.finish(status)
        return self.screen()


def test_the_status_line_shows_progress_estimate_and_who_runs_what(project, farm, gate):
    worker = farm.start(slots=1)
    project.write({"quick.src": "", "slow1.src": "read quick.out\n" + gate.line})
    project.write({"slow2.src": "read quick.out\n" + gate.line})
    terminal = Terminal(project, "-j", 1, *worker.also)
    gate.next_visitor()
    gate.next_visitor()
    status = terminal.wait_for_status(r"\[1/3\].* left.*slow\d\.out.*slow\d\.out")
    mentions(status, "local", worker.address)
    gate.open()
    summary, last = terminal.finish()
    assert "3 ran" in summary and last == ""


def test_the_status_line_fits_a_narrow_terminal(project, gate):
    project.write({"é" * 60 + ".src": gate.line})
    terminal = Terminal(project, columns=40)
    assert len(terminal.wait_for_status("é")) < 40
    gate.open()
    terminal.finish()
    assert "\ufffd" not in terminal.text


def test_warnings_stay_on_the_screen(project):
    project.write({"a.src": "warn too shiny"})
    mentions("\n".join(Terminal(project).finish()), "a.out", "a.src:1", "too shiny")


@pytest.mark.parametrize(
    "environment, has_colour", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_can_be_turned_off(project, environment, has_colour):
    project.write({"a.src": "fail broken"})
    terminal = Terminal(project, **environment)
    terminal.finish(status=1)
    assert bool(COLOUR.search(terminal.text)) == has_colour


def test_elsewhere_each_action_gets_a_plain_line(project):
    project.write({f"{name}.src": "" for name in "abc"} | {"d.src": "warn \x1b[2Jin a log"})
    log = project.build().log
    assert sorted(re.findall(r"^\[\d/\d\] (\S+)", log, re.MULTILINE)) == ["a.out", "b.out", "c.out", "d.out"]
    assert "\x1b" not in log and "\r" not in log


@pytest.mark.parametrize(
    "anywhere, verb",
    # Actions in Kiln's own process share its standard error.
    [("local", "warn"), *itertools.product(["isolated", "remote"], ["warn", "stderr"])],
    indirect=["anywhere"],
)
def test_logs_of_simultaneous_actions_are_kept_whole(anywhere, project, gate, verb):
    project.write({f"{name}.src": f"{verb} <{name}>\n{gate.line}" * 3 for name in "ab"})
    build = project.start(*([] if project.options else ["-j", 2]))
    for _ in range(3):
        for action in [gate.next_visitor(), gate.next_visitor()]:
            action.release()
    assert "".join(re.findall("<(.)>", build.finish().log)) in ("aaabbb", "bbbaaa")


def test_a_long_log_loses_no_line(anywhere, project):
    project.write({"a.src": "".join(f"warn <{i}>\n" for i in range(5000))})
    assert re.findall(r"<(\d+)>", project.build().log) == [str(i) for i in range(5000)]


def test_failures_are_repeated_at_the_end_with_their_chain(project):
    project.configure(SCRIPTS, targets=["level.out", "fine/*.out"])
    project.write({"level.src": "emit hero.out", "hero.src": "read skin.out", "skin.src": "fail bad pixel"})
    project.write({f"fine/{i}.src": "" for i in range(30)})
    result = project.fail()
    assert result.counts == {"ran": 31, "failed": 1, "skipped": 1}
    ending = "\n".join(result.log.splitlines()[-5:])
    assert re.search(r"skin\.out.*skin\.src:1: bad pixel.*hero\.out.*level\.out", ending, re.DOTALL), ending
