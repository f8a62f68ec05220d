"""Bad input gets a message with the file and the cause, and loses nothing."""

import io
import json

import pytest
from PIL import Image

from harness.programs import WORKER, in_mount_namespace
from harness.project import SCRIPTS, files_in, mentions

BOM = "\ufeff"
RULE = '[[rule]]\noutput = "{path}.x"\ninput = "{path}.y"\n'
SCRIPT_RULE = RULE + 'processor = "script"\n'
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl stone\nf 1 2 3\n"


# The last line of each text is the one at fault.
@pytest.mark.parametrize(
    "text, hints",
    [
        ("[[rule]", []),
        ('[[rule]]\noutput = "unclosed', []),
        ("[platfrom.pc]", ["platfrom", "'platform'"]),
        (RULE + 'procesor = "copy"', ["procesor", "'processor'"]),
        (RULE + 'processor = "textrue"', ["textrue", "'texture'"]),
        (SCRIPT_RULE + 'settings = { titel = "x" }', ["titel", "'title'"]),
        (SCRIPT_RULE + 'settings = { repeat = "twice" }', ["repeat"]),
        (SCRIPT_RULE + "settings = { repeat = 10 }", ["repeat", "9"]),
        (RULE + 'processor = "texture"\nsettings = { format = "bc9" }', ["bc9", "bc3"]),
        (SCRIPT_RULE + 'needs = ["{paht}.z"]', ["paht", "'path'"]),
        (SCRIPT_RULE + 'needs = ["{path.z"]', ["{"]),
        (SCRIPT_RULE + 'needs = ["../x"]', ["../x", "leaves the project"]),
        (SCRIPT_RULE + 'platforms = ["defualt"]', ["defualt", "'default'"]),
        (SCRIPT_RULE + 'pool = "editor"', ["editor"]),
        (SCRIPT_RULE + "cpus = 0", ["cpus"]),
        (SCRIPT_RULE + 'isolate = "yes"', ["isolate"]),
        (SCRIPT_RULE + 'cache = "nevr"', ["never"]),
        ('[[rule]]\nprocessor = "copy"\noutput = "/x"', ["/x", "leaves the project"]),
        ('[[rule]]\nprocessor = "copy"\noutput = "out/x"', ["out/x"]),
        ("[[rule]]", ["output"]),
    ],
)
def test_a_bad_project_file_gives_file_line_and_cause(project, text, hints):
    project.write({"a.src": "say x"})
    project.build()
    good = (project / "kiln.toml").read_text()
    project.write({"kiln.toml": good + text})
    mentions(project.refuse(), f"kiln.toml:{len((good + text).splitlines())}:", *hints)
    project.write({"kiln.toml": good})
    assert project.build().counts == {"up_to_date": 1}


def test_an_error_in_an_included_file_names_that_file(project):
    project.configure(include=["rules/*.toml"])
    project.write({"rules/art.toml": SCRIPT_RULE + "nedes = []"})
    mentions(project.refuse(), "rules/art.toml:5", "'needs'")


def test_a_project_file_may_have_a_bom_and_crlf(project):
    project.write({"kiln.toml": BOM + (project / "kiln.toml").read_text().replace("\n", "\r\n"), "a.src": ""})
    assert project.build().counts == {"ran": 1}


@pytest.mark.parametrize("verb", ["read", "refer", "probe", "depend", "list", "glob", "emit", "save"])
@pytest.mark.parametrize("anywhere", ["local", "remote"], indirect=True)
def test_a_name_that_leaves_the_project_is_refused(anywhere, project, tmp_path, verb):
    (tmp_path / "outside").write_text("untouched")
    project.write({"a.src": f"{verb} art/../../outside"})
    mentions(project.fail().failures["a.out"], "../outside", "leaves the project")
    assert project.outputs() == {}
    assert (tmp_path / "outside").read_text() == "untouched"


def test_an_absolute_path_is_not_a_name(anywhere, project, tmp_path):
    (tmp_path / "outside").write_text("text")
    project.write({"a.src": f"read {tmp_path}/outside"})
    mentions(project.fail().failures["a.out"], "outside", "leaves the project")


def test_an_unwritable_output_is_named_and_stops_nothing_else(project):
    project.write({"art/a.src": "", "b.src": "", "out/default/art": "in the way"})
    mentions(project.fail().failures["art/a.out"], "out/default/art")
    assert project.outputs() == {"art": "in the way", "b.out": ""}


def small_disk_at(folder) -> list[str]:
    folder.mkdir()
    return in_mount_namespace([["-t", "tmpfs", "-o", "size=64k", "small", folder]])


def test_a_full_output_disk_is_named_and_poisons_nothing(anywhere, project):
    data = "x" * (4 << 20)
    project.write({"a.src": "read data", "data": data})
    mentions(project.fail(prefix=small_disk_at(project.out)).failures["a.out"], "No space left")
    project.build()
    assert project.outputs() == {"a.out": data}


def test_a_worker_with_a_full_disk_is_named_and_passed_over(project, farm, worker, tmp_path):
    full = farm.start(folder=tmp_path / "full", program=[*small_disk_at(tmp_path / "full"), WORKER])
    project.write({f"{i}.src": "say x" for i in range(8)})
    mentions(project.fail(*full.only).messages, full.address, "disk is full")
    assert project.build(*full.only, "--worker", worker.address).counts == {"ran": 8}


def png() -> bytes:
    stream = io.BytesIO()
    Image.linear_gradient("L").save(stream, "PNG")
    return stream.getvalue()


def material(texture: str) -> str:
    return json.dumps({"textures": {"albedo": texture}}, indent=1)


@pytest.fixture
def game(project):
    project.configure(
        {"output": "{path}.mesh", "input": "{path}.obj", "processor": "mesh"},
        {"output": "{path}.mat", "input": "{path}.json", "processor": "material"},
        {"output": "{path}.dds", "input": "{path}.png", "processor": "texture"},
        SCRIPTS,
        targets=["**/*.mesh", "*.out"],
    )
    project.write({"art/wall.obj": TRIANGLE, "art/stone.json": material("maps/rock.png"), "other.src": ""})
    project.write({"art/maps/rock.png": png()})
    assert project.build().counts == {"ran": 4}
    return project


@pytest.mark.parametrize(
    "name, content, hints",
    [
        ("art/maps/rock.png", png()[:100], ["art/maps/rock.png", "truncated"]),
        ("art/maps/rock.png", b"", ["art/maps/rock.png", "empty"]),
        ("art/stone.json", '{\n"textures": }', ["art/stone.json:2"]),
        ("art/stone.json", material("../../rock.png"), ["art/stone.json:3", "leaves the project"]),
        ("art/stone.json", material("C:\\Users\\me\\rock.png"), ["art/stone.json:3", "leaves the project"]),
        ("art/stone.json", material("maps/gone.png"), ["art/stone.", "art/maps/gone."]),
        ("art/stone.json", material("maps/Rock.png"), ["art/stone.", "art/maps/rock."]),
        ("art/wall.obj", TRIANGLE + "f 1 2 9\n", ["art/wall.obj"]),
    ],
    ids=["truncated", "empty", "syntax", "outside", "drive", "missing", "case", "index"],
)
def test_a_bad_asset_is_named_and_loses_nothing(game, name, content, hints):
    good, before = (game / name).read_bytes(), files_in(game.out)
    game.write({name: content, "other.src": "say edited"})
    mentions(game.fail().messages, *hints)
    assert files_in(game.out).keys() == before.keys()
    assert (game.out / "default/other.out").read_text() == "edited\n"
    game.write({name: good, "other.src": ""})
    game.build()
    assert files_in(game.out) == before


def test_assets_saved_on_windows_cook_to_the_same_bytes(game):
    before = files_in(game.out)
    texts = {"art/wall.obj": TRIANGLE, "art/stone.json": material("maps\\rock.png")}
    game.write({name: BOM + text.replace("\n", "\r\n") for name, text in texts.items()})
    (game / "art/maps/rock.png").rename(game / "art/maps/rock.PNG")
    assert game.build().counts == {"ran": 3, "up_to_date": 1}
    assert files_in(game.out) == before
