"""Skeletons, skins and clips, checked by posing the cooked files beside their sources."""

import numpy as np
import pytest

from harness.cooked import decode
from harness.fbx import Fbx
from harness.models import MODELS, Gltf, cooked_pose, gap, matrix, rule, unit
from harness.project import copy, files_in, mentions
from harness.same_bytes import assert_same_everywhere, assert_same_on_an_old_cpu

MESH = rule("mesh", "{path}.mesh", emit_materials=False)
SKELETON = rule("skeleton", "{path}.skel")
CLIP = rule("animation", "{path}.anim")
NAMED_CLIP = rule("animation", "{path}@{clip}.anim", clip="{clip}")
FOLDER = rule("mesh", ["{path}.mesh", "{path}.model/"], emit_materials=False)
QUARTER = [0, 0, 0.5**0.5, 0.5**0.5]


def arm(skin_order=(3, 2, 1)) -> Gltf:
    """Has a mirrored armature, a rigid sword, a socket, a still base, and a mesh node that glTF says to ignore."""
    model = Gltf(
        scenes=[{"nodes": [6, 0, 4]}],
        nodes=[
            {"name": "armature", "children": [1], "scale": [2, -2, 2], "translation": [0, 1, 0]},
            {"name": "shoulder", "children": [2], "rotation": QUARTER},
            {"name": "elbow", "children": [3], "translation": [0.3, 0, 0]},
            {"name": "hand", "children": [5, 7], "translation": [0.3, 0, 0]},
            {"name": "skin", "mesh": 0, "skin": 0, "translation": [9, 9, 9]},
            {"name": "sword", "mesh": 1, "translation": [0.1, 0, 0], "rotation": QUARTER},
            {"name": "base", "mesh": 1, "translation": [0, 0, -1]},
            {"name": "socket", "translation": [0.1, 0, 0]},
        ],
    )
    random = np.random.default_rng(1)
    joints = model.accessor([[skin_order.index(joint) for joint in (1, 2, 3, 1)]] * 30, 5121)
    weights = model.accessor(random.integers(1, 80, (30, 4)) * [1, 1, 1, 0], 5121, normalized=True)
    model.add(
        "meshes",
        {
            "primitives": [
                model.primitive(
                    range(30), POSITION=random.random((30, 3)) * [0.7, 0.1, 0.1], JOINTS_0=joints, WEIGHTS_0=weights
                )
            ]
        },
    )
    model.add("meshes", {"primitives": [model.primitive(range(3), POSITION=np.eye(3) / 5)]})
    binds = [matrix([-0.3 * (joint - 1), 0, 0]).T for joint in skin_order]
    model.add("skins", {"joints": list(skin_order), "inverseBindMatrices": model.accessor(binds)})
    return model


def wave(model: Gltf, kind="LINEAR", name="wave") -> Gltf:
    random = np.random.default_rng(2)
    times = [0.1, 0.71, 1.3, 2.05]
    count = len(times) * (3 if kind == "CUBICSPLINE" else 1)
    turns = [unit(random.normal(size=(count, 4)) * 0.5 + [0, 0, 0, 1]) for _ in range(2)]
    model.animate(
        name,
        (1, "rotation", kind, times, turns[0]),
        (2, "rotation", kind, times, turns[1] * (1 if kind == "CUBICSPLINE" else [[1], [-1], [1], [-1]])),
        (2, "translation", kind, times, random.random((count, 3)) * 0.3),
        (3, "scale", kind, times, random.random((count, 3)) + 0.5),
    )
    return model


def cook(project, files: dict, *rules, targets=("*.mesh", "*.anim"), status=0):
    project.write({name: source if isinstance(source, bytes) else str(source) for name, source in files.items()})
    project.configure(*(rules or (MESH, SKELETON, CLIP)), targets=list(targets), plugins=[])
    return project.build(status=status)


def load(project, *names) -> list[dict]:
    return [decode(project.out / "default" / name) for name in names]


def worst_gap(project, source, mesh="a.mesh", clip="a.anim", scale=1, times=None) -> float:
    mesh, clip = load(project, mesh, clip)
    [skeleton] = load(project, clip["skeleton"])
    times = np.linspace(0, clip["duration"], 23) if times is None else times
    return max(gap(cooked_pose(mesh, skeleton, clip, time), source(time) * scale) for time in times)


@pytest.mark.parametrize("kind", ["LINEAR", "STEP", "CUBICSPLINE"])
def test_a_cooked_clip_moves_vertices_as_its_source_does(project, kind):
    model = wave(arm(), kind)
    assert "warning" not in cook(project, {"a.gltf": model}).log
    assert worst_gap(project, model.pose, times=[*np.linspace(0, 2.05, 40), 0.7099, 0.7101]) < 0.002


def test_the_sample_skin_moves_as_its_source_does(project):
    model = Gltf((MODELS / "glTF2/simple_skin/simple_skin.gltf").read_text())
    cook(project, {"a.gltf": model})
    assert worst_gap(project, model.pose) < 0.002


PIVOTS = {
    "as exported": {},
    "joint orients": {"PreRotation": (10, 20, 30), "PostRotation": (-25, 5, 15)},
    "pivots": {
        "PreRotation": (10, 20, 30),
        "PostRotation": (5, 0, 9),
        "RotationPivot": (0.1, 0.2, 0),
        "ScalingOffset": (0, 0.1, 0.2),
        "GeometricTranslation": (0.3, 0, 0),
    },
}


@pytest.mark.parametrize(
    ("name", "pivots"), [("animation_with_skeleton", "as exported"), *(("huesitos", name) for name in PIVOTS)]
)
def test_fbx_moves_as_its_source_does(project, name, pivots):
    model = Fbx((MODELS / f"FBX/{name}.fbx").read_bytes())
    for node in model.all("Model"):
        for key, value in PIVOTS[pivots].items():
            node.set(key, value)
    cook(project, {"a.fbx": bytes(model)}, FOLDER, targets=["a.mesh"])
    [mesh] = load(project, "a.mesh")
    clip = mesh["clips"][0]
    [cooked] = load(project, clip)
    assert any(len(track.get("rotations", [])) > 2 for track in cooked["tracks"])
    times = np.linspace(0, cooked["duration"], 5)
    assert (
        worst_gap(project, lambda time: model.pose(time, cooked["name"]), clip=clip, times=times)
        < 0.001 * mesh["bounds"]["radius"]
    )


def test_the_joint_table(project):
    cook(project, {"a.gltf": wave(arm())})
    mesh, skeleton = load(project, "a.mesh", "a.skel")
    assert [(joint["name"], joint["parent"]) for joint in skeleton["joints"]] == [
        ("base", -1), ("armature", -1), ("shoulder", 1), ("elbow", 2), ("hand", 3), ("socket", 4),
    ]  # fmt: skip
    assert [joint["inverse_bind"] for joint in skeleton["joints"]] == mesh["inverse_binds"]
    limited = rule("skeleton", "{path}.skel", joint_limit=5)
    mentions(cook(project, {}, limited, targets=["a.skel"], status=1).messages, "a.gltf", "6 joints")


def test_names_and_inverse_binds_are_optional_and_scale_applies_to_all(project):
    model = wave(arm())
    del model.json["skins"][0]["inverseBindMatrices"], model.json["nodes"][1]["name"]
    model.json["nodes"][2]["name"] = "hand"
    cook(
        project, {"a.gltf": model}, rule("mesh", "{path}.mesh", scale=3), rule("skeleton", "{path}.skel", scale=3), CLIP
    )
    assert worst_gap(project, model.pose, scale=3) < 0.005


def test_rigid_parts_move_even_from_a_scale_of_zero(project):
    model = arm()
    del model.json["nodes"][4]["skin"]
    model.json["nodes"][5]["scale"] = [0, 0, 0]
    model.animate(
        "draw",
        (5, "scale", "LINEAR", [0, 1], [[0, 0, 0], [1, 2, 1]]),
        (1, "rotation", "LINEAR", [0, 1], [QUARTER, [0, 0, 0, 1]]),
    )
    cook(project, {"a.gltf": model})
    assert worst_gap(project, model.pose) < 0.002


def test_a_skin_bound_in_another_pose_is_moved_to_the_first(project):
    model = wave(arm())
    binds = model.accessor([matrix([0, shift, 0]).T for shift in (1, 2)])
    streams = {
        "JOINTS_0": model.accessor([[joint, 0, 0, 0] for joint in (0, 1, 1)], 5121),
        "WEIGHTS_0": [[1, 0, 0, 0]] * 3,
    }
    mesh = model.add(
        "meshes",
        {"name": "glove", "primitives": [model.primitive(range(3), POSITION=np.eye(3) - [0, 1.5, 0], **streams)]},
    )
    skin = model.add("skins", {"joints": [2, 3], "inverseBindMatrices": binds})
    model.json["scenes"][0]["nodes"].append(model.add("nodes", {"mesh": mesh, "skin": skin}))
    mentions(cook(project, {"a.gltf": model}).log, "'glove' was bound in another pose")
    assert worst_gap(project, model.pose) < 0.005


def test_dividing_a_skin_among_materials_moves_no_vertex(project):
    def positions(*pieces):
        model = arm()
        model.json["nodes"][2]["rotation"] = QUARTER
        points, joints = np.r_[np.eye(3), -np.eye(3)], np.repeat([[0] * 4, [2] * 4], 3, axis=0)
        model.json["meshes"][0]["primitives"] = [
            model.primitive(
                range(len(piece)),
                POSITION=points[piece],
                JOINTS_0=model.accessor(joints[piece], 5121),
                WEIGHTS_0=np.ones((len(piece), 4)),
            )
            for piece in pieces
        ]
        cook(project, {"a.gltf": model}, rule("mesh", "{path}.mesh", positions_only=True), targets=["a.mesh"])
        return files_in(project.out)

    assert positions([0, 1, 2], [3, 4, 5]) == positions([0, 1, 2, 3, 4, 5])


def test_meshes_and_clips_take_their_indices_from_another_files_skeleton(project):
    rig = arm()
    rig.json["nodes"][1]["children"].insert(0, rig.add("nodes", {"name": "pad"}))
    model = wave(arm(skin_order=(1, 2, 3)))
    files = {"rigs/hero.gltf": rig, "a.gltf": model, "a.anim.json": '{"skeleton": "rigs/hero.gltf"}'}
    cook(project, files)
    assert [cooked["skeleton"] for cooked in load(project, "a.mesh", "a.anim")] == ["rigs/hero.skel"] * 2
    assert worst_gap(project, model.pose) < 0.002

    # The cooked skeleton is the dependency, so an edit that leaves it alone stops there.
    assert cook(project, {"rigs/hero.gltf": wave(rig)}).counts == {"ran": 1, "up_to_date": 2}
    rig.json["nodes"][2]["name"] = "knee"
    mentions(
        cook(project, {"rigs/hero.gltf": rig}, status=1).failures["a.mesh"], "'rigs/hero.skel' has no joint 'elbow'"
    )


def test_a_clip_without_a_mesh_or_the_armatures_own_node_fits_the_rig(project):
    whole, clip = wave(arm()), wave(arm())
    for model in (whole, clip):
        model.json["nodes"][0] = {"name": "armature", "children": [1]}
    clip.json["scenes"] = [{"nodes": [1]}]
    del clip.json["nodes"][5]["mesh"]
    rig = arm()
    rig.json["nodes"][0]["scale"] = [2, 2, 2]
    rules = [
        rule("mesh", "{path}.mesh", skeleton="/{path}.skel"),
        SKELETON,
        rule("animation", "{rig}@{move}.anim", "{rig}@{move}.gltf", skeleton="/{rig}.skel"),
    ]
    assert (
        "warning"
        not in cook(project, {"a.gltf": rig, "a@wave.gltf": clip}, *rules, targets=["a.mesh", "a@wave.anim"]).log
    )
    assert worst_gap(project, whole.pose, clip="a@wave.anim") < 0.002


def test_skinning_can_be_turned_off(project):
    cook(project, {"a.gltf": wave(arm())}, FOLDER | {"settings": {"skinning": False}}, targets=["a.mesh"])
    assert files_in(project.out / "default").keys() == {"a.mesh"}
    assert not load(project, "a.mesh")[0].keys() & {"joints", "weights", "inverse_binds", "skeleton"}


def test_a_clip_for_another_rig_fails(project):
    other = Gltf(nodes=[{"name": "tail"}])
    clip = rule("animation", "{path}.anim", skeleton="other.skel")
    result = cook(project, {"a.gltf": wave(arm()), "other.gltf": other}, SKELETON, clip, targets=["a.anim"], status=1)
    mentions(result.messages, "a.gltf", "the skeleton lacks: shoulder, elbow, hand")


def test_keys_are_dropped_within_the_tolerance(project):
    model = arm()
    times = np.linspace(0, 4, 481)
    swing = np.c_[times * 0, times * 0, np.sin(np.sin(times) / 2), np.cos(np.sin(times) / 2)]
    model.animate(
        "a",
        (2, "rotation", "LINEAR", times, swing),
        (1, "translation", "LINEAR", times, np.outer(times, [1, 0, 0])),
        (3, "scale", "LINEAR", times, np.ones((481, 3))),
    )
    counts = []
    for tolerance in (0.001, 0.05):
        cook(
            project,
            {"a.gltf": model},
            MESH,
            SKELETON,
            rule("animation", "{path}.anim", tolerance=tolerance, angle_tolerance=10),
        )
        shoulder, elbow = load(project, "a.anim")[0]["tracks"]
        assert shoulder.keys() == {"joint", "translation_times", "translations"} and shoulder["translation_times"] == [
            0,
            4,
        ]
        assert worst_gap(project, model.pose) < tolerance
        counts.append(len(elbow["rotations"]))
    assert 200 > counts[0] > 4 * counts[1]

    cook(project, {}, SKELETON, rule("animation", "{path}.anim", rate=2, refine=False, tolerance=0), targets=["a.anim"])
    assert load(project, "a.anim")[0]["tracks"][1]["rotation_times"] == list(np.arange(9) / 2)


def test_a_clip_is_chosen_by_name(project):
    model = wave(wave(arm(), name="rig|walk"), "STEP", name="jump")
    mentions(cook(project, {"a.gltf": model}, status=1).messages, "a.gltf", "'rig|walk', 'jump'")
    folder = rule("animation", "{path}.clips/")
    cook(project, {}, MESH, SKELETON, NAMED_CLIP, folder, targets=["a.mesh", "a@walk.anim", "a.clips/jump.anim"])
    assert worst_gap(project, model.pose, clip="a@walk.anim") < 0.002
    assert worst_gap(project, lambda time: model.pose(time, 1), clip="a.clips/jump.anim") < 0.002
    mentions(project.fail("a@run.anim").messages, "there is no clip 'run'")


EVENTS = """{
  // Out of order, and with one for another clip.
  "events": [
    {"time": 1.5, "name": "dust", "asset": "/fx/dust.particle.json"},
    {"time": 0.25, "name": "step", "asset": "step.wav", "clip": "walk"},
    {"time": 0.25, "name": "left"},
    {"time": 1, "name": "land", "asset": "thud.wav", "clip": "jump"},
  ]
}"""


def test_what_events_name_joins_the_build(project):
    rules = [SKELETON, NAMED_CLIP, copy("{path}.opus", "{path}.wav"), copy("{path}.particle", "{path}.particle.json")]
    files = {"art/a.gltf": wave(wave(arm(), name="walk"), name="jump"), "art/step.wav": "", "fx/dust.particle.json": ""}

    def build(files, status=0):
        return cook(project, files, *rules, targets=["art/a@walk.anim"], status=status)

    build(files)
    assert build({"art/a.anim.json": EVENTS}).counts == {"ran": 3, "up_to_date": 1}
    cooked = files_in(project.out / "default")
    assert cooked.keys() == {"art/a.skel", "art/a@walk.anim", "art/step.opus", "fx/dust.particle"}
    assert load(project, "art/a@walk.anim")[0]["events"] == [
        {"time": 0.25, "name": "step", "asset": "art/step.opus"},
        {"time": 0.25, "name": "left"},
        {"time": 1.5, "name": "dust", "asset": "fx/dust.particle"},
    ]
    assert build({"art/step.wav": "louder"}).counts == {"ran": 1, "up_to_date": 3}
    build({"art/a.anim.json": "\ufeff" + EVENTS.replace("\n", "\r\n")})
    assert files_in(project.out / "default")["art/a@walk.anim"] == cooked["art/a@walk.anim"]

    wrong = EVENTS.replace("1.5", "15").replace('"jump"', '"hop"').replace('"name": "left"', '"nmae": "left"')
    mentions(
        build({"art/a.anim.json": wrong}, 1).log,
        "a.anim.json:4",
        "after the end of 'walk'",
        "a.anim.json:6",
        "a.anim.json:7",
        "'walk', 'jump'",
    )


@pytest.mark.parametrize(
    ("times", "values", "message"),
    [
        ([1, 0], [[0, 0, 0]] * 2, "out of order"),
        ([0, 1], [[np.nan, 0, 0]] * 2, "not finite"),
        ([0, 1], [[0, 0, 0]], "do not match its times"),
        ([0, 1e9], [[0, 0, 0], [1, 1, 1]], "over 1000000 samples"),
    ],
)
def test_a_faulty_clip_fails_by_name(project, times, values, message):
    model = arm()
    model.animate("bad", (1, "translation", "LINEAR", times, values))
    mentions(cook(project, {"a.gltf": model}, targets=["a.anim"], status=1).messages, "a.gltf", message)


def test_the_bytes_are_the_same_everywhere(project, worker):
    project.write({"a.gltf": str(wave(arm(), "CUBICSPLINE")), "b.fbx": (MODELS / "FBX/huesitos.fbx").read_bytes()})
    rules = [rule("mesh", FOLDER["output"], emit_materials=False, lods=3, quantise=True), SKELETON, CLIP]
    assert_same_everywhere(project, worker, rules, ["*.mesh", "*.anim"])
    assert_same_on_an_old_cpu(project, rules, ["*.mesh", "*.anim"])
