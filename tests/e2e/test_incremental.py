"""What runs again after a change to sources or outputs, and what does not."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.programs import in_mount_namespace
from harness.project import SCRIPTS, Project, copy, files_in, script, stamps_in

OUTPUTS = {"a.out": "one\n", "art/b.out": "two\n"}


@pytest.fixture
def built(project):
    project.write({"a.src": "say one", "art/b.src": "say two"})
    assert project.build().counts == {"ran": 2}
    return project


def test_a_second_build_runs_nothing(anywhere, built):
    assert built.build().counts == {"up_to_date": 2}
    assert built.outputs() == OUTPUTS


def test_a_touch_runs_nothing(built):
    for name in ("a.src", "kiln.toml", "out/default/a.out"):
        os.utime(built / name, (2e9, 2e9))
    assert built.build().counts == {"up_to_date": 2}


def test_an_editor_that_saves_by_renaming_runs_nothing(built):
    built.write({"a.tmp": "say one"})
    (built / "a.tmp").rename(built / "a.src")
    assert built.build().counts == {"up_to_date": 2}


@pytest.mark.parametrize("seconds_older", [0, 86400])
def test_new_content_of_the_same_size_and_no_later_time_rebuilds(anywhere, built, seconds_older):
    before = (built / "a.src").stat()
    built.write({"a.src": "say uno"})
    os.utime(built / "a.src", ns=(before.st_atime_ns, before.st_mtime_ns - seconds_older * 10**9))
    assert built.build().counts == {"ran": 1, "up_to_date": 1}
    assert built.outputs()["a.out"] == "uno\n"


def overwrite_keeping_size_and_time(path: Path) -> None:
    before = path.stat()
    path.write_bytes(b"?" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_with_link(path: Path) -> None:
    path.unlink()
    path.symlink_to("../../../a.src")


DAMAGE = {
    "overwritten": overwrite_keeping_size_and_time,
    "truncated": lambda path: path.write_bytes(b""),
    "made executable": lambda path: path.chmod(0o755),
    "replaced by a link": replace_with_link,
    "deleted": Path.unlink,
    "folder deleted": lambda path: shutil.rmtree(path.parent),
    "out deleted": lambda path: shutil.rmtree(path.parents[2]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_output_is_restored(built, damage):
    output = built.out / "default/art/b.out"
    mode = output.lstat().st_mode
    DAMAGE[damage](output)
    built.build()
    assert built.outputs() == OUTPUTS
    assert output.lstat().st_mode == mode
    assert (built / "a.src").read_text() == "say one"
    assert built.build().counts == {"up_to_date": 2}


def test_a_reader_never_gets_a_damaged_output(anywhere, built):
    overwrite_keeping_size_and_time(built.out / "default/a.out")
    built.write({"c.src": "read a.out"})
    built.build("c.out")
    assert built.outputs()["c.out"] == "one\n"


def test_a_renamed_source_leaves_no_old_output(built):
    (built / "art/b.src").rename(built / "c.src")
    built.build()
    assert built.outputs() == {"a.out": "one\n", "c.out": "two\n"}
    assert not (built.out / "default/art").exists()


def test_outputs_of_a_removed_rule_or_target_go(built):
    built.configure(SCRIPTS, targets=["a.out"])
    built.build()
    assert built.outputs() == {"a.out": "one\n"}
    built.configure(script("{path}.new", "{path}.src"), targets=["*.new"])
    built.build()
    assert built.outputs() == {"a.new": "one\n"}


def test_only_a_successful_build_without_targets_removes_outputs(built):
    built.remove("art")
    built.build("a.out")
    assert built.outputs() == OUTPUTS
    built.write({"a.src": "fail oops"})
    built.fail()
    assert built.outputs() == OUTPUTS
    built.write({"a.src": "say one"})
    built.build()
    assert built.outputs() == {"a.out": "one\n"}


def test_files_that_kiln_did_not_write_are_kept(built):
    built.write({"out/default/art/notes.txt": "mine", "out/default/mine.out": "mine"})
    built.remove("art")
    built.build()
    assert built.outputs() == {"a.out": "one\n", "art/notes.txt": "mine", "mine.out": "mine"}


def test_a_file_becomes_a_folder_and_back(project):
    project.configure(copy("cooked/{path}", "raw/{path}"), targets=["cooked/**"])
    for name in ("thing", "thing/part", "thing"):
        shutil.rmtree(project / "raw", ignore_errors=True)
        project.write({f"raw/{name}": name})
        project.build()
        assert project.outputs() == {f"cooked/{name}": name}


def test_the_executable_bit_is_part_of_a_file(anywhere, project):
    project.configure(copy("{path}.out", "{path}.sh"))
    project.write({"tool.sh": "text"})
    for mode in (0o644, 0o755):
        (project / "tool.sh").chmod(mode)
        assert project.build().counts == {"ran": 1}
        assert (project.out / "default/tool.out").stat().st_mode & 0o100 == mode & 0o100
    (project / "tool.sh").chmod(0o700)
    assert project.build().counts == {"up_to_date": 1}


def test_an_output_is_replaced_and_not_overwritten(built):
    with open(built.out / "default/a.out") as held_by_the_game:
        built.write({"a.src": "say new"})
        built.build()
        assert held_by_the_game.read() == "one\n"
    assert built.outputs()["a.out"] == "new\n"


def test_a_no_op_writes_nothing(built):
    built.build()  # May record stamps that were too fresh to trust during the first build.
    before = stamps_in(built.root)
    assert built.build().counts == {"up_to_date": 2}
    assert stamps_in(built.root) == before


def test_a_no_op_loads_no_plugin(project):
    project.write({"a.src": "say one"})
    trace_loader = {"LD_DEBUG": "files"}
    assert "script.so" in project.build(env=trace_loader).log
    no_op = project.build(env=trace_loader).log
    assert [word for word in ("script.so", "kiln-host", "assimp") if word in no_op] == []


def test_kiln_writes_only_in_out_and_its_state(built):
    written = {name.split("/")[0] for name in files_in(built.root)} - {"kiln.toml", "a.src", "art"}
    assert written == {"out", ".kiln"}
    assert os.listdir(built.out) == ["default"]


def test_a_moved_checkout_runs_nothing(built, launcher, tmp_path):
    moved = Project(built.root.rename(tmp_path / "elsewhere"), launcher)
    assert moved.build().counts == {"up_to_date": 2}


def test_two_output_folders_stay_current_with_one_state(built, tmp_path):
    built.write({"a.src": "say new"})
    built.build("--out", tmp_path / "other")
    built.build()
    assert built.outputs()["a.out"] == "new\n"
    assert files_in(tmp_path / "other") == files_in(built.out)


@pytest.fixture
def other_mount():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.mark.parametrize("state_is_beside_out", [True, False])
def test_a_read_only_tree_with_linked_art_builds_to_another_mount(
    anywhere, project, tmp_path, launcher, other_mount, state_is_beside_out
):
    art = tmp_path / "art"
    art.mkdir()
    (art / "b.src").write_text("say two")
    (project / "art").symlink_to(art)
    project.write({"a.src": "say one"})
    project.configure(SCRIPTS, source_roots=[str(art)])
    read_only = in_mount_namespace([["--bind", "-o", "ro", folder, folder] for folder in (project.root, art)])
    assert "Read-only" in launcher.run(*read_only, "touch", project / "x", env={"LC_ALL": "C"}).stderr
    assert other_mount.stat().st_dev != project.root.stat().st_dev

    state = (other_mount if state_is_beside_out else tmp_path) / "state"
    places = ["--out", other_mount / "out", "--state", state]
    assert project.build(*places, prefix=read_only).counts == {"ran": 2}
    assert files_in(other_mount / "out/default") == {"a.out": b"one\n", "art/b.out": b"two\n"}
    (art / "b.src").write_text("say new")
    assert project.build(*places, prefix=read_only).counts == {"ran": 1, "up_to_date": 1}
    assert (other_mount / "out/default/art/b.out").read_text() == "new\n"
