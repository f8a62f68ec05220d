#!/usr/bin/python3
"""Writes the same graph as a Kiln project and as a Ninja file.

Each action copies one source and depends on three shared inputs. Each thousand has a folder and a
pack, which depends on all of the folder's outputs.
"""

import argparse
from pathlib import Path

ACTIONS_PER_PACK = 1000
SHARED = ["shared/a.cfg", "shared/b.cfg", "shared/c.cfg"]

KILN_PROJECT = f"""\
[project]
targets = ["packs/*.pak"]

[[rule]]
output = "cooked/{{path}}.bin"
input = "art/{{path}}.src"
needs = {SHARED}
processor = "copy"

[[rule]]
output = "packs/{{pack}}.pak"
input = "packs/{{pack}}.list"
needs = ["cooked/{{pack}}/*.bin"]
processor = "copy"
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def source_of(number: int) -> str:
    return f"art/pack{number // ACTIONS_PER_PACK:04}/asset{number:07}.src"


def generate(folder: Path, actions: int) -> None:
    """Ninja writes to out/ninja, which is not part of the Kiln project."""
    ninja = ["builddir = out/ninja", "rule copy", "  command = cp $in $out"]
    for name in SHARED:
        write(folder / name, name)
    for first in range(0, actions, ACTIONS_PER_PACK):
        pack = f"pack{first // ACTIONS_PER_PACK:04}"
        members = []
        for number in range(first, min(first + ACTIONS_PER_PACK, actions)):
            write(folder / source_of(number), f"asset {number}\n")
            members.append(f"out/ninja/cooked/{pack}/asset{number:07}.bin")
            ninja.append(f"build {members[-1]}: copy {source_of(number)} | {' '.join(SHARED)}")
        write(folder / f"packs/{pack}.list", pack)
        ninja.append(f"build out/ninja/packs/{pack}.pak: copy packs/{pack}.list | {' '.join(members)}")
    write(folder / "build.ninja", "\n".join(ninja) + "\n")
    write(folder / "kiln.toml", KILN_PROJECT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--actions", type=int, default=100_000)
    arguments = parser.parse_args()
    generate(arguments.folder, arguments.actions)
