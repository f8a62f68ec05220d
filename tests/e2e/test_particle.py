"""The `particle` processor, and its dependency on a positions-only mesh."""

import json
import shutil

import pytest
from PIL import Image

from harness.cooked import decode
from harness.programs import NEVERBALL
from harness.project import copy, mentions
from harness.same_bytes import assert_same_everywhere

PARTICLE = {"output": "{path}.particle", "input": "{path}.particle.json", "processor": "particle"}
ASSETS = [
    {"output": "{path}.positions", "input": "{path}.mesh", "processor": "mesh", "settings": {"positions_only": True}},
    {"output": "{path}.mesh", "input": "{path}.obj", "processor": "mesh", "settings": {"emit_materials": False}},
    {"output": "{path}.dds", "input": "{path}.png", "processor": "texture"},
    {"output": "{path}.opus", "input": "{path}.ogg", "processor": "sound"},
]
# Two triangles, with areas of 1 and 3.
MODEL = "v 0 0 0\nv 1 0 0\nv 0 2 0\nv -3 0 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\nf 1/1 3/3 4/2\n"
FIRE = {"rate": 10, "model": "../log.obj", "texture": "spark.png", "sound": "/crackle.ogg"}


def write_effect(project, *emitters: dict) -> None:
    project.write({"fx/fire.particle.json": json.dumps({"emitters": emitters}, indent=1)})


def cook(project, *emitters: dict) -> dict:
    write_effect(project, *emitters)
    project.build()
    return decode(project.out / "default/fx/fire.particle")


@pytest.fixture(autouse=True)
def assets(project):
    project.configure(PARTICLE, *ASSETS, targets=["**/*.particle"])
    project.write({"log.obj": MODEL})
    write_effect(project, FIRE)
    Image.new("RGB", (4, 4), "red").save(project / "fx/spark.png")
    shutil.copy(NEVERBALL / "data/snd/coin.ogg", project / "crackle.ogg")


def plain(value):
    """Structs as tuples."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    return tuple(value.values()) if isinstance(value, dict) else value


def fields(emitter: dict) -> dict:
    return {key: plain(value) for key, value in emitter.items()}


def test_defaults_and_every_parameter(project):
    same = {"name": "embers", "delay": 0.5, "burst": 7, "rate": 20, "duration": 2, "loop": True, "max_particles": 99}
    same |= {"cone": 30, "drag": 0.25, "columns": 4, "rows": 2}
    tuples = {"position": (1, 2, 3), "lifetime": (1, 3), "speed": (-1, 2), "acceleration": (0, -9.5, 0)}
    tuples |= {"rotation": (0, 360), "spin": (-90, 90), "scale": (0.5, 2)}
    given = {"box": [2, 4, 6], "direction": [3, 0, -4], "space": "local", "blend": "additive", "size": [0, 2, 1]}
    given |= {"colour": [{"at": 0.25, "value": "#FF3300"}, {"at": 1, "value": [2, 1, 0, 0.5]}]}
    least, most = map(fields, cook(project, {"burst": 1}, same | tuples | given)["emitters"])
    assert most == same | tuples | {
        "shape": "Box", "extent": (1, 2, 3), "mesh": 0, "direction": (0.6, 0, -0.8), "space": "Local", "blend": "Additive",
        "size": [(0, 0), (0.5, 2), (1, 1)], "colour": [(0.25, 1, 0.2, 0, 1), (1, 2, 1, 0, 0.5)],
    }  # fmt: skip
    assert least == dict.fromkeys(["delay", "rate", "duration", "loop", "mesh", "cone", "drag"], 0) | {
        "burst": 1, "max_particles": 1, "columns": 1, "rows": 1, "shape": "Point", "space": "World", "blend": "Alpha",
        "position": (0, 0, 0), "extent": (0, 0, 0), "acceleration": (0, 0, 0), "direction": (0, 1, 0),
        "lifetime": (1, 1), "scale": (1, 1), "speed": (0, 0), "rotation": (0, 0), "spin": (0, 0),
        "size": [(0, 1)], "colour": [(0, 1, 1, 1, 1)],
    }  # fmt: skip


def test_ways_to_write_a_colour(project):
    colours = ["#ff000033", [1, 0, 0, 0.2], [[1, 0, 0, 0.2]], ["#ff000033", [0, 0, 1]]]
    emitters = cook(project, *({"burst": 1, "colour": colour} for colour in colours))["emitters"]
    red = (0, 1, 0, 0, 0.2)
    assert [plain(emitter["colour"]) for emitter in emitters] == [[red], [red], [red], [red, (1, 0, 0, 1, 1)]]


def test_capacity_covers_the_most_that_can_be_alive(project):
    timings = [{"rate": 10}, {"rate": 10, "duration": 1, "burst": 5}, {"rate": 10, "duration": 1, "burst": 5, "loop": True}]
    emitters = cook(project, *(timing | {"lifetime": [1, 2.5]} for timing in timings))["emitters"]
    assert [emitter["max_particles"] for emitter in emitters] == [25, 15, 40]


def test_a_model_gives_vertices_and_a_surface_weighted_by_area(project):
    on_vertices = {"rate": 1, "model": "/log.mesh", "shape": "vertices"}
    project.write({"other.obj": MODEL.replace("-3", "-5")})
    effect = cook(project, on_vertices, on_vertices | {"model": "/other.obj"}, FIRE)
    assert [(e["shape"], e["mesh"]) for e in effect["emitters"]] == [("Vertices", 0), ("Vertices", 1), ("Surface", 0)]
    log, other = effect["meshes"]
    vertices = plain(log["vertices"])
    assert sorted(vertices) == [(-3, 0, 0), (0, 0, 0), (0, 2, 0), (1, 0, 0)] and other["triangles"] == []
    shares, before = {}, 0
    for *corners, cumulative in plain(log["triangles"]):
        shares[sum(vertices[corner][0] for corner in corners)], before = cumulative - before, cumulative
    assert shares == {1: 0.25, -3: 0.75}


def test_moving_a_vertex_cooks_it_again_but_editing_uvs_does_not(project, anywhere):
    project.configure(PARTICLE, *ASSETS, targets=["**/*.particle"])
    assert project.build().counts == {"ran": 5}
    project.write({"log.obj": MODEL.replace("vt 1 0", "vt 0.5 0.25").replace("f 1/1 3/3", "f 1/2 3/1")})
    result = project.build()
    assert result.counts == {"ran": 2, "up_to_date": 3} and "fire.particle" not in result.log
    project.write({"log.obj": MODEL.replace("v 0 2 0", "v 0 4 0")})
    assert project.build().counts == {"ran": 3, "up_to_date": 2}
    assert (0, 4, 0) in plain(decode(project.out / "default/fx/fire.particle")["meshes"][0]["vertices"])


def test_textures_and_sounds_are_needed_at_run_time_only(project):
    emitter = cook(project, FIRE)["emitters"][0]
    assert (emitter["texture"], emitter["sound"]) == ("fx/spark.dds", "crackle.opus")
    assert (project.out / "default/fx/spark.dds").exists() and (project.out / "default/crackle.opus").exists()
    Image.new("RGB", (4, 4), "blue").save(project / "fx/spark.png")
    shutil.copy(NEVERBALL / "data/snd/bump.ogg", project / "crackle.ogg")
    result = project.build()
    assert result.counts == {"ran": 2, "up_to_date": 3} and "fire.particle" not in result.log
    project.remove("crackle.ogg")
    mentions(project.fail().messages, "crackle.opus", "fx/fire.particle")


def test_settings_name_the_cooked_files(project):
    settings = {"positions_extension": ".mesh", "texture_extension": ".ktx2", "sound_extension": ""}
    others = [ASSETS[1], ASSETS[2] | {"output": "{path}.ktx2"}, copy("{path}.ogg", "{path}.ogg")]
    project.configure(PARTICLE | {"settings": settings}, *others, targets=["**/*.particle"])
    effect = cook(project, FIRE)
    assert (effect["emitters"][0]["texture"], effect["emitters"][0]["sound"]) == ("fx/spark.ktx2", "crackle.ogg")
    assert len(effect["meshes"][0]["triangles"]) == 2


def test_spelling_of_the_json_does_not_matter(project):
    cook(project, {"rate": 10, "size": [1, 0.5]})
    clean = (project.out / "default/fx/fire.particle").read_bytes()
    project.write({"fx/fire.particle.json": '\ufeff// Fire\r\n{"emitters": [\r\n{"size": [1.0, 5e-1,], "rate": 1e1},]}'})
    assert project.build().counts == {"ran": 1}
    assert (project.out / "default/fx/fire.particle").read_bytes() == clean


def test_each_emitters_mistake_is_reported_on_its_line(project):
    project.write({"junk.positions": "not a mesh", "wire.obj": "v 0 0 0\nv 1 0 0\nl 1 2\n"})
    mistakes = [
        ({"color": "#ffffff"}, "'color' is not a key of an emitter"),
        ({"rate": 0}, "emits nothing"),
        ({"rate": -1}, "'rate' must be from 0"),
        ({"rate": 1e6, "lifetime": 2}, "over a million"),
        ({"loop": True}, "'loop' needs a 'duration'"),
        ({"lifetime": 0}, "'lifetime' must be from 0.001"),
        ({"speed": [2, 1]}, "lesser number first"),
        ({"speed": [1, 2, 3]}, "[least, most]"),
        ({"direction": [0, 0, 0]}, "must not be zero"),
        ({"position": [1, 2]}, "[x, y, z]"),
        ({"colour": "#ff00zz"}, "must be a colour"),
        ({"colour": [255, 128, 0]}, "must be from 0 to 16"),
        ({"size": []}, "at least one value"),
        ({"size": [{"at": 1, "value": 1}, {"at": 0, "value": 1}]}, "less than the one before"),
        ({"radius": 1, "box": [1, 1, 1]}, "'radius' is for another shape"),
        ({"shape": "surface"}, "needs 'model'"),
        ({"model": "absent.obj"}, "'fx/absent.positions' does not exist"),
        ({"model": "/junk.positions"}, "is not a cooked mesh"),
        ({"model": "/wire.obj"}, "has no surface"),
    ]
    lines = [json.dumps({"rate": 1} | emitter) + "," for emitter, _ in mistakes]
    project.write({"fx/fire.particle.json": "\n".join(['{"emitters": [', *lines, "]}"])})
    reported = project.fail().failures["fx/fire.particle"].splitlines()
    assert len(reported) == len(mistakes)
    for line, (message, (_, cause)) in enumerate(zip(reported, mistakes), start=2):
        mentions(message, f"fx/fire.particle.json:{line}:", cause)


def test_same_bytes_everywhere(project, worker):
    shutil.copy(max(NEVERBALL.glob("data/**/*.obj"), key=lambda path: path.stat().st_size), project / "log.obj")
    assert_same_everywhere(project, worker, [PARTICLE, *ASSETS], ["**/*.particle"])
