"""The `level` processor, read back with flatc."""

import json
import math

import numpy
import pytest

from harness.cooked import decode
from harness.packs import Pack
from harness.project import files_in, mentions, script

LEVELS = {"output": "{path}.level", "input": "{path}.level.json", "processor": "level"}
DIALOGUE = LEVELS | {"output": "{path}.{lang}.dialogue", "each": {"lang": ["en", "fr"]}, "settings": {"language": "{lang}"}}
ASSETS = script("art/{name}", run="say asset")

LINES = {
    "hello": {"speaker": "Ada", "text": {"en": "Hello", "fr": "Ça va"}, "voice": "/art/{lang}/hello.wav"},
    "cough": {"text": "…", "voice": {"en": None, "fr": "/art/toux.flac"}},
}
LEVEL = {
    "props": [
        {"mesh": "../art/crate.OBJ", "position": [1, 2, 3], "scale": 2, "material": "/art/wood.mat.json"},
        {"name": "start", "properties": {"seed": 123456789, "to": [1, 0.5], "open": True, "tag": "a"}},
        {
            "mesh": "/art/hero.mesh",
            "scale": [1, 2, 3],
            "skeleton": "/art/hero.fbx",
            "animation": "/art/walk.anim",
            "particle": "/art/fire.particle.json",
            "sound": "/art/step.wav",
            "references": {"icon": "/art/icon.png"},
        },
    ],
    "sounds": [{"sound": "/art/wind.ogg"}, {"sound": "/art/step.wav", "position": [0, 1, 0], "radius": 5, "loop": False}],
    "music": "/art/theme.flac",
    "dialogue": LINES,
    "references": {"next": "two.{lang}.pak"},
}


@pytest.fixture
def game(project):
    project.configure(LEVELS, DIALOGUE, ASSETS, targets=["**/*.level", "**/*.dialogue"])
    project.write({"levels/one.level.json": json.dumps(LEVEL, indent=1)})
    return project


def cook(project, level: dict) -> dict:
    project.write({"a.level.json": json.dumps(level)})
    project.build("a.level")
    return decode(project.out / "default/a.level")


def test_a_level_holds_cooked_names_and_pulls_them_into_the_build(game):
    game.build("levels/one.level")
    level = decode(game.out / "default/levels/one.level")
    crate, start, hero = level["props"]
    assert crate == {
        "transform": {"position": [1, 2, 3], "rotation": [0, 0, 0, 1], "scale": [2, 2, 2]},
        "mesh": "art/crate.mesh",
        "material": "art/wood.mat",
    }
    assert start["properties"] == [
        {"name": "open", "flag": True},
        {"name": "seed", "numbers": [123456789], "flag": False},
        {"name": "tag", "text": "a", "flag": False},
        {"name": "to", "numbers": [1, 0.5], "flag": False},
    ]
    assert (hero["transform"]["scale"], hero["skeleton"], hero["particle"]) == ([1, 2, 3], "art/hero.skel", "art/fire.particle")
    assert level["sounds"] == [
        {"sound": "art/wind.opus", "radius": 0, "volume": 1, "loop": True},
        {"sound": "art/step.opus", "position": [0, 1, 0], "radius": 5, "volume": 1, "loop": False},
    ]
    assert (level["music"], level["dialogue"]) == (["art/theme.opus"], "levels/one.{lang}.dialogue")
    assert level["references"] == [{"name": "next", "asset": "levels/two.{lang}.pak"}]
    built = "crate.mesh wood.mat hero.mesh hero.skel walk.anim fire.particle step.opus icon.dds wind.opus theme.opus"
    assert set(files_in(game.out / "default/art")) == set(built.split())


def test_a_dot_in_a_name_is_not_taken_for_its_extension(game):
    game.write({"crate.blend": "of a type that Kiln does not know"})
    props = [{"material": name} for name in ("oak", "oak.001", "oak.001.json", "oak.MAT", "oak.MAT.JSON")]
    game.configure(LEVELS, script("{name}.mat", run="say material"), script("crate.mesh", run="say mesh"))
    *props, crate = cook(game, {"props": [*props, {"mesh": "crate.blend"}]})["props"]
    assert [prop["material"] for prop in props] == ["oak.mat", "oak.001.mat", "oak.001.mat", "oak.mat", "oak.mat"]
    assert crate["mesh"] == "crate.mesh"


def test_a_reference_is_named_by_its_kind(game):
    names = {
        "a.JPG": "a.ktx2",
        "a.glb": "a.mesh",
        "b.mesh": "b.mesh",
        "a.ogg": "a.opus",
        "a.ttf": "a.font",
        "a.FRAG": "a.frag.spv",
        "a.mesh.hlsl": "a.mesh.spv",
        "a.settings.json": "a.settings",
        "a.en.json": "a.en.json",
        "a.lua": "a.lua",
    }
    game.configure(LEVELS | {"settings": {"texture_extension": "ktx2"}}, ASSETS)
    level = cook(game, {"references": {source: f"art/{source}" for source in names}})
    assert {entry["name"]: entry["asset"].removeprefix("art/") for entry in level["references"]} == names
    assert "dialogue" not in level


def test_angles_turn_about_z_then_x_then_y(game):
    def matrix(axis: int, degrees: float):
        cross = numpy.cross(numpy.eye(3), numpy.eye(3)[axis])
        return numpy.eye(3) + math.sin(math.radians(degrees)) * cross + (1 - math.cos(math.radians(degrees))) * cross @ cross

    angles = [[0, 90, 0], [180, 0, -360], *numpy.random.default_rng(1).integers(-800, 800, (50, 3)).tolist()]
    props = cook(game, {"props": [{"rotation": turn} for turn in [*angles, [0, 0.71, 0, 0.71]]]})["props"]
    assert props[0] == props[-1]
    point = numpy.array([1.0, 2, 3])
    for (x, y, z), prop in zip(angles, props):
        *axis, w = prop["transform"]["rotation"]
        turned = point + 2 * numpy.cross(axis, numpy.cross(axis, point) + w * point)
        assert turned == pytest.approx(matrix(1, y) @ matrix(0, x) @ matrix(2, z) @ point, abs=1e-4)


def test_each_language_holds_only_its_own_lines(game):
    game.build("levels/one.en.dialogue")
    assert set(files_in(game.out / "default")) == {"levels/one.en.dialogue"}
    game.build("levels/one.fr.dialogue")
    assert (game.out / "default/art/toux.opus").exists()
    assert decode(game.out / "default/levels/one.fr.dialogue") == {
        "version": 1,
        "language": "fr",
        "lines": [
            {"name": "cough", "text": "…", "voice": "art/toux.opus"},
            {"name": "hello", "speaker": "Ada", "text": "Ça va", "voice": "art/{lang}/hello.opus"},
        ],
    }


def test_a_french_pack_holds_only_french_and_stops_at_the_next_level(game):
    packs = {"output": "{path}.{lang}.pak", "input": "{path}.level", "each": DIALOGUE["each"], "processor": "pack"}
    game.configure(LEVELS, DIALOGUE, ASSETS, packs, targets=["levels/one.*.pak"])
    game.write({"levels/two.level.json": '{"music": "/art/second.ogg"}'})
    game.build()
    english, french = (set(Pack(game.out / f"default/levels/one.{lang}.pak").entries) for lang in ("en", "fr"))
    assert french - english == {"levels/one.fr.dialogue", "art/fr/hello.opus", "art/toux.opus"}
    assert english - french == {"levels/one.en.dialogue", "art/en/hello.opus"}
    assert "levels/one.level" in french and "art/second.opus" not in french
    assert "art/second.opus" in Pack(game.out / "default/levels/two.fr.pak").entries

    game.write({"levels/one.level.json": json.dumps(LEVEL).replace("a va", "a roule")})
    assert game.build().counts["ran"] == 4, "the level, its two dialogues, and only the French pack"


def test_a_line_missing_in_a_language_fails_only_that_language(game):
    game.write({"levels/one.level.json": '{"dialogue": {\n"a": {"text": {"en": "A"}},\n"b": {"text": {"en": "B", "fr": ""}}}}'})
    result = game.fail()
    assert list(result.failures) == ["levels/one.fr.dialogue"]
    mentions(result.messages, "one.level.json:2: 'text' of 'a' is missing in 'fr'", ":3: 'text' of 'b' is empty in 'fr'")


def test_editing_a_separate_file_of_dialogue_leaves_the_level_alone(game):
    game.write({"levels/one.level.json": '{"dialogue": "../text/one.json"}', "text/one.json": '{"a": {"text": "A"}}'})
    assert game.build().counts == {"ran": 3}
    game.write({"text/one.json": '{"a": {"text": "B", "voice": "../art/b.wav"}}'})
    assert game.build().counts == {"ran": 3, "up_to_date": 1}
    assert decode(game.out / "default/levels/one.en.dialogue")["lines"] == [{"name": "a", "text": "B", "voice": "art/b.opus"}]


def test_every_mistake_is_reported_with_its_line(game):
    mistakes = {
        '{"mash": "a.obj"}': "'mash' is not a key of a prop",
        '{"position": [1, 2]}': "'position' must be a list of 3 numbers",
        '{"scale": [1, 2]}': "'scale' must be one number or a list of 3",
        '{"rotation": [0, 1, 0, 90]}': "'rotation' must be a quaternion of unit length",
        '{"mesh": "../../a.obj"}': "'../../a.obj' leaves the project",
        '{"properties": {"a": {}}}': "'a' must be a number, a list",
        '{"properties": {"id": 76561198000000001}}': "'id' must be from",
    }
    text = '{"props": [' + ",\n".join(mistakes) + '], "sounds": [\n{},\n{"sound": "a.wav", "radius": 1}]}'
    game.write({"levels/one.level.json": text})
    expected = [*mistakes.values(), "'sounds' needs 'sound'", "'radius' needs a 'position'"]
    mentions(game.fail("levels/one.level").messages, *(f"json:{line}: {text}" for line, text in enumerate(expected, 1)))


def test_a_rule_for_dialogue_must_give_a_language(game):
    game.configure(DIALOGUE | {"settings": {}})
    mentions(game.fail("levels/one.fr.dialogue").messages, "needs the setting `language`")


def test_bytes_depend_on_neither_the_place_nor_the_spelling(game, worker):
    game.build()
    expected = files_in(game.out)
    game.write({"levels/one.level.json": "\ufeff// One\r\n" + json.dumps(LEVEL, sort_keys=True, indent=4).replace("\n", "\r\n")})
    for keys, options in [({}, []), ({"isolate": True}, []), ({}, worker.only)]:
        game.start_afresh()
        game.configure(LEVELS | keys, DIALOGUE | keys, ASSETS, targets=["**/*.level", "**/*.dialogue"])
        game.build(*options)
        assert files_in(game.out) == expected
