"""A model's own materials, images and clips, under the rules that docs/processors/mesh.md recommends."""

import base64
import io
import json
import re
import shutil

import pytest
from PIL import Image

from harness.cooked import decode
from harness.models import MODELS, Gltf
from harness.packs import Pack
from harness.programs import REPOSITORY
from harness.project import files_in, mentions

RULES = re.search(r"```toml\n(.*?)```", (REPOSITORY / "docs/processors/mesh.md").read_text(), re.DOTALL)[1]
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl oak\nf 1 2 3\n"


def image(colour, format="PNG") -> bytes:
    file = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(file, format)
    return file.getvalue()


@pytest.fixture
def studio(project):
    project.write({"kiln.toml": '[project]\ntargets = ["**/*.mesh"]\n' + RULES})
    return project


def cooked(project, name: str) -> dict:
    return decode(project.out / "default" / name)


def textures(project, material: str) -> dict[str, str]:
    return {slot["name"]: slot["texture"] for slot in cooked(project, material)["textures"]}


def parameters(project, material: str) -> dict:
    return {
        item["name"]: item.get("numbers") or item.get("text") or item["flag"]
        for item in cooked(project, material)["parameters"]
    }


def pixel(project, texture: str) -> tuple:
    with Image.open(project.out / "default" / texture) as picture:
        return picture.convert("RGB").getpixel((0, 0))


def boat() -> str:
    model = Gltf(nodes=[{"mesh": 0}], textures=[{"source": index} for index in range(3)])
    model.json["images"] = [
        {"name": "hull.jpg", "bufferView": model.view(image((200, 40, 0))), "mimeType": "image/png"},
        {"uri": "data:image/jpeg;base64," + base64.b64encode(image((128, 128, 255), "JPEG")).decode()},
        {"uri": "maps/worn%20paint.png"},
    ]
    surface = {
        "baseColorTexture": {"index": 0},
        "metallicRoughnessTexture": {"index": 2, "texCoord": 1},
        "roughnessFactor": 0.25,
    }
    model.json["materials"] = [
        {
            "name": "hull",
            "pbrMetallicRoughness": surface,
            "normalTexture": {"index": 1, "scale": 2},
            "alphaMode": "MASK",
            "doubleSided": True,
        },
        {"name": "hull", "emissiveTexture": {"index": 0}},
        {"emissiveFactor": [1, 0, 0]},
        {"name": "unused"},
    ]
    model.add(
        "meshes",
        {
            "primitives": [
                model.primitive(range(3), index, POSITION=[[0, 0, 0], [1, 0, 0], [0, 1, 0]]) for index in range(3)
            ]
        },
    )
    return str(model)


def test_a_models_own_materials_and_images_are_cooked(studio):
    studio.write({"art/boat.gltf": boat(), "art/maps/worn paint.png": image((0, 100, 0))})
    assert "warning" not in studio.build().log
    own = "imported/art/boat/"
    assert [part["material"] for part in cooked(studio, "art/boat.mesh")["parts"]] == [
        f"{own}{name}.mat" for name in ("hull", "hull_2", "material")
    ]
    assert textures(studio, own + "hull.mat") == {
        "albedo": own + "hull.dds",
        "normal": own + "image_1.as-normal.dds",
        "metallic_roughness": "art/maps/worn paint.as-data.dds",
    }
    assert textures(studio, own + "hull_2.mat") == {"emissive": own + "hull.dds"}
    assert parameters(studio, own + "hull.mat") == {
        "albedo": [1, 1, 1, 1], "metallic": [1], "roughness": [0.25], "metallic_roughness_uv_set": [1],
        "normal_scale": [2], "alpha_mode": "mask", "two_sided": True,
    }  # fmt: skip
    assert pixel(studio, own + "hull.dds") == pytest.approx((200, 40, 0), abs=4)
    assert (studio.out / "default/art/boat.model/hull.png.source").read_bytes() == image((200, 40, 0))
    assert not [name for name in files_in(studio.out) if "unused" in name or name.endswith((".png", ".json"))]

    studio.write({"art/maps/worn paint.png": image((0, 200, 0)), "art/notes.txt": ""})
    assert studio.build().counts["ran"] == 1


def test_the_bytes_are_the_same_on_a_worker_and_other_targets_may_be_globs(studio, worker):
    studio.write({"art/boat.gltf": boat(), "art/Maps/worn paint.png": image((0, 100, 0))})
    studio.build("**/*.mesh", "**/*.mat", "**/*.dds")
    expected = files_in(studio.out)
    studio.start_afresh()
    assert studio.build("**/*.mesh", "**/*.mat", "**/*.dds", *worker.only).remote > 0
    assert files_in(studio.out) == expected


def test_a_pack_holds_what_a_model_needs_and_none_of_its_sources(studio):
    studio.write({"kiln.toml": RULES + '[[rule]]\noutput = "all.pak"\nneeds = ["*.mesh"]\nprocessor = "pack"\n'})
    studio.write({"boat.gltf": boat(), "bones.fbx": (MODELS / "FBX/huesitos.fbx").read_bytes()})
    studio.build("all.pak")
    listing = " ".join(Pack(studio.out / "default/all.pak").entries)
    mentions(
        listing,
        "bones.model/Action.anim",
        "bones.model/model.skel",
        "imported/boat/hull.mat",
        "imported/boat/image_1.as-normal.dds",
    )
    assert ".source" not in listing


def test_own_materials_can_have_a_parent(studio):
    rules = RULES.replace('processor = "mesh"', 'processor = "mesh"\nsettings = { material_parent = "/base.mat.json" }')
    studio.write(
        {
            "kiln.toml": rules,
            "art/a.obj": TRIANGLE,
            "base.mat.json": '{"parameters": {"wetness": 1, "albedo": [0, 0, 0, 0]}}',
        }
    )
    studio.build("art/a.mesh")
    assert parameters(studio, "imported/art/a/oak.mat") == {"wetness": [1], "albedo": [1, 1, 1, 1]}


def test_an_artists_material_wins_and_editing_it_imports_nothing(studio):
    studio.write({"art/a.obj": TRIANGLE})
    studio.build()
    assert cooked(studio, "art/a.mesh")["parts"][0]["material"] == "imported/art/a/oak.mat"
    studio.write({"art/oak.mat.json": "{}"})
    studio.build()
    assert files_in(studio.out / "default").keys() == {"art/a.mesh", "art/oak.mat"}
    studio.write({"art/oak.mat.json": json.dumps({"parameters": {"roughness": 1}})})
    assert studio.build().counts == {"ran": 1, "up_to_date": 1}


@pytest.mark.parametrize(
    ("written", "real"),
    [
        (r"..\Maps\OAK.PNG", "art/maps/oak.png"),
        (r"C:\Users\Ann\game\art\maps\oak.png", "art/maps/oak.png"),
        ("/home/ann/Desktop/Old Oak.png", "art/props/old oak.png"),
        (r"-s 1 1 1 -clamp on \\server\share\oak.png", "art/props/Textures/oak.png"),
        ("../../../../oak.png", "art/props/a.fbm/oak.png"),
        ('"oak.tif"', "art/props/oak.png"),
    ],
)
def test_images_are_found_by_paths_from_other_machines(studio, written, real):
    library = f"\ufeffnewmtl oak\r\nKd 0.5 0.25 1\r\nd 0.75\r\nTr 0.75\r\nMAP_KD {written}\r\n"
    studio.write(
        {"art/props/a.obj": "mtllib D:\\work\\A.MTL\n" + TRIANGLE, "art/props/a.mtl": library, "oak.png": image("red")}
    )
    studio.write({real: image("blue")})
    assert "warning" not in studio.build().log
    assert textures(studio, "imported/art/props/a/oak.mat") == {"albedo": real.replace(".png", ".dds")}
    assert parameters(studio, "imported/art/props/a/oak.mat")["albedo"] == [0.5, 0.25, 1, 0.75]


def test_a_missing_image_warns_until_it_arrives(studio):
    studio.write({"a.obj": "mtllib a.mtl\n" + TRIANGLE, "a.mtl": "newmtl oak\nmap_Bump -bm 0.5 C:\\bumps.png\n"})
    mentions(studio.build().log, "a.mtl", r"'C:\bumps.png' is not in the project")
    assert textures(studio, "imported/a/oak.mat") == {}
    studio.write({"bumps.png": image((128, 128, 255))})
    studio.build()
    assert textures(studio, "imported/a/oak.mat") == {"normal": "bumps.as-normal.dds"}


def test_latin_1_names_become_utf_8(studio):
    studio.write(
        {"a.obj": ("mtllib a.mtl\n" + TRIANGLE.replace("oak", "chêne")).encode("latin-1"), "écorce.png": image("red")}
    )
    studio.write({"a.mtl": "newmtl chêne\nmap_Kd écorce.png".encode("latin-1")})
    studio.build()
    assert textures(studio, "imported/a/chêne.mat") == {"albedo": "écorce.dds"}


def test_one_fbx_yields_a_folder(project):
    shutil.copy(MODELS / "FBX/huesitos.fbx", project / "a.fbx")
    shutil.copy(MODELS / "FBX/embedded_ascii/box_embedded_texture_fragmented.fbx", project / "b.fbx")
    project.configure(
        {"output": "{path}/", "input": "{path}.fbx", "processor": "mesh", "settings": {"emit_materials": False}},
        targets=["*/*.mesh"],
    )
    assert project.build().counts == {"ran": 2}
    files = files_in(project.out / "default")
    assert {name for name in files if name.startswith("a/")} == {
        "a/model.mesh",
        "a/model.skel",
        "a/Action.anim",
        "a/Material.001.mat.json.source",
    }
    [embedded] = [data for name, data in files.items() if name.endswith(".png.source")]
    Image.open(io.BytesIO(embedded)).load()


def test_real_models_ship_without_a_written_material(studio):
    for name in (
        "FBX/spider.fbx",
        "FBX/box_orphant_embedded_texture.fbx",
        "glTF2/BoxTextured-glTF-Binary/BoxTextured.glb",
    ):
        studio.write({name: (MODELS / name).read_bytes()})
    studio.write(
        {
            f"OBJ/{path.name}": path.read_bytes()
            for path in (MODELS / "OBJ").iterdir()
            if path.suffix == ".jpg" or path.stem == "spider"
        }
    )
    assert "warning" not in studio.build().log

    def albedos(mesh):
        return {textures(studio, part["material"])["albedo"] for part in cooked(studio, mesh)["parts"]}

    assert albedos("FBX/spider.mesh") == albedos("OBJ/spider.mesh") >= {"OBJ/SpiderTex.dds", "OBJ/drkwood2.dds"}
    assert albedos("FBX/box_orphant_embedded_texture.mesh") == {
        "imported/FBX/box_orphant_embedded_texture/GridGrey.dds"
    }
    [logo] = albedos("glTF2/BoxTextured-glTF-Binary/BoxTextured.mesh")
    pixel(studio, logo)
