"""The `settings` processor, read back with flatc."""

import json
import subprocess

import pytest

from harness.cooked import decode
from harness.project import files_in, mentions, script, tool

SETTINGS = {"output": "{path}.settings", "input": "{path}.settings.json", "processor": "settings"}
ASSETS = script("art/{name}", run="say asset")

TYPES = """namespace game;
attribute "reference";
struct Point { x: float; y: float; }
struct Grid { cells: [ubyte:2]; }
enum Mode : byte { Easy, Hard, Mad }
enum Aids : ubyte (bit_flags) { Map, Hints }
table Gun { name: string (key); shot: string (reference); }
table Spell { cast: string (reference: ".anim"); }
union Tool { Gun, Spell }
"""
GAME = """include "types.fbs";
namespace game;
file_identifier "GAME";
table Game {
  title: string (required);
  lives: ubyte = 3;
  seed: ulong;
  speed: float;
  cheats: bool;
  limit: int = null;
  mode: Mode;
  aids: Aids;
  start: Point;
  grid: Grid;
  id: uint (hash: "fnv1a_32");
  icon: string (reference);
  assets: [string] (reference);
  guns: [Gun];
  held: Tool;
  inner: [ubyte] (nested_flatbuffer: "Spell");
  extra: [ubyte] (flexbuffer);
  old: int (deprecated);
}
root_type Game;
"""
PLAIN = {
    "title": 'Ça "roule"\t\\ 🎲',
    "lives": 5,
    "seed": 2**64 - 1,
    "speed": 0.25,
    "cheats": True,
    "limit": 0,
    "mode": "Hard",
    "aids": "Map Hints",
    "start": {"x": 1, "y": 2},
    "grid": {"cells": [1, 2]},
    "id": 7,
    "extra": {"b": [1, "x", None], "a": 0.5},
}
REFERENCES = {
    "icon": "../art/icon.png",
    "assets": ["/art/a.mat.json", "", "/art/hero.fbx"],
    "guns": [{"name": "b", "shot": "/art/b.wav"}, {"name": "a"}, {"name": "c"}],
    "held": {"cast": "/art/hero.fbx"},
    "held_type": "Spell",
    "inner": {"cast": "/art/inner.glb"},
}


def configure(project, *rules, **settings) -> None:
    project.configure(SETTINGS | {"settings": {"schema": "schemas/game.fbs"} | settings}, ASSETS, *rules, targets=["**/*.settings"])


def cooked(project, name: str = "data/a.settings", schema: str = "schemas/game.fbs") -> dict:
    return decode(project.out / "default" / name, project / schema)


@pytest.fixture
def game(project):
    configure(project)
    project.write({"schemas/game.fbs": GAME, "schemas/types.fbs": TYPES, "data/a.settings.json": json.dumps(PLAIN | REFERENCES)})
    return project


def test_values_of_every_type_survive(game):
    game.build()
    assert (game.out / "default/data/a.settings").read_bytes()[4:8] == b"GAME"
    result = cooked(game)
    assert {key: result[key] for key in PLAIN} == PLAIN
    game.write({"data/a.settings.json": r'{"title": "\u001b[1m\u0000!"}'})
    game.build()
    assert b"\x1b[1m\0!" in (game.out / "default/data/a.settings").read_bytes()


def test_references_are_stored_as_cooked_names_and_built(game):
    configure(game, texture_extension=".ktx2")
    game.build()
    result = cooked(game)
    assert {key: result[key] for key in REFERENCES} == REFERENCES | {
        "icon": "art/icon.ktx2",
        "assets": ["art/a.mat", "", "art/hero.mesh"],
        "guns": [{"name": "a"}, {"name": "b", "shot": "art/b.opus"}, {"name": "c"}],
        "held": {"cast": "art/hero.anim"},
        "inner": {"cast": "art/inner.anim"},
    }
    assert set(files_in(game.out / "default/art")) == set("icon.ktx2 a.mat hero.mesh b.opus hero.anim inner.anim".split())


def test_references_are_found_in_vectors_of_unions(game, tmp_path):
    """flatc cannot print these, so it makes the bytes to expect."""
    schema = 'include "types.fbs"; union Item { game.Gun, Script: string } table T { belt: [Item] (reference); } root_type T;'
    belt = '{"belt_type": ["game_Gun", "Script"], "belt": [{"name": "c", "shot": "%s"}, "%s"]}'
    game.write({"schemas/game.fbs": schema, "data/a.settings.json": belt % ("/art/c.flac", "../art/ai.lua")})
    game.write({"expected.json": belt % ("art/c.opus", "art/ai.lua")})
    game.build()
    subprocess.run(["flatc", "--binary", "-o", tmp_path, game / "schemas/game.fbs", game / "expected.json"], check=True)
    expected = {"data/a.settings": (tmp_path / "expected.bin").read_bytes(), "art/c.opus": b"asset\n", "art/ai.lua": b"asset\n"}
    assert files_in(game.out / "default") == expected
    game.write({"data/a.settings.json": '{"belt_type": [], "belt": [{}]}'})
    mentions(game.fail().messages, "'belt_type' must have as many values as 'belt'")


def test_the_schema_and_its_includes_are_dependencies_even_where_absent(game):
    configure(game, include_folders=["shared"])
    game.remove("schemas/types.fbs")
    game.write({"shared/types.fbs": TYPES, "data/a.settings.json": '{"title": "", "mode": "Mad"}'})
    game.build()
    game.write({"shared/types.fbs": TYPES.replace("Easy, Hard, Mad", "Easy, Mad, Hard")})
    assert game.build().counts == {"ran": 1}
    game.write({"schemas/types.fbs": TYPES.replace(", Mad", "")})
    mentions(game.fail().messages, "'mode' must be one of 'Easy', 'Hard'")


def test_running_the_game_may_give_the_schema_and_its_includes(project):
    dump = tool("schemas/{name}.fbs", "{name}.sh", "sh", "-c", 'sh "$1" >"$2"', "sh", "{input}", "{output}")
    configure(project, dump)
    project.write({
        "game.sh": "echo 'include \"types.fbs\"; root_type T;'",
        "types.sh": "echo 'table T { lives: int; }'",
        "data/a.settings.json": '{"lives": 2}',
    })
    assert project.build().counts == {"ran": 3}
    assert cooked(project, schema="out/default/schemas/game.fbs") == {"lives": 2}
    project.write({"types.sh": "echo 'table T { lives: int; }' # The game changed, and its schema did not."})
    assert project.build().counts == {"ran": 1, "up_to_date": 2}
    project.write({"types.sh": "echo 'table T { health: int; }'"})
    mentions(project.fail().messages, "'lives' is not a field of T: use 'health'")


def test_a_file_may_name_its_schema_and_a_rule_its_root(game):
    configure(game, root_type="Other")
    game.write({"data/own.fbs": "table Other { n: int; }", "data/a.settings.json": '{"$schema": "own.fbs", "n": 1}'})
    game.build()
    game.write({"data/own.fbs": "table Other { n: int; } root_type Other;"})
    assert cooked(game, schema="data/own.fbs") == {"n": 1}
    game.write({"data/own.fbs": "table Another {}"})
    mentions(game.fail().messages, "data/own.fbs: there is no table 'Other'")


def test_mistakes_in_the_data_have_their_line(game):
    cases = {
        '"livs": 1': "'livs' is not a field of Game: use 'title', 'lives'",
        '"lives": 256': "'lives' must be a whole number from 0 to 255",
        '"seed": -1': "'seed' must be a whole number from 0 to",
        '"lives": 1.5': "'lives' must be a whole number",
        '"lives": "1"': "'lives' must be a whole number",
        '"speed": 1e39': "'speed' holds 1e39, which does not fit",
        '"cheats": 2': "'cheats' must be true or false",
        '"mode": 3': "'mode' must be one of 'Easy', 'Hard', 'Mad'",
        '"mode": "Easy Hard"': "'mode' must be one of",
        '"aids": "Map Maps"': "'aids' does not suit the schema: unknown enum value: Maps",
        '"start": {"x": 1}': "'start' needs 'y'",
        '"start": [1]': "'start' must have 2 values: 'x', 'y'",
        '"grid": {"cells": [1]}': "'cells' must have 2 values",
        '"icon": "../../a.png"': "'../../a.png' leaves the project",
        '"assets": "a.png"': "'assets' must be a list",
        '"guns": [{"name": "a"}, {"name": "a"}]': "'guns' already has an item whose 'name' is a, on line 3",
        '"guns": [{}]': "'guns' needs 'name'",
        '"held_type": "Gun", "held": {"cast": ""}': "'cast' is not a field of Gun",
        '"held_type": "Gun"': "'held_type' needs 'held' beside it",
        '"held": {}': "'held' needs 'held_type' beside it",
        '"inner": {"a": 1}': "'a' is not a field of Spell",
    }
    game.write({f"data/{i}.settings.json": f'{{\n"title": "", "id": 1,\n{text}\n}}' for i, text in enumerate(cases)})
    game.write({"data/a.settings.json": '{"lives": true,\n"cheats": 1}'})
    failures = game.fail().failures
    for i, message in enumerate(cases.values()):
        mentions(failures[f"data/{i}.settings"], f"data/{i}.settings.json:3: {message}")
    mentions(failures["data/a.settings"], ":1: this needs 'title'", ":1: 'lives' must be a whole number", ":2: 'cheats' must be")


def test_mistakes_in_a_schema_name_its_file(game, tmp_path):
    (tmp_path / "outside.fbs").write_text("table T {} root_type T;")
    cases = {
        "syntax": ('include "../lib/bad.fbs";', "lib/bad.fbs:2: expecting: ; instead got: }"),
        "absent": ('\ninclude "none.fbs";', "data/absent.fbs:2: unable to load include file: none.fbs"),
        "real": (f'include "{tmp_path}/outside.fbs";', "data/real.fbs:1: unable to load include file"),
        "above": ('include "../../outside.fbs";', "leaves the project"),
        "rootless": ("table T {}", "data/rootless.fbs: no table is the root"),
        "number": ("table T { a: int (reference); }", "data/number.fbs: T.a is marked as a reference, but holds no string"),
        "mark": ("table T { a: string (reference: 1); }", "data/mark.fbs: T.a must be marked (reference), or"),
    }
    game.write({"lib/bad.fbs": "\ufeff\r\ntable T { a: int }\r\n", "data/a.settings.json": '{\n"$schema": "none.fbs"}'})
    for name, (schema, _) in cases.items():
        game.write({f"data/{name}.fbs": schema, f"data/{name}.settings.json": f'{{"$schema": "{name}.fbs"}}'})
    failures = game.fail().failures
    for name, (_, message) in cases.items():
        mentions(failures[f"data/{name}.settings"], message)
    mentions(failures["data/a.settings"], "a.settings.json:2: 'data/none.fbs' does not exist")


def test_a_long_sorted_table_is_cooked_in_good_time(game):
    guns = [{"name": f"{i:06}"} for i in range(60_000)]
    game.configure(SETTINGS | {"settings": {"schema": "schemas/game.fbs"}, "timeout": 20})
    game.write({"data/a.settings.json": json.dumps({"title": "", "guns": guns})})
    game.build("data/a.settings")
    assert cooked(game)["guns"] == guns


def test_bytes_depend_on_neither_the_place_nor_the_spelling(game, worker):
    game.build()
    expected = files_in(game.out)
    respelt = PLAIN | REFERENCES | {"lives": 5.0, "mode": 1, "aids": 3, "start": [1, 2], "old": 1, "$schema": "editor.json"}
    respelt["guns"] = [gun | {"shot": gun.get("shot")} for gun in reversed(respelt["guns"])]
    texts = {"data/a.settings.json": json.dumps(respelt, sort_keys=True, indent=2, ensure_ascii=False), "schemas/game.fbs": GAME, "schemas/types.fbs": TYPES}
    game.write({name: "\ufeff// Saved elsewhere\r\n" + text.replace("\n", "\r\n") for name, text in texts.items()})
    game.start_afresh()
    mentions(game.build(*worker.only).log, "'old' is deprecated, and left out")
    assert files_in(game.out) == expected
