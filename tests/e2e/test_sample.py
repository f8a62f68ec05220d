"""The game in docs/sample, and the demo that cooks it."""

import contextlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys

import pytest
from PIL import Image

from harness.cooked import decode
from harness.packs import Pack
from harness.programs import BUILD, PROCESSORS, REPOSITORY
from harness.project import Result, files_in, mentions
from harness.sample import copy_sample

SMOKE_TESTS = {"smoke/en.txt", "smoke/fr.txt"}
LEVEL_TWO = {"levels/two.en.pak", "levels/two.fr.pak"}


@pytest.fixture
def sample(project):
    copy_sample(project.root)
    return project


def cooked(result: Result) -> set[str]:
    names = set(re.findall(r"^\[\d+/\d+\] (\S+)", result.log, re.MULTILINE))
    assert len(names) == result.counts["ran"]
    return names


def edit(sample, name: str, old: str, new: str) -> None:
    text = (sample / name).read_text()
    assert old in text
    sample.write({name: text.replace(old, new)})


def run_game(sample, mode: str, keys: str = "") -> subprocess.CompletedProcess:
    command = [sys.executable, "game/roll.py", mode]
    return subprocess.run(command, cwd=sample.root, input=keys, capture_output=True, text=True, timeout=60)


def test_a_worker_gives_the_same_bytes_on_every_platform(sample, worker):
    assert sample.build("-p", "all").warnings == []
    local = files_in(sample.out)
    assert {name.split("/")[0] for name in local} == {"pc", "console", "mobile"}
    assert sample.build("-p", "all").counts.keys() == {"up_to_date"}
    sample.start_afresh()
    remote = sample.build("-p", "all", *worker.only)
    assert remote.remote == remote.counts["ran"]
    assert files_in(sample.out) == local


def test_it_uses_every_processor_and_every_source(sample, tmp_path):
    sample.build()
    assert sample.kiln("db", tmp_path / "assets.db").status == 0
    with contextlib.closing(sqlite3.connect(tmp_path / "assets.db")) as database:
        makers = {maker for (maker,) in database.execute("SELECT maker FROM actions")}
        used = {name for (name,) in database.execute("SELECT name FROM refs")}
    assert makers >= {plugin.stem for plugin in PROCESSORS.glob("*.so")} > {"pack"}
    sources = {name for name in files_in(sample.root) if not name.startswith(("out/", ".kiln/"))}
    assert sources - used == {"kiln.toml", "README.md", "textures/missing.png"}


@pytest.mark.parametrize(("texture", "packs"), [("ice", LEVEL_TWO), ("brick", {"common.pak"})])
def test_editing_a_texture_cooks_it_and_what_holds_it(sample, texture, packs):
    sample.build()
    Image.new("RGB", (8, 8), "red").save(sample / f"textures/{texture}.png")
    assert cooked(sample.build()) == {f"textures/{texture}.dds", *packs, *SMOKE_TESTS}
    for pack in packs:
        assert Pack(sample.out / "pc" / pack)[f"textures/{texture}.dds"][12:20] == bytes([8, 0, 0, 0] * 2)


def test_a_particle_follows_positions_but_not_uvs(sample):
    sample.build()
    mesh = {"models/pad.mesh", "models/pad.positions", "common.pak", *SMOKE_TESTS}
    edit(sample, "models/pad.obj", "vt 1 1", "vt 0.5 0.75")
    assert cooked(sample.build()) == mesh
    edit(sample, "models/pad.obj", "v 1 0.01 1", "v 1 0.5 1")
    assert cooked(sample.build()) == mesh | {"effects/sparks.particle"}


def test_editing_an_include_compiles_the_variants_in_use(sample):
    sample.build()
    edit(sample, "shaders/fog.glsl", "0.05", "0.1")
    shaders = {f"shaders/lit.frag{variant}.spv" for variant in ("", "+NORMAL_MAP", "+FOG+NORMAL_MAP")}
    assert cooked(sample.build()) == shaders | LEVEL_TWO | SMOKE_TESTS


@pytest.mark.parametrize(("language", "other"), [("fr", "en"), ("en", "fr")])
def test_a_languages_packs_hold_nothing_of_the_other(sample, language, other):
    sample.build()
    packs = [Pack(sample.out / "pc" / name) for name in ("common.pak", f"levels/one.{language}.pak", f"levels/two.{language}.pak")]
    entries = {name: pack[name] for pack in packs for name in pack.entries}
    assert len(entries) == sum(len(pack.entries) for pack in packs), "an asset is in two packs"
    assert f"voices/{language}/start.opus" in entries
    assert [name for name in entries if other in re.split("[./]", name)] == []
    shipped, transcript = b"".join(entries.values()), (sample.out / f"pc/smoke/{language}.txt").read_text()
    for level in ("one", "two"):
        for line in json.loads((sample / f"text/{level}.json").read_text()).values():
            assert line["text"][language].encode() in shipped and line["text"][language] in transcript
            assert line["text"][other].encode() not in shipped


def test_the_rules_give_what_their_comments_say(sample):
    sample.build("-p", "pc", "-p", "mobile")
    common = Pack(sample.out / "pc/common.pak")
    assert common["textures/brick_normal.dds"][84:88] == b"ATI2"
    marble = decode(common["imported/models/ball/marble.mat"])
    assert (marble["pixel_shader"], marble["textures"][0]["texture"]) == ("shaders/lit.frag.spv", "imported/models/ball/stripes.dds")
    assert decode(common["clips/wave.anim"])["skeleton"] == decode(common["models/flag.mesh"])["skeleton"]
    assert "sounds/flap.opus" in common.entries
    assert not list(sample.out.glob("mobile/**/*.dds"))


def test_a_broken_texture_fails_the_build_but_leaves_playable_packs(sample):
    sample.write({"textures/ice.png": b""})
    assert sample.fail().failures.keys() == {"textures/ice.dds"}
    for name in LEVEL_TWO:
        pack = Pack(sample.out / "pc" / name)
        assert pack.entries["textures/ice.dds"]["stand_in"] == "textures/missing.dds"
        assert pack["textures/ice.dds"] == (sample.out / "pc/textures/missing.dds").read_bytes()
    game = run_game(sample, "autopilot")
    assert (game.returncode, game.stderr) == (0, "roll: textures/ice.dds is a placeholder\n")

    shutil.copy(REPOSITORY / "docs/sample/textures/ice.png", sample / "textures")
    sample.build()
    assert run_game(sample, "autopilot").stderr == ""


@pytest.mark.parametrize(
    ("name", "old", "new", "failing", "message"),
    [
        ("levels/two.level.json", "[5, 0, 5]", "[4, 0, 5]", SMOKE_TESTS, "levels/two.level cannot be finished"),
        ("game.settings.json", '"pushes": 8', '"pushes": 3', SMOKE_TESTS, "levels/two.level cannot be finished in 3"),
        ("kiln.toml", 'closure = ["game.settings", ', "closure = [", SMOKE_TESTS, "lacks game.settings"),
        ("kiln.toml", '["text/*"]', "[]", {"smoke/fr.txt"}, "the font lacks é"),
        ("game/roll.py", "pushes: ubyte", "shoves: ubyte", {"game.settings"}, "pushes"),
        ("text/one.json", "Well done", "Señor", {"fonts/pebble.font"}, "text/one.json:6"),
        ("kiln.toml", "budget = 4", "budget = 0.001", {"common.pak"}, "budget"),
    ],
)
def test_a_mistake_fails_the_build(sample, name, old, new, failing, message):
    edit(sample, name, old, new)
    result = sample.fail()
    assert result.failures.keys() == failing
    mentions(result.log, message)


def test_the_autopilot_refuses_incomplete_and_damaged_packs(sample):
    sample.build()
    path = sample.out / "pc/common.pak"
    whole, flap = path.read_bytes(), Pack(path).entries["sounds/flap.opus"]["offset"]
    level_two = sample.out / "pc/levels/two.en.pak"
    for file, content, message in [
        (path, whole[:flap] + b"?" + whole[flap + 1 :], "sounds/flap.opus is damaged"),
        (path, whole[:-1], "common.pak is cut short"),
        # The entry and the references to it in common.pak are renamed, but not level two's.
        (path, whole.replace(b"shaders/lit.vert.spv", b"shaders/lit.vert.old"), "lacks shaders/lit.vert.spv, which materials/ice.mat"),
        (level_two, b"", "levels/two.en.pak is not a pack"),
    ]:
        path.write_bytes(whole)
        file.write_bytes(content)
        game = run_game(sample, "autopilot")
        assert game.returncode == 1
        mentions(game.stderr, message)


def test_a_person_can_play_it(sample):
    sample.build()
    # The first push in level two falls off the board.
    won = run_game(sample, "play", "s\nD?\nw\nw\ndsas\n")
    assert (won.returncode, won.stderr) == (0, "")
    mentions(won.stdout, "# o . . . # . F #", "Well done!", "That was the last one.")
    gave_up = run_game(sample, "play", "d\n")
    assert "Well done!" not in gave_up.stdout and "Traceback" not in gave_up.stderr


@pytest.mark.parametrize("is_broken", [False, True])
def test_the_demo_leaves_no_worker_or_keys(launcher, tmp_path, is_broken):
    checkout, temporary = tmp_path / "checkout", tmp_path / "temporary"
    copy_sample(checkout / "docs/sample")
    shutil.copytree(REPOSITORY / "deploy", checkout / "deploy")
    temporary.mkdir()
    if is_broken:
        (checkout / "docs/sample/textures/ice.png").write_text("not an image")
    # A worker left running would hold standard error open, and this would not return.
    demo = launcher.run(checkout / "deploy/demo.sh", env={"KILN_BUILD_DIR": str(BUILD), "TMPDIR": str(temporary)})
    assert demo.status == int(is_broken), demo.stderr
    mentions(demo.stderr, "on workers", "ice.png" if is_broken else "nothing to do")
    assert list(temporary.iterdir()) == []
