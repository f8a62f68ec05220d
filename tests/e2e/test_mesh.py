"""What the mesh processor does to geometry."""

import shutil
import subprocess

import numpy as np
import pytest

from harness.cooked import decode
from harness.models import MODELS, Gltf, gap, indices, rows, rule, unit
from harness.programs import REPOSITORY
from harness.project import mentions

QUAD = {"POSITION": [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], "NORMAL": [[0, 0, 1]] * 4}
UPRIGHT = [[0, 1], [1, 1], [1, 0], [0, 0]]


def single(triangles, node=None, **attributes) -> Gltf:
    model = Gltf(nodes=[{"mesh": 0} | (node or {})])
    model.add("meshes", {"primitives": [model.primitive(triangles, **attributes)]})
    return model


def dome(side=24, halves=False, **changes) -> Gltf:
    """A patch of the unit sphere. U goes round the Y axis, and V down."""
    u, v = (axis.ravel() for axis in np.meshgrid(*[np.linspace(0, 1, side)] * 2))
    points = np.c_[np.sin(2 * u) * np.sin(0.5 + 2 * v), np.cos(0.5 + 2 * v), np.cos(2 * u) * np.sin(0.5 + 2 * v)]
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
    triangles = (corners + [[0, side, 1], [1, side, side + 1]]).reshape(-1, 3)
    attributes = {"POSITION": points, "NORMAL": points, "TEXCOORD_0": np.c_[u, v]} | changes
    attributes = {name: values for name, values in attributes.items() if values is not None}
    model = Gltf(nodes=[{"mesh": 0}], materials=[{"name": "top"}, {"name": "bottom"}])
    pieces = np.array_split(triangles, 2 if halves else 1)
    model.add(
        "meshes", {"primitives": [model.primitive(piece, index, **attributes) for index, piece in enumerate(pieces)]}
    )
    return model


def cook(project, source, name="a.gltf", **settings) -> dict:
    project.write({name: source if isinstance(source, bytes) else str(source)})
    project.configure(rule("mesh", "{path}.mesh", emit_materials=False, **settings), targets=["a.mesh"], plugins=[])
    project.build()
    return decode(project.out / "default/a.mesh")


def holds(bounds: dict, points: np.ndarray) -> bool:
    lower, upper, centre = rows([bounds[name] for name in ("lower", "upper", "centre")])
    is_tight = np.allclose([lower, upper], [points.min(0), points.max(0)], atol=2e-6)
    return is_tight and np.linalg.norm(points - centre, axis=1).max() == pytest.approx(bounds["radius"], abs=1e-5)


def test_tangents_follow_u_and_bitangents_point_up_the_image(project):
    mesh = cook(project, dome())
    normals, tangents = rows(mesh["normals"]), rows(mesh["tangents"])
    assert (np.sum(tangents[:, :3] * unit(np.cross([0, 1, 0], normals)), 1) > 0.998).all()
    assert np.abs(np.sum(tangents[:, :3] * normals, 1)).max() < 1e-5
    assert (np.cross(normals, tangents[:, :3])[:, 1] * tangents[:, 3] > 0).all()
    assert "tangents" not in cook(project, dome(), tangents=False)


def test_mirrored_uvs_split_their_seam(project):
    mesh = cook(project, single([0, 1, 2, 0, 2, 3], TEXCOORD_0=[[0, 1], [1, 1], [1, 0], [1, 1]], **QUAD))
    assert len(mesh["positions"]) == 6
    assert sorted(rows(mesh["tangents"]).tolist()) == [[0, 1, 0, -1]] * 3 + [[1, 0, 0, 1]] * 3


def test_uvs_without_area_still_give_a_tangent(project):
    assert (
        rows(cook(project, single([0, 1, 2], TEXCOORD_0=[[0, 0]] * 4, **QUAD))["tangents"]).tolist()
        == [[1, 0, 0, 1]] * 3
    )


@pytest.mark.parametrize(("scale", "expected"), [([1, 1, 1], [0.6, 0.8, 0, -1]), ([-1, 1, 1], [-0.6, 0.8, 0, 1])])
def test_the_sources_tangents_are_kept(project, scale, expected):
    model = single([0, 1, 2], {"scale": scale}, TEXCOORD_0=UPRIGHT, TANGENT=[[0.6, 0.8, 0, -1]] * 4, **QUAD)
    assert np.allclose(rows(cook(project, model)["tangents"]), expected)


def edges(mesh: dict, part: dict) -> set:
    """Those with a triangle on only one side, by position."""
    triangles = rows(mesh["positions"])[indices(mesh, part)].reshape(-1, 3, 3).tolist()
    every = {(tuple(corners[at - 1]), tuple(corners[at])) for corners in triangles for at in range(3)}
    return {edge for edge in every if edge[::-1] not in every}


@pytest.mark.parametrize("changes", [{}, {"NORMAL": None}], ids=["smooth", "flat"])
def test_levels_of_detail_shrink_and_own_up_to_their_error(project, changes):
    mesh = cook(project, dome(**changes), lods=3, scale=10)
    [part] = mesh["parts"]
    levels = [part | {"error": 0}, *part["lods"]]
    assert len(levels) == 4
    for finer, coarser in zip(levels, levels[1:]):
        assert 0.4 < coarser["index_count"] / finer["index_count"] <= 0.5 and coarser["error"] > finer["error"]
        middles = rows(mesh["positions"])[indices(mesh, coarser)].reshape(-1, 3, 3).mean(1)
        assert 0.3 < (10 - np.linalg.norm(middles, axis=1)).max() / coarser["error"] < 4
    assert "lods" not in cook(project, dome(**changes), lods=3, lod_error=1e-5)["parts"][0]


def test_parts_have_bounds_and_stay_joined_at_every_level(project):
    mesh = cook(project, dome(halves=True), lods=2)
    assert len(mesh["parts"]) == 2
    for part in mesh["parts"]:
        assert holds(part["bounds"], rows(mesh["positions"])[indices(mesh, part)]) and part["bounds"] != mesh["bounds"]
        assert [edges(mesh, level) for level in part["lods"]] == [edges(mesh, part)] * 2


def test_quantised_streams_read_back_within_half_a_step(project):
    random = np.random.default_rng(3)
    model = dome(TEXCOORD_1=random.normal(size=(576, 2)), COLOR_0=random.random((576, 3)))
    model.json["nodes"] = [{"mesh": 0, "skin": 0, "children": [1, 2, 3, 4]}, {}, {}, {}, {}]
    model.add("skins", {"joints": [1, 2, 3, 4]})
    streams = {
        "JOINTS_0": model.accessor([[0, 1, 2, 3]] * 576, 5121),
        "WEIGHTS_0": model.accessor(random.random((576, 4))),
    }
    model.json["meshes"][0]["primitives"][0]["attributes"] |= streams
    exact, mesh = cook(project, model), cook(project, model, quantise=True)
    small = mesh["quantised"]
    assert not mesh.keys() & {"positions", "normals", "tangents", "uv0", "uv1", "colours", "weights"}
    assert mesh["joints"] == exact["joints"] and mesh["indices16"] == exact["indices16"]

    for name, prefix, width in [("positions", "position", 4), ("uv0", "uv0", 2), ("uv1", "uv1", 2)]:
        values = rows(exact[name])
        offset, step = rows([small[f"{prefix}_offset"], small[f"{prefix}_step"]])
        # flatc prints too few digits of a step to use it.
        assert np.allclose([offset, step], [values.min(0), np.ptp(values, axis=0) / 65535], atol=1e-6)
        stored = np.reshape(small[name], (-1, width))[:, : len(step)]
        assert np.abs(stored - (values - offset) / np.ptp(values, axis=0) * 65535).max() < 0.6
    for name, width in [("normals", 3), ("tangents", 4)]:
        fields = np.array(small[name], np.uint32)[:, None] << np.array([22, 12, 2, 0], np.uint32)
        values = (fields.astype(np.int32) >> [22, 22, 22, 30]) / [511, 511, 511, 1]
        assert np.abs(values[:, :width] - rows(exact[name])).max() < 0.001
    assert np.abs(np.reshape(small["colours"], (-1, 4)) / 255 - rows(exact["colours"])).max() < 0.002
    assert set(small["colours"][3::4]) == {255}
    assert np.abs(np.array(small["weights"]) / 255 - exact["weights"]).max() < 0.006
    assert set(np.reshape(small["weights"], (-1, 4)).sum(1)) == {255}


def test_too_many_triangles_fail_by_name(project):
    cook(project, dome(), triangle_limit=1058)
    project.configure(rule("mesh", "{path}.mesh", triangle_limit=1057), targets=["a.mesh"])
    mentions(project.fail().failures["a.mesh"], "a.gltf", "1058 triangles", "1057")


@pytest.mark.parametrize("quantise", [False, True])
def test_positions_depend_on_nothing_but_the_shape(project, quantise):
    rules = [
        rule("mesh", "{path}.mesh", emit_materials=False, lods=2, quantise=quantise),
        rule("mesh", "{path}.positions", "{path}.mesh", positions_only=True),
        rule("mesh", "{path}.direct", positions_only=True),
        {"output": "{path}.user", "input": "{path}.positions", "processor": "copy"},
    ]
    project.configure(*rules, targets=["a.user", "a.direct"], plugins=[])
    project.write({"a.gltf": str(dome())})
    project.build()
    shape, direct = (decode(project.out / f"default/a.{kind}") for kind in ("positions", "direct"))
    assert shape.keys() == {"version", "bounds", "parts", "positions", "indices16"}
    assert (len(shape["positions"]), len(shape["indices16"])) == (576, 3 * 1058)
    assert gap(rows(shape["positions"]), rows(direct["positions"])) < 3e-5 and (shape == direct) != quantise
    corners = rows(shape["positions"])[indices(shape)].reshape(-1, 3, 3)
    assert (np.linalg.det(corners) > 0).all()

    project.write({"a.gltf": str(dome(halves=True, NORMAL=None, TEXCOORD_0=np.random.default_rng(4).random((576, 2))))})
    assert project.build().counts == {"ran": 3, "up_to_date": 1}


@pytest.mark.parametrize("options", [[], ["-c"], ["-cc"]])
def test_gltfpacks_quantised_and_compressed_files_are_read(project, tmp_path, options):
    model = dome()
    model.json["materials"][0]["emissiveTexture"] = {
        "index": model.add("textures", {"source": model.add("images", {"uri": "glow.png"})})
    }
    expected = cook(project, model)
    subprocess.run(["gltfpack", *options, "-i", project / "a.gltf", "-o", tmp_path / "packed.gltf"], check=True)
    project.write({path.name: path.read_bytes() for path in tmp_path.glob("packed*.bin")})
    mesh = cook(project, (tmp_path / "packed.gltf").read_text())
    assert len(mesh["indices16"]) == len(expected["indices16"])
    whole = [np.c_[rows(each["positions"]), rows(each["uv0"]), rows(each["normals"]) / 20] for each in (mesh, expected)]
    assert gap(*whole) < 0.001


def test_rgb_colours_under_draco_are_opaque(project):
    folder = MODELS / "glTF2/draco"
    model = Gltf((folder / "2CylinderEngine.gltf").read_text())
    model.json["scenes"] = [{"nodes": [model.add("nodes", {"mesh": 3})]}]
    for primitive in model.json["meshes"][3]["primitives"]:
        for attributes in (
            primitive["attributes"],
            primitive["extensions"]["KHR_draco_mesh_compression"]["attributes"],
        ):
            attributes["COLOR_0"] = attributes.pop("NORMAL")
    project.write({path.name: path.read_bytes() for path in folder.glob("*.bin")})
    assert np.allclose((rows(cook(project, model)["colours"]) ** 2).sum(1), 2, atol=1e-3)


def test_gpu_instances_are_baked_in(project):
    model = single([0, 1, 2], **QUAD)
    places = {"TRANSLATION": model.accessor([[0, 0, 1], [0, 0, 2]]), "SCALE": model.accessor([[1, 1, 1], [3, 3, 3]])}
    model.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": places}}
    assert sorted(rows(cook(project, model)["positions"]).tolist()) == [
        [0, 0, 1],
        [0, 0, 2],
        [1, 0, 1],
        [1, 1, 1],
        [3, 0, 2],
        [3, 3, 2],
    ]


def test_a_sparse_accessor_of_integers_is_read(project):
    model = single([0, 1, 2], **QUAD)
    sparse = {
        "count": 1,
        "indices": {"bufferView": model.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": model.view(b"\xff\0")},
    }
    uvs = model.add(
        "accessors", {"componentType": 5121, "normalized": True, "count": 4, "type": "VEC2", "sparse": sparse}
    )
    model.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"] = uvs
    assert rows(cook(project, model)["uv0"]).tolist() == [[0, 0], [0, 0], [1, 0]]


@pytest.mark.parametrize(("first", "second", "count"), [("1", "1", 4), ("1", "2", 6), ("off", "0", 6)])
def test_obj_smoothing_groups_share_normals(project, first, second, count):
    roof = f"v 0 0 0\nv 0 0 1\nv 1 -1 0\nv -1 -1 0\ns {first}\nf 1 2 3\ns {second}\nf 2 1 4\n"
    normals = rows(cook(project, roof, "a.obj")["normals"])
    assert len(normals) == count and ([0, 1, 0] in normals.tolist()) == (count == 4)


@pytest.mark.large
def test_real_models_cook_with_every_feature(project):
    for folder in (
        MODELS / "FBX",
        MODELS / "glTF",
        MODELS / "glTF2",
        MODELS / "OBJ",
        REPOSITORY / "build/neverball/data",
    ):
        shutil.copytree(folder, project / folder.name)
    project.configure(
        rule("mesh", "{path}.mesh", emit_materials=False, tangents=False, skinning=False), targets=["**/*.mesh"]
    )
    broken = {name.removesuffix(".mesh") for name in project.fail().failures}
    assert len(broken) == 18

    rules = [
        rule("mesh", ["{path}.mesh", "{path}.model/"], emit_materials=False, lods=4),
        rule("mesh", "{path}.small", emit_materials=False, quantise=True),
        rule("mesh", "{path}.positions", "{path}.mesh", positions_only=True),
        rule("skeleton", "{path}.skel"),
    ]
    project.configure(*rules, targets=["**/*.positions", "**/*.small", "**/*.skel"])
    assert {name.rpartition(".")[0] for name in project.fail().failures} == broken
    for path in project.out.rglob("*.mesh"):
        mesh = decode(path)
        if "tangents" in mesh:
            tangents = rows(mesh["tangents"])
            assert np.allclose((tangents**2).sum(1), 2, atol=1e-4), path
            assert np.abs((tangents[:, :3] * rows(mesh["normals"])).sum(1)).max() < 1e-4, path


def test_morph_targets_are_left_out_with_a_warning(project):
    shutil.copytree(MODELS / "glTF2/glTF-Sample-Models/AnimatedMorphCube-glTF", project / "art")
    project.configure(rule("mesh", "{path}.mesh", "{path}.gltf", emit_materials=False), targets=["**/*.mesh"])
    mentions(project.build().log, "has morph targets")
