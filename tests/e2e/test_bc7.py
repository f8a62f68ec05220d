"""The quality of BC7 textures on real games' images, as Pillow decodes them."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from harness.programs import BUILD, REPOSITORY
from test_real_assets import NEVERBALL, TEXTURES, mean_squared_error, psnr, sources

SUPERTUX = REPOSITORY / "build/games/supertux2/images"
DDS_HEADER = 148


def cook(project, folder: Path, names: list[Path], quality: str = "normal") -> tuple[int, float]:
    """Cooks the images whose sides are divisible by four, and gives their number and pooled RGBA PSNR."""
    assert names, "run tests/fetch_neverball.sh build/neverball and tests/fetch_games.sh build/games"
    areas = {}
    for name in names:
        with Image.open(folder / name) as image:
            if image.width % 4 == image.height % 4 == 0:
                copy = shutil.copy(folder / name, project / f"{len(areas)}{name.suffix}")
                areas[copy] = image.width * image.height
    settings = {"format": "bc7", "quality": quality, "mips": False}
    project.configure(TEXTURES | {"settings": settings}, targets=["*.dds"], plugins=[])
    project.build()
    out = project.out / "default"
    error = sum(area * mean_squared_error(path, out / f"{path.stem}.dds") for path, area in areas.items())
    return len(areas), psnr(error / sum(areas.values()))


@pytest.mark.parametrize("quality, floor", [("fast", 47.2), ("normal", 48.1), ("best", 48.4)])
def test_neverball_textures_keep_their_quality(project, quality, floor):
    folder = NEVERBALL / "textures"
    count, decibels = cook(project, folder, sources(folder, ".png", ".jpg"), quality)
    assert count == 194 and decibels > floor


def test_supertux_images_keep_their_quality(project):
    _, decibels = cook(project, SUPERTUX, sources(SUPERTUX, ".png", ".jpg"))
    assert decibels > 45.4


def test_the_benchmark_decodes_every_mode_as_pillow_does(project, launcher):
    # No JPEG files, whose pixels depend on who reads them.
    _, decibels = cook(project, SUPERTUX, sources(SUPERTUX, ".png")[::30])
    first_bytes = {byte for path in project.out.rglob("*.dds") for byte in path.read_bytes()[DDS_HEADER::16]}
    assert {byte & -byte for byte in first_bytes} == {1 << mode for mode in range(8)}

    report = launcher.run(BUILD / "bin/kiln_bench_bc7", project.root, "normal")
    assert report.status == 0, report.stderr
    assert float(report.stdout.splitlines()[-1].split()[2]) == pytest.approx(decibels, abs=0.0006)
