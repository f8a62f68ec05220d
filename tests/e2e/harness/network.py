"""Hosts in network namespaces of the test's own, each with a cable to one hub."""

import os
import subprocess
from dataclasses import dataclass

from harness.programs import Launcher

IS_ROOT = os.geteuid() == 0


@dataclass
class Host:
    address: str
    prefix: list  # Runs a command there


class Network:
    def __init__(self, launcher: Launcher):
        self._launcher = launcher
        self._hosts = 0
        # Runs a command on the hub.
        self.prefix = self._entering(self._hold("unshare", *([] if IS_ROOT else ["--map-root-user"]), "--net"))

    def add_host(self) -> Host:
        self._hosts += 1
        holder = self._hold(*self.prefix, "unshare", "--net")
        subnet, cable = f"10.0.{self._hosts}", f"cable{self._hosts}"
        host = Host(f"{subnet}.2", self._entering(holder))
        self._ip(self.prefix, f"link add {cable} type veth peer name wire netns {holder}", f"address add {subnet}.1/24 dev {cable}", f"link set {cable} up")
        self._ip(host.prefix, f"address add {host.address}/24 dev wire", "link set wire up")
        return host

    def cut(self, host: Host) -> None:
        """Its packets vanish, and nobody is told."""
        self._ip(host.prefix, "link set wire down")

    def _hold(self, *prefix) -> int:
        holder = self._launcher.start(*prefix, "sh", "-c", "echo ready; exec sleep infinity")
        holder.read_until("stdout", "ready")
        return holder.pid

    def _entering(self, holder: int) -> list:
        return ["nsenter", f"--target={holder}", "--net", *([] if IS_ROOT else ["--user", "--preserve-credentials"])]

    def _ip(self, prefix: list, *commands: str) -> None:
        subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
