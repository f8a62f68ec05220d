"""Holds actions at a chosen line of their scripts, so that tests need no sleeps."""

import select
import socket
import struct
import uuid

from harness.programs import PATIENCE


class Visitor:
    """An action that is waiting at a gate."""

    def __init__(self, connection: socket.socket):
        connection.settimeout(PATIENCE)
        self._connection = connection
        self.pid = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]

    def release(self) -> None:
        self._connection.close()

    def has_died(self) -> bool:
        """Waits for the action's process to end."""
        return self._connection.recv(1) == b""


class Gate:
    def __init__(self):
        name = f"kiln-gate-{uuid.uuid4()}"
        self.line = f"gate {name}\n"
        self._visitors: list[Visitor] = []
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind("\0" + name)
        self._listener.listen()
        self._listener.settimeout(PATIENCE)

    def next_visitor(self) -> Visitor:
        self._visitors.append(Visitor(self._listener.accept()[0]))
        return self._visitors[-1]

    def has_visitor(self) -> bool:
        return bool(select.select([self._listener], [], [], 0)[0])

    def open(self) -> None:
        """Lets every action pass, now and later."""
        self._listener.close()
        for visitor in self._visitors:
            visitor.release()
