"""An engine that tests steer, and both ends of engine.fbs as flatc speaks it."""

import json
import os
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.cooked import decode
from harness.programs import BUILD, PATIENCE, REPOSITORY, Launcher, read_some

SCHEMA = REPOSITORY / "vfs/runtime/engine.fbs"


class Engine:
    """Runs tests/bench/runtime_probe.cpp. Bytes are shown as they are if they are few, or else as a digest."""

    def __init__(self, launcher: Launcher):
        self.process = launcher.start(BUILD / "bin/kiln_runtime_probe", stdin=subprocess.PIPE)

    def __call__(self, *words) -> list[tuple]:
        """Gives one command, and returns the events and other lines that it printed."""
        os.write(self.process.popen.stdin.fileno(), "\t".join(map(str, words)).encode() + b"\n")
        text = b"\n"
        while not text.endswith(b"\n\n"):
            piece = read_some(self.process.popen.stdout.fileno())
            assert piece, self.process.wait()
            text += piece
        return [tuple(line.split("\t")[:-1]) for line in text.decode().split("\n") if line]

    def load(self, *names: str) -> list[tuple]:
        for name in names:
            assert self("load", name) == []
        return self("finish")

    def until(self, kind: str, name: str | None = None) -> list[tuple]:
        """All events, up to the poll that brings such a one."""
        events = []
        while not any(event[0] == kind and name in (None, *event[1:2]) for event in events):
            events += self("wait")
        return events

    def has_ready(self, name: str) -> bool:
        """Whether a new handle has bytes before any poll."""
        self("load", name)
        text = self("show", name)[-1][0]
        self("release", name)
        return text != "none"

    def quit(self) -> None:
        """Through all its destructors."""
        self.process.popen.stdin.close()
        self.process.popen.stdin = None
        assert self.process.wait().status == 0


@pytest.fixture
def engine(launcher):
    engine = Engine(launcher)
    yield engine
    engine.quit()


def local_address(project: Path) -> str:
    status = project.stat()
    return f"\0kiln/{os.geteuid()}/{status.st_dev}/{status.st_ino}/engines"


class Peer:
    """One end of a local connection."""

    def __init__(self, connection: socket.socket):
        connection.settimeout(PATIENCE)
        self.socket = connection

    @staticmethod
    def connect(project: Path) -> "Peer":
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(local_address(project))
        return Peer(connection)

    def send(self, kind: str, version: int = 1, **fields) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "letter.json").write_text(json.dumps({"version": version, "body_type": kind, "body": fields}))
            subprocess.run(["flatc", "--binary", SCHEMA, "letter.json"], cwd=folder, check=True)
            letter = (Path(folder) / "letter.bin").read_bytes()
        self.socket.sendall(struct.pack("<I", len(letter)) + letter)

    def receive(self, kind: str) -> dict:
        letter = decode(self._read(struct.unpack("<I", self._read(4))[0]), SCHEMA)
        assert letter["body_type"] == kind, letter
        return letter["body"]

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            piece = self.socket.recv(size - len(data))
            assert piece, "the connection has ended"
            data += piece
        return data
