#!/usr/bin/python3
"""tests/tidy.py BUILD FILE...: runs clang-tidy on the files, using every core.

clang-tidy spends nine tenths of its time in library headers. So files of one folder that are compiled alike are
checked as one unit, which includes them all. A unit whose files have clashing private names is halved.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
MOST_IN_A_UNIT = 12
ONLY_PARSE = "--checks=-*,misc-unused-alias-decls"


def flags_by_file(build: Path) -> dict[Path, tuple[str, ...]]:
    """Each command is a compiler, its flags, and then -o OBJECT -c FILE."""
    commands = json.loads((build / "compile_commands.json").read_text())
    return {Path(entry["file"]): tuple(shlex.split(entry["command"])[1:-4]) for entry in commands}


def tidy(files: list[Path], flags: tuple[str, ...], *options: str) -> str:
    """Gives the findings, if there are any."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files)
        unit.flush()
        main = files[0] if len(files) == 1 else unit.name
        command = ["clang-tidy-19", "--quiet", f"--config-file={REPOSITORY / '.clang-tidy'}", *options, main, "--", *flags]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return "" if result.returncode == 0 else result.stdout or f"clang-tidy died on {files[0]}\n"


def check(files: list[Path], flags: tuple[str, ...]) -> bool:
    if len(files) > 1 and tidy(files, flags, ONLY_PARSE):
        return all([check(files[::2], flags), check(files[1::2], flags)])
    findings = tidy(files, flags)
    print(findings, end="", flush=True)
    return not findings


def main() -> int:
    flags = flags_by_file(Path(sys.argv[1]))
    alike: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for file in (Path(name).resolve() for name in sys.argv[2:]):
        if file not in flags:
            raise SystemExit(f"{file}: no target compiles it")
        alike[file.parent, flags[file]].append(file)
    units = []
    for (_, their_flags), files in alike.items():
        count = -(-len(files) // MOST_IN_A_UNIT)
        units += [(files[first::count], their_flags) for first in range(count)]
    units.sort(key=lambda unit: -len(unit[0]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(lambda unit: check(*unit), units))) else 1


if __name__ == "__main__":
    sys.exit(main())
