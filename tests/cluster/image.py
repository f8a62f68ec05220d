"""Reads the Dockerfile, and stands in for a container runtime that runs its image."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from harness.programs import WORKER
from machine import DEPLOY

FINAL_STAGE = (DEPLOY / "docker/Dockerfile").read_text().replace("\\\n", "").split("\nFROM ")[-1]
PACKAGES = set(re.search(r"--no-install-recommends([^&]*)", FINAL_STAGE)[1].split())
ENTRYPOINT = json.loads(re.search(r"^ENTRYPOINT (.*)", FINAL_STAGE, re.M)[1])
PROGRAM = re.search(r"^COPY --from=build \S+ (\S+)", FINAL_STAGE, re.M)[1]
USER = int(re.search(r"^USER (\d+)", FINAL_STAGE, re.M)[1])

# As the first process of the container. What runtimes do to /proc is what matters to a sandbox.
START = """
    root=$1 user=$2 proc=$3 && shift 3
    mount --rbind "$root" "$root" && cd "$root"
    mount --bind ../secret etc/kiln && mount -o remount,bind,ro etc/kiln
    mount --bind ../store var/lib/kiln
    mount -t tmpfs -o mode=755 dev dev
    for device in null zero full random urandom; do cp -a /dev/$device dev; done
    mount -t proc proc proc
    if [ "$proc" != Unmasked ]; then mount --bind -o ro proc/sys proc/sys; fi
    mount -o remount,bind,ro .
    exec /usr/bin/python3 -c "$0" "$user" "$@"
"""
# In one program, since the image has none with which to finish the work after its root has changed.
ENTER = """
import ctypes, os, sys
libc, user = ctypes.CDLL(None), int(sys.argv[1])
SYS_PIVOT_ROOT, MNT_DETACH, PR_SET_NO_NEW_PRIVS, PR_SET_PDEATHSIG = 155, 2, 38, 1
assert libc.syscall(SYS_PIVOT_ROOT, b".", b".") == libc.umount2(b".", MNT_DETACH) == 0
os.chdir("/")
os.setgroups([]), os.setgid(user), os.setuid(user)
assert libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == libc.prctl(PR_SET_PDEATHSIG, 9) == 0
os.execve(sys.argv[2], sys.argv[2:], {})
"""


def container_command(folder: Path, key: Path, arguments: list[str], user=USER, key_mode=0o440, proc="Default") -> list:
    """Runs the entry point as process 1 of a read-only root that holds only the worker and its libraries."""
    listing = subprocess.run(["ldd", WORKER], check=True, capture_output=True, text=True).stdout
    root = folder / "root"
    for inside, path in ({path: path for path in re.findall(r"(/\S+) \(0x", listing)} | {PROGRAM: WORKER}).items():
        (root / inside[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / inside[1:])
    for empty in ("root/dev", "root/proc", "root/etc/kiln", "root/var/lib/kiln", "secret", "store"):
        (folder / empty).mkdir(parents=True)
    shutil.chown(folder / "store", user, user)
    update_secret(folder, key, user, key_mode)
    (folder / "secret/worker.key").symlink_to("..data/worker.key")
    unshare = ["unshare", "--mount", "--pid", "--uts", "--ipc", "--kill-child"]
    return [*unshare, "sh", "-ec", START, ENTER, root, user, proc, *ENTRYPOINT, *arguments]


def update_secret(folder: Path, key: Path, group=USER, mode=0o440) -> None:
    """As a kubelet does: a new folder, and then a link to it in place of the old one."""
    version = folder / "secret" / f"..{len(list((folder / 'secret').iterdir()))}"
    version.mkdir()
    shutil.copy(key, version / "worker.key")
    shutil.chown(version / "worker.key", 0, group)
    (version / "worker.key").chmod(mode)
    version.with_name("..new").symlink_to(version.name)
    version.with_name("..new").rename(version.with_name("..data"))
