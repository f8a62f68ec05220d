"""The work that processors.py times. Each function writes an input of a given size, and says how to cook it."""

import json
import wave
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle, product
from math import isqrt
from pathlib import Path

import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image

from measure import CORES, REPOSITORY, run, write_sources

NEVERBALL = REPOSITORY / "build/neverball"
FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")


@dataclass
class Work:
    target: str
    rules: str
    # A command that does about the same.
    peer: str = ""
    # Built before the clock starts.
    prerequisite: str = ""


def rule(output: str, processor: str, input: str, settings: str = "") -> str:
    return f'[[rule]]\noutput = "{output}"\nprocessor = "{processor}"\ninput = "{input}"\nsettings = {{ {settings} }}\n'


def texture(output: str, settings: str, peer: str, folder: Path, pixels: int) -> Work:
    """A mosaic of Neverball's textures."""
    run([str(REPOSITORY / "tests/fetch_neverball.sh"), str(NEVERBALL)], REPOSITORY)
    side, step = isqrt(pixels) // 4 * 4, 128
    mosaic = Image.new("RGBA", (side, side))
    paths = sorted((NEVERBALL / "data/textures/mtrl").glob("*.[jp][pn]g"))
    for corner, path in zip(product(range(0, side, step), repeat=2), cycle(paths)):
        with Image.open(path) as tile:
            mosaic.paste(tile.crop((0, 0, step, step)).convert("RGBA"), corner)
    mosaic.save(folder / "a.png", compress_level=1)
    return Work(output, rule(output, "texture", "a.png", settings), peer)


def mesh(folder: Path, triangles: int) -> Work:
    """Hilly ground."""
    side = isqrt(triangles // 2) + 1
    x, z = np.divmod(np.arange(side * side), side)
    vertices = np.column_stack([x, np.sin(x / 7) * np.cos(z / 5), z, x / side, z / side])
    first = np.flatnonzero((x < side - 1) & (z < side - 1)) + 1
    quads = np.column_stack([first, first + 1, first + side + 1, first + side]).repeat(2, axis=1)
    # gltfpack drops UVs that no texture uses.
    (folder / "a.mtl").write_text("newmtl grass\nmap_Kd a.png\n")
    with (folder / "a.obj").open("w") as file:
        file.write("mtllib a.mtl\nusemtl grass\n")
        file.write("v %g %.4f %g\nvt %.5f %.5f\n" * len(vertices) % tuple(vertices.ravel().tolist()))
        file.write("s 1\n" + "f %d/%d %d/%d %d/%d %d/%d\n" * len(quads) % tuple(quads.ravel().tolist()))
    return Work("a.mesh", rule("a.mesh", "mesh", "a.obj", "emit_materials = false"), "gltfpack -noq -i a.obj -o peer.gltf")


def rig(joints: int) -> dict[str, object]:
    """A binary tree."""
    nodes: list[dict[str, object]] = [{"name": f"joint{i}", "translation": [0, 0.1, 0]} for i in range(joints)]
    for i in range(joints // 2):
        nodes[i]["children"] = list(range(2 * i + 1, min(2 * i + 3, joints)))
    return {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}], "nodes": nodes}


def skeleton(folder: Path, joints: int) -> Work:
    (folder / "a.gltf").write_text(json.dumps(rig(joints)))
    return Work("a.skel", rule("a.skel", "skeleton", "a.gltf"))


def animation(folder: Path, frames: int) -> Work:
    """Each of 60 joints swings at its own pace."""
    joints, times = range(60), np.arange(frames) / 30
    angles = np.sin(np.outer(np.linspace(1, 4, len(joints)), times)) / 4
    rotations = np.stack([np.sin(angles), 0 * angles, 0 * angles, np.cos(angles)], axis=2)
    size = (folder / "a.bin").write_bytes(np.append(times, rotations).astype("<f4").tobytes())
    floats = {"bufferView": 0, "componentType": 5126, "count": frames}
    accessors = [floats | {"type": "VEC4", "byteOffset": 4 * frames * (1 + 4 * i)} for i in joints]
    accessors.append(floats | {"type": "SCALAR", "min": [0], "max": [times[-1]]})
    clip = {
        "samplers": [{"input": len(joints), "output": i} for i in joints],
        "channels": [{"sampler": i, "target": {"node": i, "path": "rotation"}} for i in joints],
    }
    data = {"buffers": [{"uri": "a.bin", "byteLength": size}], "bufferViews": [{"buffer": 0, "byteLength": size}]}
    (folder / "a.gltf").write_text(json.dumps(rig(len(joints)) | data | {"accessors": accessors, "animations": [clip]}))
    rules = rule("a.skel", "skeleton", "a.gltf") + rule("a.anim", "animation", "a.gltf")
    return Work("a.anim", rules, prerequisite="a.skel")


def shader(folder: Path, lights: int) -> Work:
    lines = ["#version 450", "layout(location = 0) in vec3 normal;", "layout(location = 0) out vec3 colour;"]
    lines += [f"vec3 light{i}() {{ return normal * pow(max(dot(normal, vec3({i}, 1, 2)), 0), {i}.5); }}" for i in range(lights)]
    lines += ["void main() {", "colour = vec3(0);", *(f"colour += light{i}();" for i in range(lights)), "}"]
    (folder / "a.frag").write_text("\n".join(lines))
    return Work("a.frag.spv", rule("a.frag.spv", "shader", "a.frag"))


def material(folder: Path, parameters: int) -> Work:
    (folder / "a.json").write_text(json.dumps({"parameters": {f"tint{i}": [i, 0.5, 0.25] for i in range(parameters)}}))
    return Work("a.mat", rule("a.mat", "material", "a.json"))


def sound(folder: Path, seconds: int) -> Work:
    """A wavering tone over noise, in stereo at 44.1 kHz."""
    rate = 44100
    times = np.arange(rate) / rate
    tone = 8000 * np.sin(2 * np.pi * 440 * times + 30 * np.sin(6 * np.pi * times))
    second = tone[:, None] + np.random.default_rng(0).normal(0, 500, (rate, 2))
    with wave.open(str(folder / "a.wav"), "wb") as file:
        file.setparams((2, 2, rate, 0, "NONE", ""))
        file.writeframes(second.astype("<i2").tobytes() * seconds)
    return Work("a.opus", rule("a.opus", "sound", "a.wav"), "opusenc --quiet --bitrate 96 a.wav peer.opus")


def font(folder: Path, glyphs: int) -> Work:
    (folder / "a.ttf").write_bytes(FONT.read_bytes())
    (folder / "a.txt").write_text("".join(map(chr, sorted(TTFont(FONT).getBestCmap())[:glyphs])), encoding="utf-8")
    return Work("a.font", rule("a.font", "font", "a.ttf", 'characters = ["a.txt"]'))


def particle(folder: Path, triangles: int) -> Work:
    mesh(folder, triangles)
    (folder / "a.json").write_text(json.dumps({"emitters": [{"rate": 10, "model": "a.obj"}]}))
    rules = rule("a.positions", "mesh", "a.obj", "positions_only = true") + rule("a.particle", "particle", "a.json")
    return Work("a.particle", rules, prerequisite="a.positions")


def settings(folder: Path, rows: int) -> Work:
    (folder / "a.fbs").write_text("table Item { name: string; price: int; weight: float; } table Shop { items: [Item]; } root_type Shop;")
    (folder / "a.json").write_text(json.dumps({"items": [{"name": f"item{i}", "price": i, "weight": i / 8} for i in range(rows)]}))
    return Work("a.settings", rule("a.settings", "settings", "a.json", 'schema = "a.fbs"'), "flatc --binary a.fbs a.json")


def level(folder: Path, props: int) -> Work:
    placed = [{"name": f"prop{i}", "position": [i, 0, i / 8], "rotation": [0, i % 360, 0]} for i in range(props)]
    (folder / "a.json").write_text(json.dumps({"props": placed}))
    return Work("a.level", rule("a.level", "level", "a.json"))


def write_bulk(path: Path, size: int) -> None:
    """Records that are half noise and half zeros."""
    block_size = min(size, 10_000_000)
    records = np.random.default_rng(list(path.name.encode())).integers(0, 256, (block_size // 100, 100), np.uint8)
    records[:, 50:] = 0
    block = records.tobytes()
    with path.open("wb") as file:
        file.writelines([block] * (size // len(block)))


def copy(folder: Path, size: int) -> Work:
    write_bulk(folder / "a.bin", size)
    return Work("a.copy", rule("a.copy", "copy", "a.bin"), "cp a.bin peer.bin")


def pack_of_data() -> Work:
    rules = '[[rule]]\noutput = "a.pak"\nprocessor = "pack"\nneeds = ["data/**"]\n'
    return Work("a.pak", rules, f"tar -I 'zstd -3 -T{CORES}' -cf peer.tar.zst data")


def pack_entries(folder: Path, entries: int) -> Work:
    write_sources(folder / "data", entries, ".txt", "".join(f"key{i} = value # of {i * i}\n" for i in range(16)))
    return pack_of_data()


def pack_bytes(folder: Path, size: int) -> Work:
    (folder / "data").mkdir()
    for number in range(10):
        write_bulk(folder / f"data/{number}.bin", size // 10)
    return pack_of_data()


@dataclass
class Workload:
    name: str
    write: Callable[[Path, int], Work]
    unit: str
    small: int
    large: int


bc3 = partial(texture, "a.dds", 'format = "bc3"', "convert a.png -define dds:compression=dxt5 -define dds:mipmaps=16 peer.dds")
bc7 = partial(texture, "a.dds", 'format = "bc7"', "")
astc = partial(texture, "a.ktx2", 'format = "astc6x6", mips = false', "astcenc -cs a.png peer.astc 6x6 -medium -silent")

WORKLOADS = [
    Workload("texture bc3", bc3, "pixels", 128**2, 1024**2),
    Workload("texture bc7", bc7, "pixels", 128**2, 1024**2),
    Workload("texture astc6x6", astc, "pixels", 128**2, 1024**2),
    Workload("mesh", mesh, "triangles", 200, 100_000),
    Workload("skeleton", skeleton, "joints", 60, 5000),
    Workload("animation", animation, "frames", 30, 1000),
    Workload("shader", shader, "functions", 4, 100),
    Workload("material", material, "parameters", 10, 10_000),
    Workload("sound", sound, "seconds", 1, 30),
    Workload("font", font, "glyphs", 95, 500),
    Workload("particle", particle, "triangles", 200, 100_000),
    Workload("settings", settings, "rows", 10, 20_000),
    Workload("level", level, "props", 10, 20_000),
    Workload("copy", copy, "bytes", 1000, 100_000_000),
    Workload("pack", pack_entries, "entries", 100, 10_000),
    Workload("pack", pack_bytes, "bytes", 100_000, 100_000_000),
]
