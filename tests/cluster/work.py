"""Builds and requests with which to try a deployed worker."""

import socket
import urllib.error
import urllib.request

from harness.programs import PATIENCE
from harness.project import Project, copy, files_in, shell, tool

# What a sandbox makes up, and a deployment could spoil.
WORLD = "uname -n; id -u; umask; cat /proc/self/personality; head -c 4 /dev/zero | od; echo tmp >/tmp/x; cat /tmp/x"
# Fixed only where the sandbox has a process namespace.
PROCESSES = "echo $$ $PPID"


def get(url: str) -> tuple[int, str]:
    """The status is 0 if nothing answers."""
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError as error:
        return 0, str(error)


def check_builds_as_locally(project: Project, options: list, own_processes=True) -> None:
    """Runs a tool and a plugin here and then on the workers, and compares the outputs."""
    probe = f"{WORLD}; {PROCESSES}" if own_processes else WORLD
    rules = shell("world.out", f'exec >"$1"; {probe}'), copy("copy.out", "a.txt")
    project.configure(*rules, targets=["world.out", "copy.out"], plugins=[])
    project.write({"a.txt": "text"})
    project.start_afresh()
    project.build()
    local = files_in(project.out)
    project.start_afresh()
    result = project.build("-j", 0, *options)
    assert (result.remote, result.warnings) == (2, [])
    assert files_in(project.out) == local


class HeldTools:
    """Gives a project tool actions that run until the test lets them end."""

    def __init__(self, project: Project):
        self._project = project
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(PATIENCE)
        self._running: list[socket.socket] = []

    def start(self, count: int, *options):
        text = f'read -r word </dev/tcp/127.0.0.1/{self._listener.getsockname()[1]}; echo "$word" >"$0"'
        rule = tool("{name}.held", None, "bash", "-ec", text, "{output}", network=True)
        self._project.configure(rule, targets=[f"{number}.held" for number in range(count)], plugins=[])
        self._project.start_afresh()
        return self._project.start("-j", 0, *options)

    def await_running(self, count: int) -> None:
        while len(self._running) < count:
            self._running.append(self._listener.accept()[0])

    def release(self) -> None:
        """Lets those end that have been awaited. One that was killed and started again stays held."""
        while self._running:
            with self._running.pop() as connection:
                connection.sendall(b"released\n")

    def close(self) -> None:
        for connection in (self._listener, *self._running):
            connection.close()
