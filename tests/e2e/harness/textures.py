"""Cooks images, and reads DDS and KTX2 files strictly and without any of Kiln's code."""

import io
import math
import struct
import subprocess
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

ASTC_BLOCKS = [(4, 4), (5, 4), (5, 5), (6, 5), (6, 6), (8, 5), (8, 6), (8, 8)]
RGBA = [(0, 8, 0), (8, 8, 1), (16, 8, 2), (24, 8, 15)]


@dataclass
class Format:
    """As the Vulkan and Khronos Data Format specifications define it."""

    vulkan: tuple  # Linear, then sRGB if there is one
    model: int
    block: tuple
    block_bytes: int
    samples: list  # Bit offset, bit length, channel


FORMATS = {
    "rgba8": Format((37, 43), 1, (1, 1), 4, RGBA),
    "rgba16f": Format((97,), 1, (1, 1), 8, [(2 * offset, 16, channel) for offset, _, channel in RGBA]),
    "bc1": Format((131, 132), 128, (4, 4), 8, [(0, 64, 0)]),
    "bc3": Format((137, 138), 130, (4, 4), 16, [(0, 64, 15), (64, 64, 0)]),
    "bc4": Format((139,), 131, (4, 4), 8, [(0, 64, 0)]),
    "bc5": Format((141,), 132, (4, 4), 16, [(0, 64, 0), (64, 64, 1)]),
    "bc7": Format((145, 146), 134, (4, 4), 16, [(0, 128, 0)]),
} | {
    f"astc{x}x{y}": Format((157 + 2 * index, 158 + 2 * index), 162, (x, y), 16, [(0, 128, 0)])
    for index, (x, y) in enumerate(ASTC_BLOCKS)
}


@dataclass
class Level:
    format: str
    srgb: bool
    width: int
    height: int
    data: bytes


@dataclass
class Ktx2:
    format: str
    srgb: bool
    size: tuple
    metadata: dict
    levels: list[Level]

    def pixels(self) -> list[np.ndarray]:
        return decode(self.levels)


def check_descriptor(descriptor: bytes, name: str, srgb: bool) -> None:
    known = FORMATS[name]
    size = 24 + 16 * len(known.samples)
    assert len(descriptor) == 4 + size
    assert struct.unpack_from("<IIHH", descriptor) == (4 + size, 0, 2, size)
    assert tuple(descriptor[12:16]) == (known.model, 1, 2 if srgb else 1, 0)
    assert tuple(descriptor[16:28]) == (known.block[0] - 1, known.block[1] - 1, 0, 0, known.block_bytes, *[0] * 7)
    for sample, (offset, bits, channel) in zip(struct.iter_unpack("<HBBI8s", descriptor[28:]), known.samples):
        if name == "rgba16f":
            qualifiers, bounds = 0x80 | 0x40, struct.pack("<ff", -1, 1)
        else:
            qualifiers, bounds = 0x10 if srgb and channel == 15 else 0, struct.pack("<II", 0, 2 ** min(bits, 32) - 1)
        assert sample == (offset, bits - 1, channel | qualifiers, 0, bounds)


def read_ktx2(path: Path) -> Ktx2:
    """Accounts for every byte of the file, in the order that the KTX 2.0 specification gives."""
    content = path.read_bytes()
    file = io.BytesIO(content)

    def fields(layout: str) -> tuple:
        return struct.unpack(layout, file.read(struct.calcsize(layout)))

    def align(multiple: int) -> None:
        count = -file.tell() % multiple
        assert file.read(count) == bytes(count)

    assert file.read(12) == b"\xabKTX 20\xbb\r\n\x1a\n"
    vulkan, type_size, width, height, depth, layers, faces, level_count, scheme = fields("<9I")
    [(name, known)] = [(name, known) for name, known in FORMATS.items() if vulkan in known.vulkan]
    srgb = known.vulkan.index(vulkan) == 1
    assert (type_size, depth, layers, faces, scheme) == (2 if name == "rgba16f" else 1, 0, 0, 1, 0)
    assert width > 0 and height > 0 and 1 <= level_count <= max(width, height).bit_length()
    descriptor_offset, descriptor_length, metadata_offset, metadata_length = fields("<4I")
    assert fields("<2Q") == (0, 0)
    index = [fields("<3Q") for _ in range(level_count)]

    assert file.tell() == descriptor_offset
    check_descriptor(file.read(descriptor_length), name, srgb)
    assert file.tell() == metadata_offset
    entries = []
    while file.tell() < metadata_offset + metadata_length:
        key, value, rest = file.read(fields("<I")[0]).decode().split("\0")
        assert rest == "" and key in ("KTXswizzle", "KTXwriter")
        entries.append((key, value))
        align(4)
    assert file.tell() == metadata_offset + metadata_length
    assert entries == sorted(dict(entries).items()) and "KTXwriter" in dict(entries)

    levels = []
    for number in reversed(range(level_count)):
        align(math.lcm(known.block_bytes, 4))
        size = max(width >> number, 1), max(height >> number, 1)
        length = math.prod(math.ceil(side / block) for side, block in zip(size, known.block)) * known.block_bytes
        assert index[number] == (file.tell(), length, length)
        levels.insert(0, Level(name, srgb, *size, file.read(length)))
    assert file.tell() == len(content) == index[0][0] + index[0][1]
    return Ktx2(name, srgb, (width, height), dict(entries), levels)


def decode_astc(levels: list[Level]) -> list[np.ndarray]:
    """Gives astcenc all the blocks as one image, since it is slow to start."""
    x, y = FORMATS[levels[0].format].block
    data = b"".join(level.data for level in levels)
    across = 1024 if len(data) > 1 << 20 else 16
    data += data[:16] * (-len(data) // 16 % across)
    down = len(data) // 16 // across
    size = b"".join(side.to_bytes(3, "little") for side in (across * x, down * y, 1))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.astc").write_bytes(b"\x13\xab\xa1\x5c" + bytes([x, y, 1]) + size + data)
        command = ["astcenc", "-ds" if levels[0].srgb else "-dl", "a.astc", "a.tga", "-silent", "-j", "1"]
        subprocess.run(command, cwd=folder, check=True)
        blocks = rgba(Path(folder, "a.tga")).reshape(down, y, across, x, 4).swapaxes(1, 2).reshape(-1, y, x, 4)
    images = []
    for level in levels:
        own, blocks = np.split(blocks, [len(level.data) // 16])
        rows = math.ceil(level.height / y)
        images.append(own.reshape(rows, -1, y, x, 4).swapaxes(1, 2).reshape(rows * y, -1, 4)[: level.height, : level.width])
    return images


def decode(levels: list[Level]) -> list[np.ndarray]:
    """Rows of RGBA pixels for each of some levels that have one format."""
    name = levels[0].format
    if name.startswith("astc"):
        return decode_astc(levels)
    if name.startswith("rgba"):
        kind = "<f2" if name == "rgba16f" else "u1"
        return [np.frombuffer(level.data, kind).reshape(level.height, level.width, 4) for level in levels]
    mode = {"bc4": "L", "bc5": "RGB"}.get(name, "RGBA")
    images = [Image.frombytes(mode, (level.width, level.height), level.data, "bcn", int(name[2])) for level in levels]
    return [np.asarray(image.convert("RGBA")) for image in images]


def rgba(file) -> np.ndarray:
    with Image.open(io.BytesIO(file) if isinstance(file, bytes) else file) as image:
        return np.asarray(image.convert("RGBA"))


def psnr(left: np.ndarray, right: np.ndarray) -> float:
    assert left.shape == right.shape
    error = np.mean(np.square(left.astype(np.float32) - right))
    return 10 * math.log10(255**2 / error) if error else math.inf


def saved(pixels: np.ndarray, kind: str = "PNG", **options) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(np.asarray(pixels).round().astype("u1")).save(stream, kind, **options)
    return stream.getvalue()


def png_file(size: tuple, depth: int, colour_type: int, rows: bytes, interlaced=False, **chunks: bytes) -> bytes:
    """For the kinds that Pillow cannot write. `rows` are already filtered."""
    header = struct.pack(">IIBBBBB", *size, depth, colour_type, 0, 0, interlaced)
    stream = zlib.compress(rows)
    parts = [("IHDR", header), *chunks.items(), ("IDAT", stream[:1]), ("IDAT", stream[1:]), ("IEND", b"")]
    bodies = [kind.encode() + data for kind, data in parts]
    framed = [struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)) for body in bodies]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def hdr_file(rgbe: np.ndarray, axes: str = "-Y {} +X {}") -> bytes:
    """Without runs."""
    return f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n{axes.format(*rgbe.shape)}\n".encode() + rgbe.astype("u1").tobytes()


def waves(width: int, height: int) -> np.ndarray:
    """Smooth, and different in each of four channels."""
    y, x = np.mgrid[:height, :width]
    return np.stack([128 + 100 * np.sin(x / 23 + y / (17 + 4 * channel) + channel) for channel in range(4)], -1).round()


def texture_rule(output: str = "{path}.ktx2", **settings) -> dict:
    inputs = [f"{{path}}.{extension}" for extension in ("png", "jpg", "hdr")]
    return {"output": output, "input": inputs, "processor": "texture", "settings": settings}


def cook(project, files: dict, **settings) -> dict[str, Ktx2]:
    """Builds each image in the project with one rule, and gives the results by the names less extensions."""
    project.configure(texture_rule(**settings), targets=["**/*.ktx2"], plugins=[])
    project.write(files)
    project.build()
    out = project.out / "default"
    return {str(path.relative_to(out).with_suffix("")): read_ktx2(path) for path in out.rglob("*.ktx2")}


def refusals(project, files: dict, **settings) -> dict[str, str]:
    """The same, for the messages of those that fail."""
    project.configure(texture_rule(**settings), targets=["**/*.ktx2"], plugins=[])
    project.write(files)
    return {name.removesuffix(".ktx2"): message for name, message in project.fail().failures.items()}
