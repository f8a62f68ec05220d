"""The texture processor's formats, and what it does to pixels on the way."""

import numpy as np
import pytest

from harness.project import files_in, mentions
from harness.textures import FORMATS, cook, decode, hdr_file, psnr, read_ktx2, refusals, rgba, saved, texture_rule, waves


def in_every_format(project, files: dict, formats=FORMATS, **settings) -> None:
    """Makes NAME.FORMAT.ktx2 of each image."""
    rule = texture_rule("{path}.{format}.ktx2", **settings)
    rule["each"] = {"format": {name: {"format": name} for name in formats}}
    project.configure(rule, targets=["*.ktx2"], plugins=[])
    project.write(files)


def cooked(project, name: str):
    return read_ktx2(project.out / "default" / f"{name}.ktx2")


def bumps(side: int) -> np.ndarray:
    y, x = np.mgrid[:side, :side]
    normals = np.stack([np.sin(x / 3 + y / 7), np.cos(y / 2 - x / 9), np.ones(x.shape)], -1)
    return normals / np.linalg.norm(normals, axis=-1, keepdims=True)


def vectors(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., :3] / 127.5 - 1


def mean_degrees(xy: np.ndarray, normals: np.ndarray) -> float:
    """The error that a shader would see after deriving Z."""
    z = np.sqrt(np.maximum(1 - np.sum(xy**2, -1, keepdims=True), 0))
    return np.degrees(np.arccos(np.minimum(np.sum(np.concatenate([xy, z], -1) * normals, -1), 1))).mean()


@pytest.mark.parametrize("srgb", [True, False])
def test_every_format_is_valid_ktx2_and_decodes_at_every_level(project, srgb):
    # The first is several strips of blocks, and ends inside a block both ways.
    files = {"big.png": saved(waves(203, 181)), "dot.png": saved(waves(1, 1)), "thin.png": saved(waves(2, 9))}
    in_every_format(project, files, srgb=srgb, quality="fast", alpha="data")
    project.build()
    for name in FORMATS:
        textures = [cooked(project, f"{image}.{name}") for image in ("big", "dot", "thin")]
        assert [(texture.format, len(texture.levels)) for texture in textures] == [(name, 8), (name, 1), (name, 4)]
        assert textures[0].srgb == (srgb and name not in ("rgba16f", "bc4", "bc5"))
        if name == "rgba16f":
            continue
        exact = [level for image in ("big", "dot", "thin") for level in cooked(project, f"{image}.rgba8").pixels()]
        channels = {"bc1": 3, "bc4": 1, "bc5": 2}.get(name, 4)
        decoded = decode([level for texture in textures for level in texture.levels])
        scores = [psnr(ours[..., :channels], theirs[..., :channels]) for ours, theirs in zip(decoded, exact)]
        assert scores[0] > 33 and min(scores) > 13, (name, scores)


def test_dds_holds_the_same_levels_and_refuses_astc(project):
    for name, code in [("bc7", 99), ("rgba16f", 10)]:
        project.configure(texture_rule(["{path}.dds", "{path}.ktx2"], format=name), targets=["*.dds"])
        project.write({"a.png": saved(waves(20, 12))})
        project.build()
        dds, texture = (project.out / "default/a.dds").read_bytes(), cooked(project, "a")
        assert (dds[84:88], int.from_bytes(dds[128:132], "little")) == (b"DX10", code)
        assert dds[148:] == b"".join(level.data for level in texture.levels)
        assert name == "rgba16f" or np.array_equal(rgba(dds), texture.pixels()[0])
    project.configure(texture_rule("{path}.dds", format="astc6x6"), targets=["*.dds"])
    mentions(project.fail().messages, "a.png", "DDS cannot hold astc6x6", ".ktx2")


@pytest.mark.parametrize("name", ["bc7", "astc6x6"])
def test_more_quality_is_closer(project, name):
    image = (waves(48, 48) + np.random.default_rng(1).integers(-25, 25, (48, 48, 4))).astype("u1")
    scores = [
        psnr(cook(project, {"a.png": saved(image)}, format=name, quality=quality, mips=False)["a"].pixels()[0], image)
        for quality in ("fast", "normal", "best")
    ]
    assert scores[0] < scores[1] < scores[2]


def test_the_bytes_are_the_same_wherever_they_are_cooked(project, worker):
    rgbe = np.random.default_rng(2).integers(120, 140, (9, 14, 4))
    files = {"a.png": saved(waves(150, 131)), "b.jpg": saved(waves(37, 21)[..., :3], "JPEG"), "c.hdr": hdr_file(rgbe)}
    files |= {"n.png": saved(bumps(20) * 127 + 128), "n.texture.json": '{"normal_map": true, "pack_normals": true}'}
    older_processor = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2"}
    results = []
    for isolate, options, env in [(False, [], {}), (False, ["-j", 1], older_processor), (True, [], {}), (False, worker.only, {})]:
        project.start_afresh()
        project.rule_keys = {"isolate": isolate}
        in_every_format(project, files, ["rgba16f", "bc3", "bc7", "astc4x4", "astc8x5"], alpha_cutoff=0.6, quality="fast")
        assert project.build(*options, env=env).counts == {"ran": 20}
        results.append(files_in(project.out))
    assert all(result == results[0] for result in results)


def test_normal_maps_are_linear_and_stay_unit_length(project):
    normals = bumps(64)
    files = {"a.png": saved(normals * 127.5 + 127.5), "short.png": saved(normals * 90 + 127.5)}
    files["no_blue.png"] = saved((normals * 127.5 + 127.5) * [1, 1, 0])
    average = normals.reshape(8, 8, 8, 8, 3).mean((1, 3))
    for texture in cook(project, files, format="rgba8", normal_map=True).values():
        levels = [vectors(level) for level in texture.pixels()]
        assert not texture.srgb
        assert np.abs(levels[0] - normals).max() < 0.02
        assert np.abs(levels[3] - average / np.linalg.norm(average, axis=-1, keepdims=True)).max() < 0.01
        assert all(np.abs(np.linalg.norm(level, axis=-1) - 1).max() < 0.008 for level in levels)

    flipped = cook(project, {}, format="rgba8", normal_map=True, flip_green=True)["a"].pixels()
    assert np.abs(vectors(flipped[0]) - normals * [1, -1, 1]).max() < 0.01
    assert np.array_equal(cook(project, {}, format="rgba8", flip_green=True)["a"].pixels()[0], rgba(files["a.png"]))


def test_a_normal_maps_alpha_is_no_weight_and_opposite_normals_face_up(project):
    files = {"a.png": saved([[[255, 127, 127, 255], [0, 128, 128, 0]]])}
    assert cook(project, files, format="rgba8", normal_map=True)["a"].pixels()[1].tolist() == [[[128, 128, 255, 128]]]
    mentions(refusals(project, {}, format="bc4", normal_map=True)["a"], "a.png", "bc5")


def test_packed_normals_are_closer_and_say_how_to_sample_them(project):
    normals, errors = bumps(64), {}
    for packed in (False, True):
        formats = ["bc3", "bc5", "bc7", "astc4x4"]
        in_every_format(project, {"a.png": saved(normals * 127.5 + 127.5)}, formats, normal_map=True, pack_normals=packed)
        project.build()
        for name in formats:
            texture = cooked(project, f"a.{name}")
            swizzle = texture.metadata.get("KTXswizzle", "rgba")
            assert swizzle == ("ag01" if packed and name != "bc5" else "rgba")
            xy = texture.pixels()[0][..., ["rgba".index(letter) for letter in swizzle[:2]]] / 127.5 - 1
            errors[name, packed] = mean_degrees(xy, normals)
    assert errors["bc5", True] == errors["bc5", False] < 3
    assert all(errors[name, True] < errors[name, False] * 0.7 for name in ("bc3", "astc4x4")), errors
    assert errors["bc7", True] < 5


@pytest.mark.parametrize("cutoff, share", [(0.5, 0.2), (0.8, 0.35), (0.2, 0.4)])
def test_mips_keep_the_coverage_of_an_alpha_test(project, cutoff, share):
    image = np.full((256, 256, 4), 90)
    noise = np.random.default_rng(3).random((256, 256))
    image[..., 3] = 255 * np.where(noise < share, 1, (1 - noise) * cutoff * 0.9)
    image[:32, :32, 3], image[-32:, -32:, 3] = 255, 0

    def alphas(**settings) -> list[np.ndarray]:
        return [level[..., 3] for level in cook(project, {"a.png": saved(image)}, format="rgba8", **settings)["a"].pixels()]

    def drift(levels: list[np.ndarray]) -> float:
        return max(abs(np.mean(level >= cutoff * 255) - np.mean(image[..., 3] >= cutoff * 255)) for level in levels)

    kept = alphas(alpha_cutoff=cutoff)
    assert drift(kept[:6]) < 0.02 and drift(alphas()[:6]) > 0.15
    assert drift(alphas(alpha_cutoff=cutoff, max_size=32)[:1]) < 0.02
    assert np.array_equal(kept[0], image[..., 3])
    assert all((level[0, 0], level[-1, -1]) == (255, 0) for level in kept[:6])


def test_max_size_leaves_out_the_larger_levels(project):
    files = {"wide.png": saved(waves(100, 30)), "tall.png": saved(waves(1, 64)), "fits.png": saved(waves(32, 32))}
    whole, small = cook(project, files), cook(project, files, max_size=32)
    assert {name: texture.size for name, texture in small.items()} == {"wide": (25, 7), "tall": (1, 32), "fits": (32, 32)}
    assert small["wide"].levels == whole["wide"].levels[2:] and small["fits"] == whole["fits"]
    assert cook(project, files, max_size=32, mips=False)["wide"].levels == whole["wide"].levels[2:3]


def test_size_limit_fails_by_name_unless_max_size_meets_it(project):
    files = {"art/huge.png": saved(waves(8, 65)), "art/fits.png": saved(waves(64, 64))}
    failed = refusals(project, files, size_limit=64)
    assert list(failed) == ["art/huge"]
    mentions(failed["art/huge"], "art/huge.png", "8x65", "size_limit of 64")
    assert cook(project, {}, size_limit=64, max_size=64)["art/huge"].size == (4, 32)
