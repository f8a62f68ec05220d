"""Real games' and tools' assets, cooked on a worker that has nothing but kiln-worker and its key."""

import math
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageChops, ImageStat

from harness.farm import asset_libraries
from harness.programs import REPOSITORY
from harness.project import files_in

NEVERBALL = REPOSITORY / "build/neverball/data"
ASSIMP_MODELS = Path("/usr/share/assimp/models")
BROKEN_MODELS = [
    "FBX/transparentTest.fbx",
    "glTF/BoxTextured-glTF-Binary/BoxTextured.glb",
    "glTF2/BoxWithInfinites-glTF-Binary/BoxWithInfinites.glb",
    "glTF2/IndexOutOfRange/*",
    "glTF2/MissingBin/*",
    "glTF2/RecursiveNodes/*",
    "glTF2/SchemaFailures/*",
    "glTF2/TestNoRootNode/NoScene.gltf",
    "glTF2/issue_3269/*",
    "glTF2/wrongTypes/*",
]

TEXTURES = {"output": "{path}.dds", "input": ["{path}.png", "{path}.jpg"], "processor": "texture"}
MESHES = {
    "output": "{path}.mesh",
    "input": ["{path}.obj", "{path}.gltf", "{path}.glb", "{path}.fbx"],
    "processor": "mesh",
    "settings": {"emit_materials": False},
}


def sources(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in suffixes)


def mean_squared_error(source: Path, cooked: Path) -> float:
    with Image.open(source) as before, Image.open(cooked) as after:
        assert after.format == "DDS" and after.size == before.size, cooked
        difference = ImageChops.difference(before.convert("RGBA"), after.convert("RGBA"))
    return sum(rms**2 for rms in ImageStat.Stat(difference).rms) / 4


def psnr(error: float) -> float:
    return 10 * math.log10(255**2 / error) if error else math.inf


@pytest.fixture
def neverball(project):
    assert NEVERBALL.is_dir(), "run tests/fetch_neverball.sh build/neverball"
    shutil.copytree(NEVERBALL, project / "data")
    return project


@pytest.fixture
def assimp(project):
    for folder in ("FBX", "glTF", "glTF2"):
        shutil.copytree(ASSIMP_MODELS / folder, project / folder)
    return project


@pytest.fixture
def cook_on_bare_worker(project, farm, tmp_path):
    def cook(count: int, origin: Path) -> None:
        worker = farm.start_bare(project.root, origin)
        assert any("assimp" in library.name for library in asset_libraries())
        assert not worker.sees(project / "kiln.toml")
        remote = project.build(*worker.only)
        assert (sum(remote.counts.values()), remote.remote) == (count, remote.counts["ran"])

        local = project.build("--no-cache", "--out", tmp_path / "local", "--state", tmp_path / "local-state")
        assert (local.counts, local.remote) == (remote.counts, 0)
        cooked, expected = files_in(project.out), files_in(tmp_path / "local")
        assert len(cooked) == count and cooked.keys() == expected.keys()
        assert [name for name in cooked if cooked[name] != expected[name]] == []
        assert project.build(*worker.only).counts == {"up_to_date": count}

    return cook


def test_neverball_cooks_on_a_bare_worker(neverball, cook_on_bare_worker):
    images, models = sources(neverball.root, ".png", ".jpg"), sources(neverball.root, ".obj")
    assert (len(images), len(models)) == (556, 43)
    neverball.configure(TEXTURES, MESHES, targets=["**/*.dds", "**/*.mesh"], plugins=[])
    cook_on_bare_worker(556 + 43, NEVERBALL)

    out = neverball.out / "default"
    errors = {name: mean_squared_error(neverball / name, out / name.with_suffix(".dds")) for name in images}
    assert {name: psnr(error) for name, error in errors.items() if psnr(error) < 22} == {}
    assert psnr(sum(errors.values()) / len(errors)) > 34
    assert {(out / name.with_suffix(".mesh")).read_bytes()[4:8] for name in models} == {b"KMSH"}


def test_uncompressed_textures_equal_their_png_sources(neverball):
    rule = TEXTURES | {"input": "{path}.png", "settings": {"format": "rgba8"}}
    neverball.configure(rule, targets=["**/*.dds"])
    images = sources(neverball.root, ".png")
    assert neverball.build().counts == {"ran": len(images)}
    out = neverball.out / "default"
    assert [name for name in images if mean_squared_error(neverball / name, out / name.with_suffix(".dds"))] == []


def test_good_gltf_and_fbx_cook_on_a_bare_worker(assimp, cook_on_bare_worker):
    assimp.configure(MESHES, targets=["**/*.mesh"], ignore=BROKEN_MODELS, plugins=[])
    cook_on_bare_worker(56, ASSIMP_MODELS)


def test_each_broken_model_is_named_and_stops_no_other(assimp, worker):
    assimp.configure(MESHES, targets=["**/*.mesh"])
    models = sources(assimp.root, ".gltf", ".glb", ".fbx")
    broken = [name for name in models if any(name.match(pattern) for pattern in BROKEN_MODELS)]
    result = assimp.fail(*worker.only)
    assert result.counts == {"ran": 56, "failed": 16}
    for name in broken:
        assert str(name) in result.failures[str(name.with_suffix(".mesh"))]
