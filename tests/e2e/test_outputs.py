"""Several outputs, folder outputs and intermediates."""

import pytest

from harness.project import SCRIPTS, copy, mentions, script

PAIR = script(["{name}.mesh", "{name}.skin"], "{name}.pair")
FOLDER = script("atlas/{name}/", "{name}.atlas")


def saves(files: dict[str, str]) -> str:
    return "".join(f"say {text}\nsave {name}\n" for name, text in files.items())


def test_several_outputs_come_from_one_action(anywhere, project):
    project.configure(PAIR, targets=["*.skin"])
    project.write({"a.pair": saves({"a.mesh": "m", "a.skin": "s"})})
    assert project.build().counts == {"ran": 1}
    assert project.build("a.mesh", "a.skin").counts == {"up_to_date": 1}
    project.remove("out/default/a.mesh")
    project.build()
    assert project.outputs() == {"a.mesh": "m\n", "a.skin": "s\n"}


def test_a_reader_depends_only_on_the_output_it_read(project):
    project.configure(PAIR, SCRIPTS)
    project.write({"a.pair": saves({"a.mesh": "m", "a.skin": "s"}), "user.src": "read a.skin"})
    project.build()
    project.write({"a.pair": saves({"a.mesh": "new", "a.skin": "s"})})
    assert project.build().counts == {"ran": 1, "up_to_date": 1}


def test_one_missing_output_publishes_none(anywhere, project):
    project.configure(PAIR)
    project.write({"a.pair": saves({"a.mesh": "m"})})
    mentions(project.fail("a.mesh").messages, "a.skin")
    assert project.outputs() == {}


def test_a_folder_output_is_replaced_whole(anywhere, project):
    project.configure(FOLDER, targets=["atlas/**"])
    for files in (["0", "1", "deep/2"], ["0", "deep"], ["0/inner"]):
        project.write({"ui.atlas": saves({f"atlas/ui/{name}": name for name in files})})
        assert project.build().counts == {"ran": 1}
        assert project.outputs() == {f"atlas/ui/{name}": name + "\n" for name in files}


def test_a_folder_output_is_restored_and_swept(project):
    project.configure(FOLDER, script("keep"), targets=["atlas/**", "keep"])
    project.write({f"{name}.atlas": saves({f"atlas/{name}/0": "x", f"atlas/{name}/1": "y"}) for name in "ab"})
    project.build()
    project.remove("out/default/atlas/a/1")
    project.remove("b.atlas")
    project.build()
    assert project.outputs() == {"atlas/a/0": "x\n", "atlas/a/1": "y\n", "keep": ""}


def test_looking_below_a_folder_output_builds_it(anywhere, project):
    project.configure(FOLDER, SCRIPTS, targets=["user.out"])
    project.write({"ui.atlas": saves({"atlas/ui/0": "x"}), "user.src": "probe atlas/ui/1\nread atlas/ui/0"})
    project.build()
    assert project.outputs()["user.out"] == "absent\nx\n"
    project.write({"ui.atlas": saves({"atlas/ui/0": "x", "atlas/ui/1": "y"})})
    project.build()
    assert project.outputs()["user.out"] == "present\nx\n"


def test_files_of_a_folder_output_are_inputs_like_any_other(project):
    project.configure(FOLDER, copy("cooked/{path}.tex", "atlas/{path}.page"), targets=["cooked/**/*.tex"])
    for pages in ("01", "12"):
        project.write({"ui.atlas": saves({f"atlas/ui/{page}.page": page for page in pages})})
        project.build()
        cooked = {name: text for name, text in project.outputs().items() if name.startswith("cooked/")}
        assert cooked == {f"cooked/ui/{page}.tex": page + "\n" for page in pages}


def test_a_source_below_a_folder_output_is_an_error(project):
    project.configure(FOLDER)
    project.write({"ui.atlas": saves({"atlas/ui/0": "x"}), "atlas/ui/mine": "a source"})
    mentions(project.fail("atlas/ui/0").messages, "atlas/ui", "source")


@pytest.mark.parametrize(
    "rules, targets, contested",
    [
        ([script([name, "shared"], run=saves({name: name, "shared": name})) for name in "ab"], ["a", "b"], "shared"),
        ([script("dir/x"), script("dir/", run=saves({"dir/x": "1", "dir/y": "2"}))], ["dir/x", "dir/y"], "dir/x"),
        ([script("thing"), script("thing/part")], ["thing", "thing/part"], "thing"),
    ],
    ids=["second outputs", "file in a folder output", "file and folder"],
)
def test_two_actions_claiming_one_name_fail(project, rules, targets, contested):
    project.configure(*rules, targets=targets)
    for _ in range(2):
        mentions(project.fail().messages, contested)


def test_an_intermediate_stays_out_of_out(anywhere, project):
    project.configure(copy("{path}.out", "{path}.mid"), copy("{path}.mid", "{path}.raw", intermediate=True))
    for text in ("one", "two"):
        project.write({"a.raw": text})
        assert project.build().counts == {"ran": 2}
        assert project.outputs() == {"a.out": text}
    assert project.build().counts == {"up_to_date": 2}
    assert project.kiln("get", "a.mid").stdout == b"two"


def test_an_output_can_become_an_intermediate_and_back(project):
    project.write({"a.raw": "x"})
    for is_intermediate in (False, True, False):
        project.configure(
            copy("{path}.out", "{path}.mid"), copy("{path}.mid", "{path}.raw", intermediate=is_intermediate)
        )
        project.build()
        assert project.outputs() == {"a.out": "x"} | ({} if is_intermediate else {"a.mid": "x"})


def test_an_actions_own_output_can_turn_from_file_to_folder_and_back(project):
    for second, file in (("b", "b"), ("b/", "b/x"), ("b", "b")):
        project.configure(script(["a", second], run=saves({"a": "a", file: "b"})), targets=["a"])
        project.build()
        assert project.outputs() == {"a": "a\n", file: "b\n"}
