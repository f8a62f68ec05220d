"""What the texture processor reads: every kind of PNG, JPEG as libjpeg reads it, and HDR."""

import itertools
import struct
import subprocess

import numpy as np

from harness.project import mentions
from harness.textures import cook, hdr_file, png_file, refusals, rgba, saved, texture_rule, waves

CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
DEPTHS = {0: [1, 2, 4, 8, 16], 2: [8, 16], 3: [1, 2, 4, 8], 4: [8, 16], 6: [8, 16]}
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def filtered(values: np.ndarray, depth: int) -> bytes:
    """One pass of a PNG, whose rows take the five filters in turn."""
    if values.size == 0:
        return b""
    bits = values[..., None] >> np.arange(depth)[::-1] & 1
    rows = np.packbits(bits.reshape(len(values), -1), axis=1).astype(int)
    stride = max(values.shape[2] * depth // 8, 1)
    padded = np.pad(rows, ((1, 0), (stride, 0)))
    near = np.stack([padded[1:, :-stride], padded[:-1, stride:], padded[:-1, :-stride]])
    left, top, corner = near
    guesses = [0 * left, left, top, (left + top) // 2, np.choose(np.abs(near - (left + top - corner)).argmin(0), near)]
    return b"".join(bytes([(y + 4) % 5, *(row - guesses[(y + 4) % 5][y]) % 256]) for y, row in enumerate(rows))


def random_png(random, colour_type: int, depth: int, size: tuple, interlaced: bool, transparent: bool) -> tuple:
    """A file, and its pixels from 0 to 1."""
    most, chunks = 2**depth - 1, {}
    # Few values, so that Paeth's distances tie and the transparent colour recurs.
    values = random.choice([0, 1, most // 2, most - 1, most, *random.integers(0, most, 2)], (*size[::-1], CHANNELS[colour_type]))
    pixels = np.ones((*size[::-1], 4))
    if colour_type == 3:
        palette = random.integers(0, 256, (most + 1, 4))
        palette[most if transparent else 0 :, 3] = 255
        chunks = {"PLTE": bytes(palette[:, :3].flat)} | ({"tRNS": bytes(palette[:most, 3].flat)} if transparent else {})
        pixels = palette[values[..., 0]] / 255
    elif colour_type in (4, 6):
        pixels[..., :3], pixels[..., 3] = values[..., :-1] / most, values[..., -1] / most
    else:
        pixels[..., :3] = values / most
        if transparent:
            chunks = {"tRNS": values[0, 0].astype(">u2").tobytes()}
            pixels[(values == values[0, 0]).all(-1), 3] = 0
    passes = ADAM7 if interlaced else [(0, 0, 1, 1)]
    rows = b"".join(filtered(values[y::down, x::across], depth) for x, y, across, down in passes)
    return png_file(size, depth, colour_type, rows, interlaced, **chunks), pixels


def light(rgbe: np.ndarray) -> np.ndarray:
    return rgbe[..., :3] * 2.0 ** (rgbe[..., 3:] - 136)


def test_every_kind_of_png(project):
    random = np.random.default_rng(4)
    kinds = [(colour_type, depth) for colour_type in DEPTHS for depth in DEPTHS[colour_type]]
    cases = itertools.product(kinds, [(1, 1), (3, 2), (21, 19)], [False, True], [False, True])
    images = {"-".join(map(str, (*kind, size[0], *flags))): random_png(random, *kind, size, *flags) for kind, size, *flags in cases}
    files = {f"{name}.png": file for name, (file, _) in images.items()}
    narrow = cook(project, files, format="rgba8", mips=False)
    deep = cook(project, files, format="rgba16f", mips=False, srgb=False, alpha="data")
    for name, (file, pixels) in images.items():
        assert np.abs(narrow[name].pixels()[0] - pixels * 255).max() < 0.501, name
        assert np.array_equal(deep[name].pixels()[0], pixels.astype("f4").astype("f2")), name
        if "-8-" in name:
            assert np.array_equal(narrow[name].pixels()[0], rgba(file)), name


def test_half_floats_hold_linear_light_with_all_of_a_16_bit_pngs_precision(project):
    values = np.arange(65536).reshape(256, 256, 1)
    file = png_file((256, 256), 16, 0, filtered(values, 16))
    stored = values[..., 0] / 65535
    as_data = cook(project, {"a.png": file}, format="rgba16f", srgb=False)["a"].pixels()
    assert np.array_equal(as_data[0][..., 1], stored.astype("f4").astype("f2"))
    linear = np.where(stored <= 0.04045, stored / 12.92, ((stored + 0.055) / 1.055) ** 2.4)
    as_colour = cook(project, {}, format="rgba16f")["a"].pixels()
    assert np.allclose(as_colour[0][..., 1], linear, rtol=2**-11, atol=2**-24)
    assert np.allclose(as_colour[-1], [linear.mean()] * 3 + [1], rtol=2**-11)


def test_a_png_with_valid_checksums_can_still_be_wrong(project):
    cases = {
        "not in the palette": png_file((2, 1), 8, 3, b"\0\0\1", PLTE=b"abc"),
        "unknown row filter": png_file((2, 1), 8, 0, b"\5ab"),
        "ends before the picture": png_file((16384, 16384), 16, 6, b"\0ab"),
        "compressed data is invalid": png_file((2, 1), 8, 0, bytes(1 << 20)),
        "bad colour type or depth": png_file((2, 1), 4, 2, bytes(4)),
    }
    failed = refusals(project, {f"{index}.png": file for index, file in enumerate(cases.values())})
    for index, cause in enumerate(cases):
        mentions(failed[str(index)], f"{index}.png", "corrupt PNG", cause)


def test_jpeg_equals_what_pillow_reads(project):
    image = np.random.default_rng(5).integers(0, 256, (19, 37, 3))
    files = {
        f"{subsampling}{progressive}.jpg": saved(image, "JPEG", subsampling=subsampling, progressive=progressive)
        for subsampling in (0, 1, 2)
        for progressive in (False, True)
    }
    files["grey.jpg"] = saved(image[..., 0], "JPEG")
    files["padded.jpg"] = files["grey.jpg"].replace(b"\xff\xda", b"\0\0\0\xff\xda")
    for name, texture in cook(project, files, format="rgba8", mips=False).items():
        assert np.array_equal(texture.pixels()[0], rgba(files[f"{name}.jpg"])), name


def test_jpeg_that_would_be_misread_or_take_for_ever_is_refused(project):
    plain, progressive = (saved(waves(8, 8)[..., 0], "JPEG", progressive=flag) for flag in (False, True))
    cmyk = subprocess.run(["convert", "xc:red", "-colorspace", "CMYK", "jpg:-"], capture_output=True, check=True).stdout
    # Each scan holds one coefficient of the one block: the first 63 all but its last bit, and the rest that bit.
    head = progressive[: progressive.index(b"\xff\xc4", progressive.index(b"\xff\xda"))]
    end_of_block = b"\xff\xc4\0\x14\x10\1" + bytes(16)
    scans = [b"\xff\xda\0\x08\1\1\0" + bytes([at, at, bits, 0x7F]) for bits in (0x01, 0x10) for at in range(1, 64)]
    cases = {
        "CMYK": cmyk,
        "arithmetic": plain.replace(b"\xff\xc0", b"\xff\xc9"),
        "lossless": plain.replace(b"\xff\xc0", b"\xff\xc3"),
        "over 100 scans": head + end_of_block + b"".join(scans) + b"\xff\xd9",
    }
    failed = refusals(project, {f"{index}.jpg": file for index, file in enumerate(cases.values())})
    for index, cause in enumerate(cases):
        mentions(failed[str(index)], f"{index}.jpg", cause)


def test_hdr_keeps_its_range_whatever_the_format(project):
    rgbe = np.random.default_rng(6).integers([0, 0, 128, 100], [256, 256, 256, 144], (16, 24, 4))
    files = {"a.hdr": hdr_file(rgbe), "turned.hdr": hdr_file(rgbe[::-1, ::-1], "+Y {} -X {}")}
    textures = cook(project, files, format="rgba16f")
    levels = textures["a"].pixels()
    assert np.array_equal(levels[0][..., :3], light(rgbe).astype("f2"))
    assert np.allclose(levels[3][..., :3], light(rgbe).reshape(2, 8, 3, 8, 3).mean((1, 3)), rtol=2**-10)
    assert all((level[..., 3] == 1).all() for level in levels)
    assert textures["turned"] == textures["a"] == cook(project, {}, format="bc7")["a"]


def test_hdr_is_cut_to_what_the_format_holds(project):
    files = {"sun.hdr": hdr_file(np.array([[[128, 0, 0, 255], [0, 128, 64, 128]]]))}
    project.configure(texture_rule(), targets=["*.ktx2"])
    project.write(files)
    mentions(project.build().log, "sun.hdr", "cut to 65504")
    assert cook(project, files)["sun"].pixels()[0].tolist() == [[[65504, 0, 0, 1], [0, 0.5, 0.25, 1]]]
    cut = cook(project, files, format="rgba8", keep_hdr=False)["sun"]
    assert cut.srgb and [level.tolist() for level in cut.pixels()] == [[[[255, 0, 0, 255], [0, 188, 137, 255]]], [[[188, 137, 99, 255]]]]


def test_hdr_runs_of_both_kinds(project):
    image = waves(300, 7)[..., :3]
    image[:, 40:200] = 77
    # ImageMagick writes runs for each channel.
    runs = subprocess.run(["convert", "png:-", "hdr:-"], input=saved(image), capture_output=True, check=True).stdout
    theirs = subprocess.run(["convert", "hdr:-", "-set", "colorspace", "sRGB", "-depth", "16", "-endian", "LSB", "rgb:-"], input=runs, capture_output=True, check=True)
    assert len(runs) < 300 * 7 * 3
    old = b"#?RGBE\n\n-Y 1 +X 300\n" + bytes([128, 64, 32, 130, 1, 1, 1, 43, 1, 1, 1, 1])
    textures = cook(project, {"runs.hdr": runs, "old.hdr": old})
    assert np.allclose(textures["runs"].pixels()[0][..., :3].flat, np.frombuffer(theirs.stdout, "<u2") / 65535, atol=1e-4)
    assert (textures["old"].pixels()[0] == [2, 1, 0.5, 1]).all()


def test_bad_hdr_is_named(project):
    def planar(data: bytes, width: int = 8) -> bytes:
        return b"#?RADIANCE\n\n-Y 1 +X 8\n\2\2" + struct.pack(">H", width) + data

    good = planar(b"\x88a\x08abcdefgh\x88c\x88\x80")
    flat = hdr_file(np.full((2, 2, 4), 128))
    cases = [(file[:size], "truncated HDR") for file in (good, flat) for size in range(2, len(file))] + [
        (planar(b"\x89a" * 4), "a run does not fit"),
        (planar(bytes(99)), "a run does not fit"),
        (b"#?\n\n-Y 1 +X 2\nabcd" + b"\1\1\1\0" * 9, "a run does not fit"),
        (planar(b"\x88a" * 4, width=9), "wrong length"),
        (flat.replace(b"rgbe", b"xyze"), "XYZE"),
        (flat.replace(b"\n", b"\r\n"), "line ends"),
        (flat.replace(b"-Y 2 +X", b"+X 2 -Y"), "rotated"),
        (flat.replace(b"+X 2", b"+X x"), "no size"),
        (flat.replace(b"+X 2", b"+X 99999"), "99999x2"),
    ]
    failed = refusals(project, {"good.hdr": good} | {f"{index}.hdr": file for index, (file, _) in enumerate(cases)})
    assert "good" not in failed
    for index, (_, cause) in enumerate(cases):
        mentions(failed[str(index)], f"{index}.hdr", cause)
