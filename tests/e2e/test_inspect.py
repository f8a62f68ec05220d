"""`kiln inspect`, on all that the sample game cooks, on settings of every shape, and on damaged files."""

import json
import random
import struct

import pytest
from PIL import Image

from harness.cooked import decode, schemas
from harness.packs import Pack
from harness.programs import KILN, Launcher
from harness.project import Project, files_in, mentions
from harness.sample import copy_sample
from harness.textures import FORMATS

SCHEMA = """
include "schemas/parts.fbs";
enum Mood : byte { Sad = -1, Calm, Glad }
enum Can : ubyte (bit_flags) { Run, Swim, Fly }
union Tool { Sword = 2, Spot = 5, Word: string = 9 }
table Hero {
  name: string (required); icon: string (reference); old: int (deprecated);
  lives: ubyte = 3; seed: ulong; debt: long; tiny: float; reach: double; luck: int = null; brave: bool = true;
  mood: Mood; can: Can; home: Spot; tool: Tool; bag: [Tool]; titles: [string]; swords: [Sword];
  spare: [ubyte] (nested_flatbuffer: "Sword"); notes: [ubyte] (flexbuffer);
}
root_type Hero;
file_identifier "HERO";
"""
PARTS = "table Sword { edge: short = -7; } struct Spot { grid: [short:2]; height: float; }"
HERO = {
    "name": 'Zoé "\x1b[2J\n',
    "seed": 2**64 - 1,
    "debt": -(2**63),
    "tiny": 1.5e-9,
    "reach": "inf",
    "mood": "Sad",
    "can": "Run Fly",
    "home": {"grid": [1, -2], "height": 0.5},
    "tool_type": "Word",
    "tool": "please",
    "bag_type": ["Sword", "Spot", "Word"],
    "bag": [{"edge": 4}, {"grid": [3, 4], "height": 2}, "sorry"],
    "titles": [f"Keeper of gate {number}" for number in range(14)],
    "swords": [{"edge": number} for number in range(20)],
    "spare": {"edge": 9},
    "notes": {"any": [1, "thing"]},
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    launcher = Launcher(folder)
    try:
        project = Project(folder / "project", launcher)
        copy_sample(project.root)
        project.build("-p", "pc", "-p", "mobile")
        yield project.out
    finally:
        launcher.close()


@pytest.fixture
def inspect(launcher):
    """Gives what was printed, which is the error if `status` is 1."""

    def run(*arguments, status: int = 0) -> str:
        ended = launcher.run(KILN, "inspect", *arguments)
        assert ended.status == status, ended.stderr
        assert not (ended.stdout if status else ended.stderr)
        return ended.stderr if status else ended.stdout.decode()

    return run


def cook_hero(project, declaration: str = "") -> list:
    """Gives the arguments that inspect it."""
    rule = {"output": "hero.settings", "input": "hero.json", "processor": "settings", "settings": {"schema": "schemas/hero.fbs"}}
    project.configure(rule, targets=["hero.settings"])
    schema = SCHEMA.replace("enum Mood", declaration + "enum Mood")
    project.write({"schemas/hero.fbs": schema, "schemas/parts.fbs": PARTS, "hero.json": json.dumps(HERO)})
    project.build()
    return [project.out / "default/hero.settings", "--schema", project / "schemas/hero.fbs"]


def rounded(value):
    """As flatc prints numbers."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return round(struct.unpack("f", struct.pack("f", value))[0], 6) if isinstance(value, float) else value


def test_every_output_of_the_sample_is_described(out, inspect):
    kinds = {
        "anim": "Animation", "dds": "DDS texture", "dialogue": "Dialogue", "fbs": "text", "font": "Font",
        "ktx2": "KTX2 texture", "level": "Level", "mat": "Material", "mesh": "Mesh", "opus": "Ogg Opus sound",
        "pak": "pack", "particle": "ParticleEffect", "settings": "Settings", "skel": "Skeleton", "source": None,
        "spv": "SPIR-V shader", "txt": "text",
    }
    seen = set()
    for name in files_in(out):
        seen.add(extension := name.rpartition(".")[2])
        if kinds[extension]:
            text = inspect(out / name, *(["--schema", out / "pc/game.fbs"] if extension == "settings" else []))
            assert text.startswith(f"{out / name}: {kinds[extension]}, ")
            assert all(line.startswith("  ") and len(line) < 160 for line in text.splitlines()[1:]), text
    assert seen == kinds.keys()


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("clips/wave.anim", ["duration: 1", "events: 1 item", "  - time: 0.5", '    asset: "sounds/flap.opus"']),
        ("effects/sparks.particle", ["    lifetime: (least 0.5, most 1)", "    blend: Additive", "    direction: (0, 1, 0)"]),
        ("fonts/pebble.font", ["size: 24", "kerning: 6 items"]),
        ("levels/one.fr.dialogue", ['language: "fr"', '    text: "Bien joué !"']),
        ("levels/two.level", ["props: 8 items", "    volume: 0.5", "    loop: true", "music: []"]),
        ("materials/ice.mat", ["    numbers: [1, 1, 1, 1]", 'pixel_shader: "shaders/lit.frag+FOG+NORMAL_MAP.spv"']),
        ("models/flag.skel", ['  - name: "pole"', "    parent: -1", "    translation: (0, 1.5, 0)"]),
        ("models/wall.mesh", ["positions: 20 items", "  - topology: Triangles", "    index_count: 30"]),
        ("shaders/lit.vert.spv", ["version: 1.3", "entry point: main (vertex)"]),
        ("sounds/wind.opus", ["channels: 1", "seconds: 0.400", "tag: LOUDNESS=-18.00"]),
        ("text/credits.txt", ["lines: 1"]),
        ("levels/one.fr.pak", ["roots: levels/one.level", "bindings: lang=fr", "needs: common.pak", "refers to: levels/two.fr.pak"]),
    ],
)
def test_summaries(out, inspect, name, lines):
    mentions(inspect(out / "pc" / name), *(f"\n  {line}\n" for line in lines))


def test_json_agrees_with_flatc(out, inspect):
    cooked = {data: name for name, data in files_in(out).items() if data[4:8] in schemas()}
    assert {data[4:8] for data in cooked} == schemas().keys()
    for data, name in cooked.items():
        assert rounded(json.loads(inspect(out / name, "--json"))) == rounded(decode(data)), name


def test_every_texture_format(project, inspect):
    formats = {"format": {name: {"format": name} for name in FORMATS}}
    rule = {"output": "{use}.{format}.{container}", "input": "a.png", "processor": "texture"}
    uses = {"colour": {}, "data": {"srgb": False, "mips": False}, "normal": {"normal_map": True, "pack_normals": True}}
    project.configure(rule | {"each": formats | {"use": uses, "container": ["dds", "ktx2"]}})
    Image.new("RGB", (21, 10), (100, 120, 250)).save(project / "a.png")
    cases = [(use, format, container) for use in ("colour", "data") for format in FORMATS for container in ("dds", "ktx2")]
    cases = [case for case in cases if not (case[1].startswith("astc") and case[2] == "dds")]
    project.build("normal.astc4x4.ktx2", *map(".".join, cases))
    for use, format, container in cases:
        path = project.out / f"default/{use}.{format}.{container}"
        says_srgb = use == "colour" and len(FORMATS[format].vulkan) == 2 and (container == "ktx2" or format not in ("bc1", "bc3"))
        expected = [f"  format: {format}{', sRGB' * says_srgb}", "  size: 21 x 10", f"  levels: {5 if use == 'colour' else 1}"]
        assert inspect(path).splitlines()[1:] == expected
        path.write_bytes(path.read_bytes()[:-1])
        mentions(inspect(path, status=1), path.name, "cut short")
    mentions(inspect(project.out / "default/normal.astc4x4.ktx2"), "  swizzle: ag01\n")


@pytest.mark.parametrize("declaration", ["", 'attribute "reference";'])
def test_settings_of_every_shape(project, inspect, declaration):
    arguments = cook_hero(project, declaration)
    assert json.loads(inspect(*arguments, "--json")) == HERO | {"lives": 3, "brave": True}
    text = inspect(*arguments)
    mentions(
        text,
        '\n  name: "Zoé \\"\\u001b[2J\\n"\n  lives: 3\n  seed: 18446744073709551615\n',
        "\n  tiny: 1.5e-09\n  reach: inf\n  brave: true\n  mood: Sad\n  can: Run Fly\n",
        '\n  bag: 3 items\n    - edge: 4\n    - (grid [3, 4], height 2)\n    - "sorry"\n',
        '\n    - "Keeper of gate 11"\n    and 2 more, which --json shows\n',
        "\n  spare:\n    edge: 9\n",
    )


def test_the_wrong_schema_or_none(project, out, inspect):
    hero, _, schema = cook_hero(project)
    project.write({"broken.fbs": "table A {\n b: Missing }"})
    mentions(inspect(hero, status=1), "hero.settings", "--schema")
    mentions(inspect(out / "pc/game.settings", "--schema", schema, status=1), "identifier 'HERO'")
    mentions(inspect(hero, "--schema", project / "schemas/parts.fbs", status=1), "parts.fbs has no root_type")
    mentions(inspect(hero, "--schema", project / "broken.fbs", status=1), "broken.fbs:2")
    mentions(inspect(hero, "--schema", project / "absent.fbs", status=1), "absent.fbs", "No such file")


def test_a_packs_index(out, inspect):
    pack = Pack(out / "pc/levels/one.fr.pak")
    assert [line.split()[-1] for line in inspect(pack.path).splitlines()[-len(pack.entries) :]] == list(pack.entries)
    index = json.loads(inspect(pack.path, "--json"))
    for key in ("alignment", "roots", "bases", "other_packs", "bindings"):
        assert index[key] == pack.index[key]
    for shown, entry in zip(index["entries"], pack.entries.values(), strict=True):
        assert shown == {key: entry[key] for key in ("name", "offset", "size")} | {
            "stored_size": sum(entry.get("frames", [entry["size"]])),
            "compressed": "frames" in entry,
            "sha256": bytes(entry["sha256"]).hex(),
            "references": entry.get("references", []),
        }


def test_a_packs_entries(out, inspect, launcher):
    path = out / "pc/common.pak"
    for name in Pack(path).entries:
        assert launcher.run(KILN, "inspect", path, name, "--extract").stdout == (out / "pc" / name).read_bytes()
    loose = inspect(out / "pc/models/wall.mesh").removeprefix(f"{out}/pc/")
    assert inspect(path, "models/wall.mesh") == loose + "  refers to: materials/brick.mat\n"
    assert json.loads(inspect(path, "game.settings", "--schema", out / "pc/game.fbs", "--json"))["pushes"] == 8
    mentions(inspect(path, "game.settings", status=1), "common.pak: game.settings: ", "--schema")
    mentions(inspect(path, "models/wal.mesh", status=1), "did you mean 'models/wall.mesh'")


def test_a_placeholder_is_marked(project, inspect):
    copy_sample(project.root)
    project.write({"textures/ice.png": "not an image"})
    project.fail("levels/two.en.pak")
    path = project.out / "pc/levels/two.en.pak"
    mentions(inspect(path), "textures/ice.dds (FAILED: textures/missing.dds stands in)")
    mentions(inspect(path, "textures/ice.dds"), "size: 8 x 8", "FAILED: textures/missing.dds stands in")
    assert json.loads(inspect(path, "--json"))["entries"][-1]["stand_in"] == "textures/missing.dds"


def test_verify_names_each_damaged_entry(out, inspect, launcher, tmp_path):
    pack = Pack(out / "pc/common.pak")
    mentions(inspect(pack.path, "--verify"), "verified")
    compressed, stored = "fonts/pebble.font", "sounds/flap.opus"
    assert "frames" in pack.entries[compressed] and "frames" not in pack.entries[stored]
    data = bytearray(pack.path.read_bytes())
    for name in (compressed, stored):
        data[pack.entries[name]["offset"] + 500] ^= 1
    (path := tmp_path / "damaged.pak").write_bytes(data)
    assert "verified" not in inspect(path)
    mentions(inspect(path, "--verify", status=1), f"(2 of {len(pack.entries)}): {compressed}, {stored}\n")
    for name in (compressed, stored):
        ended = launcher.run(KILN, "inspect", path, name, "--extract")
        assert (ended.status, f"'{name}' is damaged" in ended.stderr) == (1, True)


def test_what_cannot_be_described(out, inspect, tmp_path):
    (tmp_path / "empty").touch()
    mentions(inspect(tmp_path / "empty", status=1), "empty: it is empty")
    mentions(inspect(tmp_path / "absent", status=1), "absent", "No such file")
    mentions(inspect(tmp_path, status=1), "not a file")
    mentions(inspect(out.parent / "textures/ice.png", status=1), "not a kind of file that Kiln knows")
    mentions(inspect(out / "pc/textures/ice.dds", "--json", status=1), "--json is for packs and FlatBuffers")
    for arguments in (["--verify"], ["entry"]):
        mentions(inspect(out / "pc/models/wall.mesh", *arguments, status=1), "not a pack")


def test_a_stream_that_ends_between_its_parts_is_cut_short(out, inspect, tmp_path):
    sound, shader = ((out / "pc" / name).read_bytes() for name in ("sounds/wind.opus", "shaders/lit.vert.spv"))
    for data in (sound[: sound.rindex(b"OggS")], shader[:-4]):
        (tmp_path / "cut").write_bytes(data)
        mentions(inspect(tmp_path / "cut", status=1), "cut short")


@pytest.mark.parametrize("rounds", [6, pytest.param(150, marks=pytest.mark.large)])
def test_damage_gives_an_error_or_a_description(out, project, inspect, launcher, tmp_path, rounds):
    one_of_each = {path.suffix: [path] for path in sorted(out.glob("*/*/*.*")) if path.suffix not in (".txt", ".model")}
    hero = cook_hero(project)
    generator, path = random.Random(1), tmp_path / "damaged"
    for original, *options in [*one_of_each.values(), [out / "pc/levels/one.fr.pak", "--verify"], *[hero] * 8]:
        whole = original.read_bytes()
        for _ in range(rounds // 3):
            # The last few bytes of a FlatBuffer may be padding.
            path.write_bytes(whole[: generator.randrange(16, len(whole) - 8)])
            mentions(inspect(path, *options, status=1), f"kiln: {path}: ", "cut short")
        for _ in range(rounds):
            data = bytearray(whole)
            for _ in range(generator.choice([1, 1, 4])):
                # Headers and indexes lie at the ends.
                reach = min(len(data), generator.choice([64, 512, len(data)]))
                data[generator.randrange(-reach, reach)] ^= 1 << generator.randrange(8)
            path.write_bytes(data)
            as_json = generator.choice([[], ["--json"]]) if original.suffix not in (".dds", ".ktx2", ".opus", ".spv") else []
            ended = launcher.run(KILN, "inspect", path, *options, *as_json)
            assert ended.status in (0, 1), (original, ended.stderr)
            if ended.status == 1:
                assert ended.stderr.startswith(f"kiln: {path}: ") and "std::" not in ended.stderr
            elif as_json:
                json.loads(ended.stdout)
            else:
                assert "\x1b" not in ended.stdout.decode()
