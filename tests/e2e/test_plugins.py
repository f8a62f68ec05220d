"""A studio's plugins: what invalidates their actions, and how those can fail."""

import shutil

import pytest

from harness.programs import TEST_PLUGINS
from harness.project import SCRIPTS, mentions, script

BANNER = {"output": "banner.out", "processor": "banner"}
PLUGINS = ["tools/banner.so", str(TEST_PLUGINS / "script.so")]


def install(project, version: int, name: str) -> None:
    shutil.copy(TEST_PLUGINS / f"v{version}" / name, project / "tools")


@pytest.fixture
def studio(project):
    (project / "tools").mkdir()
    install(project, 1, "banner.so")
    install(project, 1, "libmotto.so")
    project.configure(BANNER, SCRIPTS, plugins=PLUGINS)
    project.write({"other.src": ""})
    return project


@pytest.mark.parametrize("file, text", [("banner.so", "banner 2, motto 1"), ("libmotto.so", "banner 1, motto 2")])
def test_a_new_plugin_or_library_invalidates_exactly_its_users(anywhere, studio, file, text):
    studio.build()
    install(studio, 1, file)
    assert studio.build().counts == {"up_to_date": 2}
    install(studio, 2, file)
    assert studio.build().counts == {"ran": 1, "up_to_date": 1}
    assert studio.outputs()["banner.out"] == text


@pytest.mark.parametrize("by_version", [False, True])
def test_a_new_binary_of_the_same_version_invalidates_unless_opted_out(studio, by_version):
    studio.configure(BANNER, plugins=PLUGINS, unsafe_key_by_version=PLUGINS[:1] if by_version else [])
    studio.build()
    studio.write({"tools/banner.so": (studio / "tools/banner.so").read_bytes() + b"relinked"})
    assert studio.build().counts == {"up_to_date" if by_version else "ran": 1}
    install(studio, 2, "banner.so")
    assert studio.build().counts == {"ran": 1}


@pytest.mark.parametrize("file", ["banner.so", "libmotto.so"])
def test_a_plugin_replaced_during_a_build_poisons_nothing(anywhere, studio, gate, file):
    studio.configure(BANNER | {"needs": ["other.out"]}, SCRIPTS, plugins=PLUGINS)
    studio.write({"other.src": gate.line})
    build = studio.start()
    gate.next_visitor()
    install(studio, 2, file)
    gate.open()
    build.finish(status=None)
    install(studio, 1, file)
    studio.build()
    assert studio.outputs()["banner.out"] == "banner 1, motto 1"


def test_a_private_library_is_shipped_to_a_bare_worker(studio, farm):
    worker = farm.start_bare(studio.root)
    assert not worker.sees(studio / "tools/libmotto.so")
    assert studio.build(*worker.only).remote == 2
    assert studio.outputs()["banner.out"] == "banner 1, motto 1"


@pytest.mark.parametrize("file", ["banner.so", "libmotto.so"])
@pytest.mark.parametrize("content", [None, "not a library"], ids=["missing", "corrupt"])
def test_an_unusable_plugin_is_named(studio, file, content):
    studio.build()
    studio.remove(f"tools/{file}")
    if content:
        studio.write({f"tools/{file}": content})
    mentions(studio.refuse(), "kiln.toml:3", file)
    assert studio.outputs()["banner.out"] == "banner 1, motto 1"


def test_a_setting_invalidates_exactly_its_users(project):
    project.write({"a.src": "", "b.src": ""})
    for title, counts in (("one", {"ran": 4}), ("two", {"ran": 2, "up_to_date": 2})):
        titled = script("{path}.titled", "{path}.src", settings={"title": title})
        project.configure(SCRIPTS, titled, targets=["*.out", "*.titled"])
        assert project.build().counts == counts
    assert project.outputs()["a.titled"] == "two\n"


def test_edits_to_the_project_file_that_change_no_action_run_nothing(project):
    project.write({"a.src": ""})
    project.configure(SCRIPTS, platforms=["pc"])
    project.build()
    with_default = SCRIPTS | {"settings": {"repeat": 1}}
    project.configure(script("{path}.new", "{path}.none"), with_default, platforms=["pc", "console"])
    assert project.build().counts == {"up_to_date": 1}


@pytest.mark.parametrize(
    "line, cause",
    [
        ("fail bad vertex", "a.src:3: bad vertex"),
        ("throw bad vertex", "bad vertex"),
        ("read nothing.txt", "nothing.txt"),
        ("save stray.txt", "stray.txt"),
        ("save a.src", "a.src"),
    ],
)
def test_a_failed_action_publishes_nothing_and_runs_again(anywhere, project, line, cause):
    project.write({"a.src": "say good", "b.src": "say one"})
    project.build()
    project.write({"a.src": f"say partial\nsave a.out\n{line}", "b.src": "say two"})
    for others in ("ran", "up_to_date"):
        result = project.fail()
        assert result.counts == {"failed": 1, others: 1}
        mentions(result.failures["a.out"], cause)
        assert project.outputs() == {"a.out": "good\n", "b.out": "two\n"}


def test_a_missing_output_fails_the_action(anywhere, project):
    project.write({"a.src": "discard"})
    mentions(project.fail().failures["a.out"], "a.out")
    assert project.outputs() == {}


@pytest.mark.parametrize("anywhere", ["isolated", "remote"], indirect=True)
@pytest.mark.parametrize("line, cause", [("crash", "signal 6"), ("exit 3", "status 3"), ("exit 0", "exited")])
def test_a_dying_processor_fails_only_its_action(anywhere, project, line, cause):
    project.write({f"{i}.src": "say fine" for i in range(8)})
    project.write({"4.src": f"say partial\nsave 4.out\nstderr last words\n{line}"})
    result = project.fail()
    assert result.counts == {"ran": 7, "failed": 1}
    mentions(result.failures["4.out"], cause)
    mentions(result.log, "last words")
    assert "4.out" not in project.outputs()
    project.write({"4.src": "say fine"})
    assert project.build().counts == {"ran": 1, "up_to_date": 7}


def test_warnings_and_standard_error_are_not_failure(anywhere, project):
    project.write({"a.src": "stderr grumble\nwarn too shiny"})
    result = project.build()
    assert result.counts == {"ran": 1}
    mentions(result.log, "grumble", "a.src:2", "too shiny")


def test_a_processor_sees_the_same_environment_everywhere(anywhere, project):
    project.write({"a.src": "variable STUDIO\nvariable TZ\nvariable LANG"})
    project.build(env={"STUDIO": "mine", "TZ": "Asia/Tokyo", "LANG": "ja_JP.UTF-8"})
    assert project.outputs() == {"a.out": "unset\nUTC\nC.UTF-8\n"}


def test_a_plugin_gets_its_own_library_when_another_of_that_name_is_loaded(project):
    for folder, version in (("one", 1), ("two", 2)):
        shutil.copytree(TEST_PLUGINS / f"v{version}", project / folder)
    renamed = (project / "two/banner.so").read_bytes().replace(b"banner\0", b"bunner\0")
    project.write({"two/banner.so": renamed})
    second = {"output": "second.out", "processor": "bunner", "needs": ["banner.out"]}
    project.configure(BANNER, second, plugins=["one/banner.so", "two/banner.so"])
    project.build()
    assert project.outputs() == {"banner.out": "banner 1, motto 1", "second.out": "banner 2, motto 2"}
