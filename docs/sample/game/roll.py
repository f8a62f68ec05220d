"""Roll: push the ball, and it rolls until it meets a wall. Reach the flag."""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path

from packs import GameError, Pack, Table

SCHEMA = """\
attribute "reference";

table Settings {
  // The most that one try at a level may take.
  pushes: ubyte;
  font: string (required, reference);
  credits: string (required, reference: "");
  bump: string (reference);
}

root_type Settings;"""

DIRECTIONS = {"w": (0, -1), "a": (-1, 0), "s": (0, 1), "d": (1, 0)}

Cell = tuple[int, int]


class Level:
    """The board, from above. The fields' numbers are those of level.fbs, dialogue.fbs, mesh.fbs and font.fbs."""

    def __init__(self, pack: Pack) -> None:
        self.name = pack.roots[0]
        level, settings = Table(pack.read(self.name)), Table(pack.read("game.settings"))
        (self.pushes,) = settings.numbers(0, "B") or (0,)
        self.credits = pack.read(settings.text(2)).decode()
        self.lines = {name: line.text(2) for name, line in Table(pack.read(level.text(4))).by_name(2).items()}
        self.glyphs = {chr(code) for (code,) in Table(pack.read(settings.text(1))).array(4, "I20x")}
        following = level.by_name(6).get("next")
        self.next_pack = pack.bind(following.text(1)) if following else ""
        self.width, self.depth = (int(side) for (side,) in level.by_name(5)["size"].array(1, "d"))

        self.walls: set[Cell] = set()
        places: dict[str, Cell] = {}
        for prop in level.tables(1):
            x, _, z, *_, scale_x, _, scale_z = prop.numbers(1, "10f")
            places[prop.text(0)] = round(x), round(z)
            if prop.text(0) == "wall":
                left, _, back, right, _, front = Table(pack.read(prop.text(2))).numbers(1, "6f")
                self.walls.update(product(span(x, scale_x, left, right), span(z, scale_z, back, front)))
        self.start, self.goal = places["ball"], places["goal"]

    def roll(self, ball: Cell, key: str) -> Cell:
        """Where a push leaves the ball. One that falls off the board goes back to the start."""
        while ball != self.goal:
            x, z = ball[0] + DIRECTIONS[key][0], ball[1] + DIRECTIONS[key][1]
            if (x, z) in self.walls:
                break
            if not (0 <= x < self.width and 0 <= z < self.depth):
                return self.start
            ball = x, z
        return ball

    def draw(self, ball: Cell) -> None:
        marks = dict.fromkeys(self.walls, "#") | {self.goal: "F", ball: "o"}
        for z in range(self.depth):
            print(*(marks.get((x, z), ".") for x in range(self.width)))
        print()

    def say(self, line: str) -> None:
        if lacking := set(self.lines[line]) - self.glyphs:
            raise GameError(f"{self.name}: the font lacks {''.join(sorted(lacking))}")
        print(self.lines[line])


def span(position: float, scale: float, lower: float, upper: float) -> range:
    return range(round(position + scale * lower), round(position + scale * upper))


def keyboard(level: Level) -> Iterator[str]:
    while True:
        yield from (key for key in input("w a s d ↵ ").lower() if key in DIRECTIONS)


def autopilot(level: Level) -> str:
    """The fewest pushes that reach the flag."""
    routes = {level.start: ""}
    for _ in range(level.pushes):
        for (ball, route), key in product(list(routes.items()), DIRECTIONS):
            routes.setdefault(level.roll(ball, key), route + key)
    if level.goal not in routes:
        raise GameError(f"{level.name} cannot be finished in {level.pushes} pushes")
    return routes[level.goal]


def play_level(level: Level, keys: Iterable[str]) -> None:
    level.say("start")
    ball, pushes = level.start, 0
    level.draw(ball)
    for key in keys:
        ball, pushes = level.roll(ball, key), pushes + 1
        if ball != level.goal and (ball == level.start or pushes == level.pushes):
            ball, pushes = level.start, 0
        level.draw(ball)
        if ball == level.goal:
            break
    level.say("goal")


def play(folder: Path, name: str, player: Callable[[Level], Iterable[str]]) -> None:
    played: set[str] = set()
    while name and name not in played:
        played.add(name)
        pack = Pack(folder, name)
        for failed in pack.check():
            print(f"roll: {failed} is a placeholder", file=sys.stderr)
        level = Level(pack)
        play_level(level, player(level))
        name = level.next_pack
    print(level.credits, end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=argparse.FileType("w"), default=sys.stdout, help="print to this file")
    parser.add_argument("mode", choices=["play", "autopilot", "schema"])
    parser.add_argument("folder", nargs="?", type=Path, default="out/pc", help="a platform's output folder")
    parser.add_argument("pack", nargs="?", default="levels/one.en.pak", help="the first level's pack")
    options = parser.parse_args()
    try:
        with options.output, contextlib.redirect_stdout(options.output):
            if options.mode == "schema":
                print(SCHEMA)
            else:
                play(options.folder, options.pack, keyboard if options.mode == "play" else autopilot)
    except (GameError, OSError) as error:
        sys.exit(f"roll: {error}")
    except (EOFError, KeyboardInterrupt):
        sys.exit("")


if __name__ == "__main__":
    main()
