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


def source_pixels(path) -> np.ndarray:
    with Image.open(path) as image:
        # Pillow would clip 16-bit grey rather than scale it.
        return np.asarray((image.point(lambda value: value / 257) if image.mode == "I" else image).convert("RGBA"))


@pytest.mark.large
@pytest.mark.parametrize("name, worst, median", [("rgba8", 48, 99), ("bc3", 17, 33), ("bc7", 20, 38), ("astc6x6", 14, 30)])
@pytest.mark.parametrize("game", GAMES)
def test_independent_decoders_read_every_level(project, game, name, worst, median):
    folder, fewest = GAMES[game]
    images = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.suffix in (".png", ".jpg")]
    assert len(images) >= fewest, "run tests/fetch_neverball.sh build/neverball and tests/fetch_games.sh build/games"
    for image in images:
        (project / image).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / image, project / image)
    outputs = ["{path}.ktx2"] + ([] if name.startswith("astc") else ["{path}.dds"])
    project.configure(texture_rule(outputs, format=name, quality="fast") | {"input": "{path}", "exclude": ["**/*.ktx2", "**/*.dds", "*.toml"]}, targets=["**/*.ktx2"])
    project.build()

    scores = {}
    for start in range(0, len(images), 100):
        cooked = {image: read_ktx2(project.out / f"default/{image}.ktx2") for image in images[start : start + 100]}
        decoded = iter(decode([level for texture in cooked.values() for level in texture.levels]))
        for image, texture in cooked.items():
            top, *_ = [next(decoded) for _ in texture.levels]
            assert len(texture.levels) == max(texture.size).bit_length()
            assert len(outputs) == 1 or np.array_equal(rgba(project.out / f"default/{image}.dds"), top), image
            scores[image] = psnr(top, source_pixels(folder / image))
    print(game, name, len(scores), min(scores.values()), np.median(list(scores.values())), sum(s < 99 for s in scores.values()))
    assert {image: score for image, score in scores.items() if score < worst} == {}
    assert np.median(list(scores.values())) > median
