"""docs/sample, and the demo that cooks it."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from harness.programs import BUILD, REPOSITORY
from harness.project import files_in, mentions


def copy_sample(destination: Path) -> None:
    built = shutil.ignore_patterns("out", ".kiln")
    shutil.copytree(REPOSITORY / "docs/sample", destination, ignore=built, dirs_exist_ok=True)


@pytest.fixture
def sample(project):
    copy_sample(project.root)
    return project


def test_meshes_pull_in_materials_and_materials_textures(sample, worker):
    sample.build("-p", "all", *worker.only)
    for platform, container in (("pc", "dds"), ("mobile", "ktx2")):
        assert files_in(sample.out / platform).keys() == {
            *(f"models/{name}.mesh" for name in ("crate", "gem", "ramp")),
            *(f"materials/{name}.mat" for name in ("crystal", "paint", "wood")),
            *(f"textures/{name}.{container}" for name in ("planks", "planks_normal", "sparkle", "stripes")),
            "text/credits.txt",
        }
    assert sample.build("-p", "all").counts == {"up_to_date": 22}


def test_editing_an_image_cooks_only_its_texture(sample):
    sample.build()
    Image.new("RGB", (8, 8), "red").save(sample / "textures/planks.png")
    assert sample.build().counts == {"ran": 1, "up_to_date": 10}
    with Image.open(sample.out / "pc/textures/planks.dds") as cooked:
        assert cooked.getpixel((0, 0)) == (255, 0, 0, 255)


def test_editing_a_gltf_buffer_cooks_its_mesh(sample):
    sample.build()
    sample.write({"models/gem.bin": (sample / "models/gem.bin").read_bytes() + bytes(4)})
    assert sample.build().counts == {"ran": 1, "up_to_date": 10}


@pytest.mark.parametrize("is_broken", [False, True])
def test_the_demo_leaves_no_worker_or_keys(launcher, tmp_path, is_broken):
    checkout, temporary = tmp_path / "checkout", tmp_path / "temporary"
    copy_sample(checkout / "docs/sample")
    shutil.copytree(REPOSITORY / "deploy", checkout / "deploy")
    temporary.mkdir()
    if is_broken:
        (checkout / "docs/sample/textures/planks.png").write_text("not an image")
    # A worker left running would hold standard error open, and this would not return.
    demo = launcher.run(checkout / "deploy/demo.sh", env={"KILN_BUILD_DIR": str(BUILD), "TMPDIR": str(temporary)})
    assert demo.status == int(is_broken), demo.stderr
    mentions(demo.stderr, "on workers", "planks.png" if is_broken else "nothing to do")
    assert list(temporary.iterdir()) == []
