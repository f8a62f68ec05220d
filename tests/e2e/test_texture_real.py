"""Every image of three games, read back by Pillow and astcenc."""

import shutil

import numpy as np
import pytest
from PIL import Image

from harness.programs import NEVERBALL, REPOSITORY
from harness.textures import decode, psnr, read_ktx2, rgba, texture_rule

GAMES = {
    "neverball": (NEVERBALL / "data", 556),
    "supertux": (REPOSITORY / "build/games/supertux2", 2500),
    "tuxracer": (REPOSITORY / "build/games/etr", 100),
}
# The channels kept, then the least and the median PSNR.
EXPECTED = {
    "rgba8": (4, 48, 99),
    "bc1": (3, 15, 30),
    "bc3": (4, 17, 30),
    "bc4": (1, 25, 38),
    "bc5": (2, 25, 38),
    "bc7": (4, 17, 33),
    "astc6x6": (4, 14, 28),
}


def source_pixels(path) -> np.ndarray:
    with Image.open(path) as image:
        # Pillow would clip 16-bit grey rather than scale it.
        return np.asarray((image.point(lambda value: value / 257) if image.mode == "I" else image).convert("RGBA"))


@pytest.mark.large
@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("game", GAMES)
def test_independent_decoders_read_every_level(project, game, name):
    channels, worst, median = EXPECTED[name]
    folder, fewest = GAMES[game]
    images = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.suffix in (".png", ".jpg")]
    assert len(images) >= fewest, "run tests/fetch_neverball.sh build/neverball and tests/fetch_games.sh build/games"
    for image in images:
        (project / image).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / image, project / image)
    # Outputs keep the image's extension, since some images differ only by it.
    outputs = ["{path}.{type}.ktx2"] + ([] if name.startswith("astc") else ["{path}.{type}.dds"])
    rule = texture_rule(outputs, format=name, quality="fast") | {"input": "{path}.{type}", "each": {"type": ["png", "jpg"]}}
    project.configure(rule, targets=["**/*.ktx2"])
    project.build()

    scores = {}
    for start in range(0, len(images), 100):
        cooked = {image: read_ktx2(project.out / f"default/{image}.ktx2") for image in images[start : start + 100]}
        decoded = iter(decode([level for texture in cooked.values() for level in texture.levels]))
        for image, texture in cooked.items():
            top, *_ = [next(decoded) for _ in texture.levels]
            assert len(texture.levels) == max(texture.size).bit_length()
            assert len(outputs) == 1 or np.array_equal(rgba(project.out / f"default/{image}.dds"), top), image
            scores[image] = psnr(top[..., :channels], source_pixels(folder / image)[..., :channels])
    assert {image: score for image, score in scores.items() if score < worst} == {}
    assert np.median(list(scores.values())) > median
