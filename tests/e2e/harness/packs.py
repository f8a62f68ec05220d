"""Reads packs from their documented format, with flatc and the zstd program."""

import hashlib
import struct
import subprocess
from pathlib import Path

from harness.cooked import decode
from harness.programs import REPOSITORY


class Pack:
    def __init__(self, path: Path):
        self.path = path
        size = path.stat().st_size
        assert self._read(0, 8) == b"KPAK\1\0\0\0"
        offset, length, signature = struct.unpack("<QQ8s", self._read(size - 24, 24))
        assert signature == b"KPAK\1\0\0\0" and offset % 8 == 0 and offset + length == size - 24
        self.index = decode(self._read(offset, length), REPOSITORY / "vfs/runtime/pack.fbs")
        self.entries = {entry["name"]: entry for entry in self.index["entries"]}
        assert list(self.entries) == sorted(self.entries, key=str.encode)

    def _read(self, offset: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def __getitem__(self, name: str) -> bytes:
        entry = self.entries[name]
        assert entry["offset"] % self.index["alignment"] == 0
        data = self._read(entry["offset"], sum(entry.get("frames", [entry["size"]])))
        if "frames" in entry:
            data = subprocess.run(["zstd", "-dc"], input=data, stdout=subprocess.PIPE, check=True).stdout
        assert (len(data), hashlib.sha256(data).digest()) == (entry["size"], bytes(entry["sha256"]))
        return data

    def texts(self) -> dict[str, str]:
        return {name: self[name].decode() for name in self.entries}
