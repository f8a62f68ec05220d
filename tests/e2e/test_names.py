"""Globs, letter case, odd characters, links, and what is not a name."""

import os

import pytest

from harness.project import SCRIPTS, copy, mentions, script

TREE = ["a", "ab", "x/a", "x/y/a", "x/y/b", "[ab]", "a?"]


@pytest.mark.parametrize(
    "glob, matches",
    [
        ("*.out", ["a", "ab", "[ab]", "a?"]),
        ("*/a.out", ["x/a"]),
        ("**/a.out", ["a", "x/a", "x/y/a"]),
        ("x/**/a.out", ["x/a", "x/y/a"]),
        ("x/**", ["x/a", "x/y/a", "x/y/b"]),
        ("[ab]*", ["[ab]"]),
        ("a?*", ["a?"]),
    ],
)
def test_only_stars_are_special_in_a_glob(project, glob, matches):
    project.write({f"{name}.src": "" for name in TREE})
    project.build(glob)
    assert project.outputs().keys() == {f"{name}.out" for name in matches}


def test_a_glob_matches_sources_and_derived_names_with_or_without_input(project):
    project.configure(script("index", run="glob art/*"), script("art/made"), SCRIPTS)
    project.write({"art/a.src": ""})
    project.build("index")
    assert project.outputs() == {"index": "art/a.out\nart/a.src\nart/made\n"}


@pytest.mark.parametrize("target", ["nothing.out", "nothing/*.out", "*.src", "a.src"])
def test_a_target_that_derives_nothing_fails_after_the_rest_is_built(project, target):
    project.write({"a.src": ""})
    mentions(project.fail(target, "a.out").messages, target)
    assert project.outputs() == {"a.out": ""}


def test_ignored_files_are_not_part_of_the_project(project):
    project.write({"a.src": "probe art/b.bak\nlist art", "art/b.bak": "", "art/c": "", "wip/d.src": ""})
    project.build()
    project.configure(SCRIPTS, ignore=["**/*.bak", "wip/**"])
    project.build()
    assert project.outputs() == {"a.out": "absent\nc\n"}


def test_kilns_folders_git_and_litter_are_not_names(project):
    litter = [".git/config", "art/Thumbs.db", "art/.DS_Store", "out/mine", ".kiln/mine"]
    project.configure(script("index", run="glob **"))
    project.write({name: "" for name in [*litter, ".hidden", "art/out/real"]})
    project.build("index")
    assert project.outputs()["index"].split() == [".hidden", "art/out/real", "index", "kiln.toml"]


def test_out_and_state_folders_given_inside_the_project_are_not_names(project):
    project.configure(copy("{path}.txt", "{path}.txt"), targets=["**/*.txt"])
    project.write({"a.txt": ""})
    places = ["--out", project / "cooked", "--state", project / "state"]
    project.build(*places)
    assert project.build(*places).counts == {"up_to_date": 1}


@pytest.mark.parametrize(
    "name", ["two words", "é/ñandú 日本", "{path}", "}{", "$HOME $(x)", "it's \"q\"", "-dash", "100%s", "a:b;c"]
)
def test_odd_characters_just_work(anywhere, project, name):
    project.configure(SCRIPTS, targets=["user.out"])
    project.write({f"{name}.src": "say x", "user.src": f"read {name}.out\nemit {name}.out"})
    assert project.build().counts == {"ran": 2}
    assert project.build("--", f"{name}.out").counts == {"up_to_date": 1}
    assert project.outputs() == {f"{name}.out": "x\n", "user.out": "x\n"}


def test_a_name_that_is_not_utf8_builds_and_is_reported(anywhere, project):
    name = os.fsdecode(b"caf\xe9")
    project.write({f"{name}.src": "say x", f"{name}2.src": "fail broken"})
    mentions(project.fail().messages, "caf", "broken")
    assert project.outputs() == {f"{name}.out": "x\n"}


def test_an_inputs_extension_may_have_any_case(project):
    project.write({"Rock.SRC": "say x"})
    project.build("Rock.out")
    assert project.build().counts == {"up_to_date": 1}
    assert project.outputs() == {"Rock.out": "x\n"}


def test_names_that_differ_only_in_case_are_distinct(project):
    project.write({"a.src": "say lower", "A.src": "say upper"})
    project.build()
    assert project.outputs() == {"a.out": "lower\n", "A.out": "upper\n"}


@pytest.mark.parametrize(
    "line, spelling",
    [("read Art/rock.txt", "Art/Rock.txt"), ("read art/Rock.txt", "Art/Rock.txt"), ("emit Art/moss.out", "Art/Moss")],
)
def test_a_reference_in_the_wrong_case_gives_the_real_spelling(anywhere, project, line, spelling):
    project.write({"a.src": line, "Art/Rock.txt": "", "Art/Moss.src": ""})
    mentions(project.fail("a.out").messages, spelling)


def test_a_target_in_the_wrong_case_gives_the_real_spelling(project):
    project.write({"Rock.src": ""})
    mentions(project.fail("rock.out").messages, "Rock.")


def test_links_within_the_project_are_plain_files_and_folders(anywhere, project):
    project.write({"real/a.src": "say one", "real/b.src": "say two"})
    (project / "alias").symlink_to("real")
    (project / "c.src").symlink_to("real/a.src")
    project.build("alias/*.out", "c.out")
    assert project.outputs() == {"alias/a.out": "one\n", "alias/b.out": "two\n", "c.out": "one\n"}
    project.remove("c.src")
    (project / "c.src").symlink_to("real/b.src")
    project.write({"real/a.src": "say new"})
    project.build("alias/*.out", "c.out")
    assert project.outputs() == {"alias/a.out": "new\n", "alias/b.out": "two\n", "c.out": "two\n"}


@pytest.mark.parametrize("link, destination, name", [("link", "shared/x", "link"), ("link", "shared", "link/x")])
def test_a_link_out_of_the_project_works_only_into_source_roots(anywhere, project, tmp_path, link, destination, name):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/x").write_text("outside")
    (project / link).symlink_to(tmp_path / destination)
    project.write({"a.src": f"read {name}", "b.src": ""})
    project.build("b.out")
    mentions(project.fail("a.out").messages, link, "source_roots")
    project.configure(SCRIPTS, source_roots=[str(tmp_path / "shared")])
    project.build("a.out")
    assert project.outputs()["a.out"] == "outside"
    project.configure(SCRIPTS)
    mentions(project.fail("a.out").messages, link, "source_roots")


def test_a_link_loop_ends_and_stops_nothing_else(project):
    project.write({"art/a.src": "say x"})
    (project / "art/again").symlink_to("..")
    (project / "self").symlink_to("self")
    project.build(status=None)
    assert project.outputs()["art/a.out"] == "x\n"


def test_a_pipe_among_the_sources_does_not_hang_the_build(project):
    project.write({"a.src": "read pipe"})
    os.mkfifo(project / "pipe")
    mentions(project.fail().messages, "pipe")
