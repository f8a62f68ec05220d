"""Reads cooked FlatBuffers with flatc, which shares no code with the processors."""

import functools
import json
import re
import subprocess
import tempfile
from pathlib import Path

from harness.programs import REPOSITORY


@functools.cache
def schemas() -> dict[bytes, Path]:
    found = {path: re.search(rb'file_identifier "(....)"', path.read_bytes()) for path in REPOSITORY.glob("processors/*/*.fbs")}
    return {match[1]: path for path, match in found.items() if match}


def decode(cooked: Path | bytes, schema: Path | None = None) -> dict:
    data = cooked if isinstance(cooked, bytes) else cooked.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "cooked.bin").write_bytes(data)
        options = ["--json", "--strict-json", "--defaults-json", "--natural-utf8", "--raw-binary", "-I", REPOSITORY]
        subprocess.run(["flatc", *options, schema or schemas()[data[4:8]], "--", "cooked.bin"], cwd=folder, check=True)
        return json.loads((Path(folder) / "cooked.json").read_text())
