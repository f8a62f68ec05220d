"""Profiles: JSON files that override a rule's settings for one image or a folder."""

import json

import pytest

from harness.project import mentions
from harness.textures import cook, read_ktx2, refusals, saved, texture_rule, waves

IMAGE = saved(waves(32, 32)[..., :3])
NAMES = ["top", "art/wall", "art/rock", "art/ui/icon", "art/ui/deep/dot", "artwork/other"]


def test_the_nearest_profile_governs_and_recooks_exactly_its_images(anywhere, project):
    cook(project, {f"{name}.png": IMAGE for name in NAMES})

    def after(profile: str, max_size: int | None) -> tuple:
        if max_size is None:
            project.remove(profile)
        else:
            project.write({profile: json.dumps({"max_size": max_size})})
        counts = project.build().counts
        sides = [read_ktx2(project.out / f"default/{name}.ktx2").size[0] for name in NAMES]
        return len(NAMES) - counts.get("up_to_date", 0), sides

    assert after("art/texture.json", 16) == (4, [32, 16, 16, 16, 16, 32])
    assert after("art/ui/texture.json", 8) == (2, [32, 16, 16, 8, 8, 32])
    assert after("art/rock.texture.json", 4) == (1, [32, 16, 4, 8, 8, 32])
    assert after("texture.json", 2) == (2, [2, 16, 4, 8, 8, 2])
    assert after("art/texture.json", 1) == (1, [2, 1, 4, 8, 8, 2])
    assert after("art/ui/texture.json", None) == (2, [2, 1, 4, 1, 1, 2])
    assert after("art/ui/deep/unrelated.texture.json", 8) == (0, [2, 1, 4, 1, 1, 2])


def test_a_profile_equals_the_same_settings_in_a_rule_however_it_is_saved(project):
    settings = {"format": "bc7", "quality": "fast", "mips": False, "max_size": 16, "alpha_cutoff": 0.3, "srgb": False}
    image = saved(waves(32, 32))
    expected = cook(project, {"a.png": image}, **settings)["a"]
    windows = "\ufeff// For the leaves\r\n" + json.dumps(settings | {"$schema": "x"}, indent=1).replace("\n", "\r\n")
    assert cook(project, {"a.texture.json": windows})["a"] == expected
    assert cook(project, {"a.texture.json": '{"format": "bc7"}'}, **settings | {"format": "bc1"})["a"] == expected


def test_profiles_can_be_renamed_or_turned_off(project):
    files = {"a.png": IMAGE, "texture.json": '{"max_size": 4}', "import.json": '{"max_size": 8}'}
    assert cook(project, files, profile="import.json")["a"].size == (8, 8)
    assert cook(project, files, profile="")["a"].size == (32, 32)


@pytest.fixture
def two_platforms(project):
    rule = texture_rule(format="bc7", normal_format="bc5", quality="fast", platform="{platform}")
    rule["platform"] = {"mobile": {"settings": {"format": "astc6x6", "normal_format": "astc4x4"}}}
    project.configure(rule, targets=["*.ktx2"], platforms=["pc", "mobile"])
    project.write({"a.png": IMAGE})
    return project


@pytest.mark.parametrize(
    "profile, pc, mobile",
    [
        ({}, ("bc7", 32), ("astc6x6", 32)),
        ({"normal_map": True, "max_size": 16}, ("bc5", 16), ("astc4x4", 16)),
        ({"max_size": 16, "platform": {"mobile": {"max_size": 8}}}, ("bc7", 16), ("astc6x6", 8)),
        ({"normal_map": True, "format": "rgba8"}, ("rgba8", 32), ("rgba8", 32)),
        ({"format": "bc1", "platform": {"mobile": {"format": "astc8x8"}}}, ("bc1", 32), ("astc8x8", 32)),
    ],
)
def test_each_platform_keeps_formats_that_it_can_read(two_platforms, profile, pc, mobile):
    two_platforms.write({"texture.json": json.dumps(profile)})
    two_platforms.build("-p", "pc", "-p", "mobile")
    textures = [read_ktx2(two_platforms.out / platform / "a.ktx2") for platform in ("pc", "mobile")]
    assert [(texture.format, texture.size[0]) for texture in textures] == [pc, mobile]


def test_a_desktop_format_is_never_forced_on_mobile(two_platforms):
    two_platforms.write({"texture.json": '{\n"format": "bc1"}'})
    two_platforms.build("-p", "pc")
    mentions(two_platforms.fail("-p", "mobile").messages, "texture.json:2", "bc1", "astc6x6", '"platform"')


def test_mistakes_in_a_profile_are_blamed_on_their_line(project):
    cases = {
        '"max_sise": 4': "max_size",
        '"max_size": 0': "from 1 to 16384",
        '"format": "BC7"': "bc7",
        '"mips": "no"': "true or false",
        '"alpha_cutoff": 128': "from 0 to 1",
        '"size_limit": 16384': "not a key",
        '"platform": {"console": {"mips": 1}}': "true or false",
        '"platform": "pc"': "an object",
        '"platform": {"PC": {}}': "differs only in case",
        '"mips" true': "",
    }
    files = {f"{index}.texture.json": f"{{\n{text}}}" for index, text in enumerate(cases)}
    failed = refusals(project, files | {f"{index}.png": IMAGE for index in range(len(cases))}, platform="pc")
    for index, hint in enumerate(cases.values()):
        mentions(failed[str(index)], f"{index}.texture.json:2", hint)
    mentions(refusals(project, {"0.texture.json": '{"platform": {}}'})["0"], 'platform = "{platform}"')
