"""The game in docs/sample."""

import shutil
from pathlib import Path

from harness.programs import REPOSITORY


def copy_sample(destination: Path) -> None:
    built = shutil.ignore_patterns("out", ".kiln", "__pycache__")
    shutil.copytree(REPOSITORY / "docs/sample", destination, ignore=built, dirs_exist_ok=True)
