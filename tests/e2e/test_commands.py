"""The command line: usage, the report, get, why, clean and keygen."""

import re

import pytest

from harness.programs import KILN, WORKER
from harness.project import SCRIPTS, copy, files_in, mentions, script, stamps_in

BUILD_OPTIONS = ["-C", "-p", "-j", "--worker", "--key", "--no-cache", "--out", "--state", "--report"]


@pytest.mark.parametrize(
    "command, words",
    [
        ([KILN], ["build", "get", "why", "clean", "keygen", "--version"]),
        ([KILN, "build"], ["TARGET", *BUILD_OPTIONS]),
        ([KILN, "get"], ["NAME", *BUILD_OPTIONS]),
        ([KILN, "why"], ["NAME", "-C"]),
        ([KILN, "clean"], ["-C"]),
        ([KILN, "keygen"], ["DIR"]),
        ([WORKER], ["--listen", "--key", "--dir", "--slots"]),
    ],
)
def test_help(launcher, command, words):
    ended = launcher.run(*command, "--help")
    assert ended.status == 0
    mentions(ended.stdout.decode(), *words)


def test_version(launcher):
    ended = launcher.run(KILN, "--version")
    assert ended.status == 0 and re.fullmatch(rb"kiln \d+\.\d+\.\d+\n", ended.stdout)


@pytest.mark.parametrize(
    "arguments, hint",
    [
        ([], "build"),
        (["biuld"], "biuld"),
        (["build", "--fast"], "--fast"),
        (["build", "-j", "many"], "many"),
        (["build", "-j", "0"], "--worker"),
        (["build", "-p", "defualt"], "'default'"),
        (["build", "-C", "nowhere"], "nowhere"),
        (["build", "../x.out"], "leaves the project"),
        (["build", "--worker", "127.0.0.1"], "HOST:PORT"),
        (["build", "--report", "nowhere/report.json"], "nowhere/report.json"),
        (["get"], "NAME"),
        (["get", "*.out"], "*.out"),
        (["why"], "NAME"),
    ],
)
def test_bad_usage(project, launcher, arguments, hint):
    project.write({"a.src": ""})
    ended = launcher.run(KILN, *arguments, cwd=project.root)
    assert (ended.status, ended.stdout) == (2, b"")
    mentions(ended.stderr, hint)
    assert project.outputs() == {}


def test_the_project_is_the_nearest_one_upwards(project, launcher, tmp_path):
    outside = launcher.run(KILN, "build", cwd=tmp_path)
    assert outside.status == 2 and "kiln.toml" in outside.stderr
    (tmp_path / "kiln.toml").write_text("further away, and malformed")
    project.write({"art/deep/a.src": "say x"})
    assert launcher.run(KILN, "build", cwd=project / "art/deep").status == 0
    assert project.outputs() == {"art/deep/a.out": "x\n"}


def test_the_report_counts_each_action_once(project, worker):
    project.configure(script("here.out", run="say {platform}", remote=False), SCRIPTS, platforms=["pc", "mobile"])
    project.write({"old.src": ""})
    project.build("-p", "all")
    project.write({"new.src": "read old.out", "bad.src": "fail broken", "user.src": "read bad.out"})
    report = project.fail("-p", "all", *worker.only).report
    assert report["actions"] == {"ran": 1, "remote": 1, "cached": 1, "up_to_date": 4, "failed": 2, "skipped": 2}
    assert sorted((each["name"], each["platform"], each["message"]) for each in report["failures"]) == [
        ("bad.out", "mobile", "bad.src:1: broken"),
        ("bad.out", "pc", "bad.src:1: broken"),
    ]


def test_get_builds_one_name_and_writes_only_its_bytes(anywhere, project):
    data = bytes(range(256)) * 1000
    project.write({"a.src": "print chatter\nwarn careful\nread data", "data": data, "b.src": "fail unrelated"})
    for _ in range(2):
        ended = project.kiln("get", "a.out", *project.options)
        assert ended.status == 0 and ended.stdout == data


def test_get_takes_one_platform(project):
    project.configure(script("a.out", run="say {platform}"), platforms=["pc", "mobile"])
    assert project.kiln("get", "a.out").stdout == b"pc\n"
    assert project.kiln("get", "a.out", "-p", "mobile").stdout == b"mobile\n"
    assert project.kiln("get", "a.out", "-p", "all").status == 2


@pytest.mark.parametrize("name", ["a.out", "a.src", "absent.out"])
def test_get_gives_no_old_or_raw_bytes(project, name):
    project.write({"a.src": "say old"})
    project.build()
    project.write({"a.src": "fail broken"})
    ended = project.kiln("get", name)
    assert (ended.status, ended.stdout) == (1, b"")
    mentions(ended.stderr, name)


def why(project, name: str) -> dict[str, str]:
    ended = project.kiln("why", name)
    assert ended.status == 0, ended.stderr
    return dict(re.findall(r"^ +([a-z ]+): +(.*)", ended.stdout.decode(), re.MULTILINE))


def test_why_tells_the_last_run_the_next_and_the_chain(project):
    project.configure(SCRIPTS, targets=["level.out"])
    project.write({"level.src": "emit hero.out", "hero.src": "emit skin.out", "skin.src": "read red\nread blue"})
    project.write({"red": "1", "blue": "1"})
    project.build()
    project.write({"red": "2"})
    project.build()
    assert why(project, "skin.out")["now"] == "up to date"

    project.write({"blue": "2"})
    before = stamps_in(project.root)
    answer = why(project, "skin.out")
    assert "red" in answer["last ran"] and "blue" not in answer["last ran"]
    assert "blue" in answer["now"] and "red" not in answer["now"]
    assert re.search("hero.out.*level.out", answer["pulled in"])
    assert stamps_in(project.root) == before


def test_why_names_a_changed_setting(project):
    project.configure(script("a.out", settings={"title": "old"}))
    assert "would run" in why(project, "a.out")["now"]
    project.build()
    project.configure(script("a.out", settings={"title": "new"}))
    mentions(why(project, "a.out")["now"], "title")


def test_why_names_a_deleted_output(project):
    project.write({"a.src": ""})
    project.build()
    project.remove("out/default/a.out")
    mentions(why(project, "a.out")["now"], "would run", "output")


def test_why_fails_for_an_unknown_name(project):
    assert project.kiln("why", "nothing.out").status == 1


def test_clean_removes_all_that_kiln_wrote(project):
    middle = copy("{path}.src", "{path}.raw", intermediate=True)
    project.configure(SCRIPTS, middle, platforms=["pc", "mobile"])
    project.write({"art/a.raw": ""})
    before = set(project.root.rglob("*"))
    project.build("-p", "all")
    for _ in range(2):
        assert project.kiln("clean").status == 0
        assert set(project.root.rglob("*")) == before


def test_clean_keeps_other_files_and_works_with_a_bad_project_file(project):
    project.write({"art/a.src": ""})
    project.build()
    project.write({"out/default/art/notes": "mine", "kiln.toml": "malformed"})
    assert project.kiln("clean").status == 0
    assert project.outputs() == {"art/notes": "mine"}


def test_keygen_makes_private_keys_and_never_replaces_them(launcher, tmp_path):
    folder = tmp_path / "new/keys"
    assert launcher.run(KILN, "keygen", folder).status == 0
    keys = files_in(folder)
    assert [(folder / name).stat().st_mode & 0o777 for name in ("worker.key", "client.key")] == [0o600] * 2
    assert launcher.run(KILN, "keygen", folder).status != 0
    assert files_in(folder) == keys
