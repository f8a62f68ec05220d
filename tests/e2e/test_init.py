"""`kiln init`: from a folder of art to packs for three platforms."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from harness.cooked import decode
from harness.packs import Pack
from harness.programs import KILN, NEVERBALL, REPOSITORY
from harness.project import mentions

MODELS = Path("/usr/share/assimp/models")
FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
SOUND = NEVERBALL / "data/snd/coin.ogg"
SHADER = "#version 450\nlayout(location = 0) out vec4 colour;\nvoid main() {\n#ifdef RED\ncolour = vec4(1);\n#endif\n}"


@pytest.fixture
def folder(project):
    project.remove("kiln.toml")
    return project


def image(path: Path, colour="red") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8), colour).save(path, "PNG")


def entries(project, name: str, platform="pc") -> set[str]:
    return set(Pack(project.out / platform / name).entries)


def test_a_folder_of_art_becomes_a_pack_for_each_platform(folder):
    for name in ("ui/Logo.PNG", "ui/wall_normal.png", "{odd} \"é\"/x.png", "top.png", ".cache/hidden.png"):
        image(folder / name)
    folder.write({"models/box.glb": (MODELS / "glTF2/BoxTextured-glTF-Binary/BoxTextured.glb").read_bytes()})
    folder.write({"models/rig.fbx": (MODELS / "FBX/huesitos.fbx").read_bytes(), "models/rig@wave.fbx": (MODELS / "FBX/huesitos.fbx").read_bytes()})
    folder.write({"coin.ogg": SOUND.read_bytes(), "fonts/sans.ttf": FONT.read_bytes(), "shaders/flat.frag": SHADER, "notes.txt": "", "a.txt": ""})
    folder.write({"red.mat.json": json.dumps({"shaders": {"pixel": {"source": "shaders/flat.frag", "variants": ["RED"]}}})})
    folder.write({"fire.particle.json": json.dumps({"emitters": [{"rate": 1, "model": "models/box.glb", "texture": "top.png"}]})})
    folder.write({"game.fbs": "table Game { lives: int; } root_type Game;", "game.settings.json": '{"lives": 3}'})
    mentions(folder.kiln("init").stderr, "kiln.toml for 14 assets")
    mentions((folder / "kiln.toml").read_text(), "# No rule cooks these: 2 .txt.")

    assert not folder.build("-p", "all").warnings
    packed = entries(folder, "game.pak")
    assert packed == entries(folder, "game.pak", "console") == entries(folder, "game.pak", "mobile")
    own = {name for name in packed if name.startswith(("imported/", "models/rig.model/"))}
    assert {Path(name).suffix for name in own} == {".mat", ".ktx2", ".skel", ".anim"}
    assert packed - own == {
        *("ui/Logo.ktx2", "ui/wall_normal.ktx2", '{odd} "é"/x.ktx2', "top.ktx2", "coin.opus", "fonts/sans.font"),
        *("models/box.mesh", "models/rig.mesh", "models/rig.skel", "models/rig@wave.anim", "fire.particle", "game.settings"),
        *("red.mat", "shaders/flat.frag.spv", "shaders/flat.frag+RED.spv"),
    }
    formats = [(folder.out / name).read_bytes()[12] for name in ("pc/top.ktx2", "pc/ui/wall_normal.ktx2", "mobile/top.ktx2")]
    assert formats == [146, 141, 166]


def test_levels_get_a_pack_for_each_language_of_their_dialogue(folder):
    for name in ("sky.png", "unused.png"):
        image(folder / name)
    line = {"text": {"en": "Hello", "fr": "Ça va"}, "voice": "/voices/{lang}.ogg"}
    folder.write({"text/one.json": json.dumps({"hello": line}), "texture.json": '{"platform": {"mobile": {"max_size": 4}}}'})
    level = {"dialogue": "../text/one.json", "references": {"sky": "/sky.png", "waves": "/waves_n.png"}}
    folder.write({"levels/one.level.json": "\ufeff// The first\r\n" + json.dumps(level, ensure_ascii=False), "sans.ttf": FONT.read_bytes()})
    folder.write({f"voices/{language}.ogg": SOUND.read_bytes() for language in ("en", "fr")})
    folder.kiln("init")
    image(folder / "waves_n.png")
    folder.build()
    assert entries(folder, "levels/one.fr.pak") == {"levels/one.level", "levels/one.fr.dialogue", "sky.ktx2", "waves_n.ktx2", "voices/fr.opus"}
    assert ord("Ç") in {glyph["code_point"] for glyph in decode(folder.out / "pc/sans.font")["glyphs"]}
    assert entries(folder, "common.pak") == {"sans.font"} and (folder.out / "pc/levels/one.en.pak").exists()


def test_what_would_stop_a_build_is_dealt_with_or_named(folder, tmp_path):
    for path in (folder / "a.png", folder / "a.jpg", tmp_path / "elsewhere/b.png"):
        image(path)
    folder.write({"a.ktx2": "exported by hand"})
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (folder / "broken.png").symlink_to("nowhere")
    mentions(folder.kiln("init").stderr, "'a.jpg' is not cooked")
    folder.build()
    assert entries(folder, "game.pak") == {"a.ktx2", "linked/b.ktx2"}


def test_an_empty_folder_gets_a_project_that_builds(folder, launcher):
    assert launcher.run(KILN, "init", cwd=folder.root).status == 0
    mentions(folder.build().log, "the pack is empty")


def test_a_project_file_is_never_replaced(project):
    before = (project / "kiln.toml").read_text()
    refused = project.kiln("init")
    assert refused.status == 2 and "exists already" in refused.stderr
    assert b"[platform.mobile]" in project.kiln("init", "--print").stdout
    assert (project / "kiln.toml").read_text() == before


@pytest.mark.large
@pytest.mark.parametrize("game", [NEVERBALL / "data", REPOSITORY / "build/games/etr"])
def test_a_real_games_folder_ships(folder, game):
    shutil.copytree(game, folder.root, dirs_exist_ok=True)
    folder.kiln("init")
    folder.build()
    assert len(entries(folder, "game.pak")) > 300
