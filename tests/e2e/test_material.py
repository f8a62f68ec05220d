"""Materials' parents and shaders, read back with flatc. tests/processors covers the rest."""

import json

import pytest

from harness.cooked import decode
from harness.project import files_in, mentions, script
from test_shader import SHADERS, VARIANTS, constant, fragment

MATERIALS = {"output": "{path}.mat", "input": ["{path}.mat.json", "{path}.json"], "exclude": "**/*.mat.mat", "processor": "material"}
STAND_INS = [script("{path}.dds", run="say texture"), script("{path}.spv", run="say shader")]

FAMILY = {
    "base/root.json": {
        "textures": {"albedo": "grey.png", "normal": "flat.png", "detail": "noise.png"},
        "parameters": {"rough": 1, "metal": 0, "lit": True},
        "shaders": {"vertex": "lit.vert", "pixel": {"source": "lit.frag.hlsl", "variants": ["FOG", "SHADOW"]}},
    },
    "base/stone/stone.mat.json": {"parent": "../root.mat", "parameters": {"rough": 0.5, "lit": None}},
    "art/rock.mat.json": {
        "parent": "/base/stone/stone.mat",
        "textures": {"albedo": "rock.png", "detail": None},
        "shaders": {"pixel": {"variants": {"SHADOW": False, "LIGHTS": 4, "AO": True}}},
    },
}


def write(project, materials: dict[str, dict]) -> None:
    project.write({name: json.dumps(material, indent=1) for name, material in materials.items()})


@pytest.fixture
def family(project):
    project.configure(MATERIALS, *STAND_INS, targets=["art/*.mat"])
    write(project, FAMILY)
    return project


def test_a_child_replaces_and_removes_what_it_inherits(family):
    family.build()
    rock = decode(family.out / "default/art/rock.mat")
    assert {entry["name"]: entry["numbers"] for entry in rock["parameters"]} == {"metal": [0], "rough": [0.5]}
    assert rock["textures"] == [{"name": "albedo", "texture": "art/rock.dds"}, {"name": "normal", "texture": "base/flat.dds"}]
    shaders = ["base/lit.vert.spv", "base/lit.frag+AO+FOG+LIGHTS=4.spv"]
    assert [rock["vertex_shader"], rock["pixel_shader"]] == shaders
    assert set(files_in(family.out / "default")) == {"art/rock.mat", "art/rock.dds", "base/flat.dds", *shaders}


@pytest.mark.parametrize("parent, rough", [("oak", 1), ("oak.001", 2), ("oak.001.mat", 2)])
def test_a_parent_may_be_named_without_extensions(family, parent, rough):
    parents = {"oak.json": {"parameters": {"rough": 1}}, "oak.001.mat.json": {"parameters": {"rough": 2}}}
    write(family, parents | {"child.mat.json": {"parent": parent}})
    family.build("child.mat")
    assert decode(family.out / "default/child.mat")["parameters"][0]["numbers"] == [rough]


def test_editing_an_ancestor_cooks_only_its_descendants(family):
    write(family, {"art/other.json": {}})
    family.build()
    write(family, {"base/root.json": FAMILY["base/root.json"] | {"parameters": {"metal": 1}}})
    assert family.build().counts == {"ran": 1, "up_to_date": 5}
    assert decode(family.out / "default/art/rock.mat")["parameters"][0]["numbers"] == [1]


def test_a_parent_may_be_generated(family):
    family.configure(MATERIALS, script("made.json", "made.src"))
    family.write({"made.src": 'say {"parameters": {"a": 7}}', "a.json": '{"parent": "made.json"}'})
    assert family.build("a.mat").counts == {"ran": 2}
    assert decode(family.out / "default/a.mat")["parameters"][0]["numbers"] == [7]


@pytest.mark.parametrize("pixel, name", [
    (None, None),
    ("own.FRAG", "art/own.frag.spv"),
    ("own.frag.spv", "art/own.frag.spv"),
    ({"source": "both.hlsl"}, "art/both.frag+FOG+SHADOW.spv"),
    ({"variants": ["Z=1", "A=0.5"]}, "base/lit.frag+A=0.5+Z.spv"),
])
def test_a_child_may_change_a_shader_or_its_variants(family, pixel, name):
    write(family, {"art/rock.mat.json": {"parent": "../base/root.json", "shaders": {"pixel": pixel}}})
    family.build()
    assert decode(family.out / "default/art/rock.mat").get("pixel_shader") == name


def test_materials_that_name_the_same_variants_share_one_shader(project):
    project.configure(MATERIALS, SHADERS, VARIANTS, targets=["*.mat"])
    project.write({"lit.frag": fragment("FOG + LIGHTS")})
    lists = {"a.json": ["FOG", "LIGHTS=4"], "b.json": ["LIGHTS=4", "FOG=1"], "c.json": {"LIGHTS": "4", "FOG": True}}
    write(project, {name: {"shaders": {"pixel": {"source": "lit.frag", "variants": named}}} for name, named in lists.items()})
    assert project.build().counts == {"ran": 4}
    assert constant(project, "lit.frag+FOG+LIGHTS=4.spv") == 5
    project.write({"lit.frag": fragment("FOG * LIGHTS")})
    assert project.build().counts == {"ran": 1, "up_to_date": 3}


def test_mistakes_are_blamed_on_the_file_that_holds_them(family):
    def variants(*names: str) -> dict:
        return {"shaders": {"pixel": {"source": "a.frag", "variants": names}}}

    cases = {
        "self": ({"parent": "self.json"}, "art/self.json:2: 'parent' makes a cycle: art/self.json -> art/self.json"),
        "ring": ({"parent": "/x.json"}, "y.json:2: 'parent' makes a cycle: x.json -> y.json -> x.json"),
        "long": ({"parent": "/0.json"}, "63.json:2: 'parent' makes a chain of more than 64 parents"),
        "orphan": ({"parent": "none.mat"}, "art/orphan.json:2: 'parent' names 'art/none.mat', but there is no"),
        "heir": ({"parent": "/bad.json"}, "bad.json:3: 'a' must be the path of a file"),
        "stage": ({"shaders": {"vertex": "a.frag"}}, "stage.json:3: 'vertex' must name a .vert shader"),
        "source": ({"shaders": {"pixel": {"variants": []}}}, "source.json:3: 'pixel' needs 'source'"),
        "twice": (variants("A", "A=2"), "twice.json:7: 'variants' names A twice"),
        "macro": (variants("a b"), "macro.json:6: 'variants' holds 'a b', which is not a macro's name"),
        "value": (variants("A=1/2"), "value.json:6: 'variants' must give A a value of letters"),
        "many": (variants(*(f"OPTION_{i}" for i in range(30))), "a file name of more than 255 bytes"),
    }
    write(family, {f"art/{name}.json": material for name, (material, _) in cases.items()})
    write(family, {"x.json": {"parent": "y.json"}, "y.json": {"parent": "x.json"}, "bad.json": {"textures": {"a": 1}}})
    write(family, {f"{i}.json": {"parent": f"{i + 1}.json"} for i in range(70)})
    failures = family.fail().failures
    for name, (_, message) in cases.items():
        mentions(failures[f"art/{name}.mat"], message)


def test_removing_what_is_not_inherited_is_a_warning(family):
    write(family, {"art/rock.mat.json": {"parent": "/base/root.json", "textures": {"albdo": None}}})
    mentions(family.build().log, "rock.mat.json:4: ", "'albdo' is null, but no parent sets it")


def test_bytes_do_not_depend_on_the_place(family, worker):
    family.build()
    expected = files_in(family.out)
    for keys, options in [({"isolate": True}, []), ({}, worker.only)]:
        family.start_afresh()
        family.configure(MATERIALS | keys, *STAND_INS, targets=["art/*.mat"])
        family.build(*options)
        assert files_in(family.out) == expected
