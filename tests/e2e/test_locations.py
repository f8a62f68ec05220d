"""Outputs and state in other places than out/ and .kiln/."""

from harness.project import SCRIPTS, Project, copy, files_in, mentions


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
