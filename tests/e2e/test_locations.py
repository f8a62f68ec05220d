"""Outputs and state in other places than out/ and .kiln/."""

import json

from harness.project import SCRIPTS, Project, copy, files_in, mentions, script


def test_projects_that_share_a_state_folder_leave_each_other_alone(project, launcher, tmp_path):
    other = Project(tmp_path / "other", launcher)
    other.configure(SCRIPTS)
    project.options = other.options = ["--state", tmp_path / "state"]
    project.write({"a.src": "say a"})
    other.write({"b.src": "say b", "out/default/a.out": "mine"})
    project.build()
    other.build()
    assert other.outputs() == {"a.out": "mine", "b.out": "b\n"}
    assert other.kiln("clean", *other.options).status == 0
    assert other.outputs() == {"a.out": "mine"}
    assert project.build().counts == {"up_to_date": 1}


def test_clean_keeps_the_record_of_outputs_that_it_leaves(project, tmp_path):
    elsewhere = ["--out", tmp_path / "elsewhere"]
    project.write({"a.src": "say a"})
    project.build(*elsewhere)
    mentions(project.kiln("clean").stderr, "--out", "elsewhere")
    assert files_in(tmp_path / "elsewhere") == {"default/a.out": b"a\n"}
    project.kiln("clean", *elsewhere)
    assert not (tmp_path / "elsewhere").exists() and not (project / ".kiln").exists()


def test_outputs_inside_a_linked_folder_are_not_sources(project, tmp_path):
    (tmp_path / "art").mkdir()
    (project / "art").symlink_to(tmp_path / "art")
    project.write({"art/a.txt": "a"})
    project.configure(copy("{path}.txt", "{path}.txt"), targets=["**/*.txt"], source_roots=[str(tmp_path / "art")])
    for counts in ({"ran": 1}, {"up_to_date": 1}):
        assert project.build("--out", tmp_path / "art/cooked").counts == counts


def test_ignoring_subfolders_keeps_the_files_beside_them(project):
    project.configure(SCRIPTS, ignore=["art/*/**"])
    project.write({"art/a.src": "", "art/old/b.src": ""})
    project.build()
    assert list(project.outputs()) == ["art/a.out"]


def test_a_folder_link_with_a_dot_that_dangles_loses_no_output(project, tmp_path):
    (tmp_path / "art").mkdir()
    (tmp_path / "art/a.src").write_text("say a")
    (project / "art.v2").symlink_to(tmp_path / "art")
    project.configure(SCRIPTS, source_roots=[str(tmp_path)])
    project.write({"b.src": "say b"})
    project.build()
    (tmp_path / "art").rename(tmp_path / "unmounted")
    for _ in range(2):
        assert "art.v2: a link to" in project.fail().messages
    assert "art.v2/a.out" in project.outputs()


def test_nothing_is_removed_through_a_link_put_among_the_outputs(project, tmp_path):
    project.write({"d/a.src": "say a", "b.src": "say b"})
    project.build()
    project.remove("out/default/d")
    project.remove("d")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/a.out").write_text("mine")
    (project.out / "default/d").symlink_to(tmp_path / "mine")
    project.build()
    assert (tmp_path / "mine/a.out").read_text() == "mine"


def test_clean_keeps_the_folder_that_out_links_to(project, tmp_path):
    (tmp_path / "disk").mkdir()
    project.out.symlink_to(tmp_path / "disk")
    project.write({"a.src": "say a"})
    project.build()
    project.kiln("clean")
    assert list((tmp_path / "disk").iterdir()) == []


def test_another_output_folder_in_the_project_is_not_a_source(project):
    project.write({"a.src": "list ."})
    project.build("--out", project / "cooked")
    project.build()
    assert "cooked" not in project.outputs()["a.out"]


def test_stale_outputs_go_although_the_ledger_is_lost(project):
    project.write({"a.src": "say a", "b.src": "say b"})
    project.build()
    (project / ".kiln/for-out/outputs").write_text("damaged")
    project.remove("b.src")
    project.build()
    assert list(project.outputs()) == ["a.out"]


def test_several_outputs_appear_all_or_none(project):
    project.configure(script(["a.out", "b.out"], run="say a\nsave a.out\nsave b.out"))
    project.write({"out/default/b.out/mine": ""})
    project.fail()
    assert list(project.outputs()) == ["b.out/mine"]


def test_a_build_that_cannot_start_leaves_no_old_report(project, tmp_path):
    project.write({"a.src": "say a"})
    project.kiln("build", "--report", tmp_path / "report.json")
    project.write({"kiln.toml": "["})
    assert project.kiln("build", "--report", tmp_path / "report.json").status == 2
    assert json.loads((tmp_path / "report.json").read_text())["ok"] is False
