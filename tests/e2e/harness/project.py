"""A project on disk, and the kiln commands that act on it."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.programs import KILN, TEST_PLUGINS, Ended, Launcher, Process


def script(output, input=None, run: str | None = None, **keys) -> dict:
    """A rule for the processor in tests/plugins/script.cpp."""
    rule = {"output": output, "processor": "script"} | ({"input": input} if input else {}) | keys
    if run is not None:
        rule["settings"] = rule.get("settings", {}) | {"run": run}
    return rule


def copy(output, input, **keys) -> dict:
    return {"output": output, "input": input, "processor": "copy"} | keys


def tool(output, input, *command, **keys) -> dict:
    return {"output": output, "command": [str(word) for word in command]} | ({"input": input} if input else {}) | keys


def shell(output, text: str, input=None, **keys) -> dict:
    """A rule that runs a shell script, with its output as $1. Braces in the script are only braces."""
    return tool(output, input, "sh", "-ec", text.replace("{", "{{").replace("}", "}}"), "sh", "{output}", **keys)


# X.out is what the shell script X.sh prints.
TOOLS = tool("{path}.out", "{path}.sh", "sh", "-c", 'exec sh -e "$1" >"$2"', "sh", "{input}", "{output}")
SCRIPTS = script("{path}.out", "{path}.src")


def to_toml(value) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{to_toml(key)} = {to_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def toml_table(heading: str, keys: dict) -> str:
    return heading + "\n" + "".join(f"{key} = {to_toml(value)}\n" for key, value in keys.items())


def files_in(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stamps_in(folder: Path) -> dict[Path, tuple]:
    """Differs after any write in the folder."""
    statuses = {path: path.lstat() for path in [folder, *folder.rglob("*")]}
    return {path: (s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in statuses.items()}


@dataclass
class Result:
    log: str
    report: dict

    @property
    def counts(self) -> dict[str, int]:
        """The report's counts, less the zeros and `remote`, so that they hold wherever actions ran."""
        return {key: count for key, count in self.report["actions"].items() if count and key != "remote"}

    @property
    def remote(self) -> int:
        return self.report["actions"]["remote"]

    @property
    def failures(self) -> dict[str, str]:
        return {failure["name"]: failure["message"] for failure in self.report["failures"]}

    @property
    def warnings(self) -> list[str]:
        return [line for line in self.log.splitlines() if line.startswith("kiln: warning")]

    @property
    def messages(self) -> str:
        return "\n".join(failure["message"] for failure in self.report["failures"])


@dataclass
class RunningBuild:
    process: Process
    report_file: Path

    def finish(self, status: int | None = 0) -> Result:
        """Waits for the exit status given; None allows both success and failed actions."""
        ended = self.process.wait()
        assert ended.status in ((0, 1) if status is None else (status,)), ended.stderr
        assert not ended.stdout, "progress and errors belong on standard error"
        if ended.status not in (0, 1):
            return Result(ended.stderr, {})
        report = json.loads(self.report_file.read_text())
        assert report["ok"] == (ended.status == 0)
        return Result(ended.stderr, report)


class Project:
    def __init__(self, root: Path, launcher: Launcher):
        self.root = root
        self.out = root / "out"
        # Given to every build, and to every rule.
        self.options: list = []
        self.rule_keys: dict = {}
        self.prefix: list = []
        self._launcher = launcher
        self._builds = 0
        root.mkdir(exist_ok=True)

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    def configure(self, *rules: dict, targets=("**/*.out",), platforms=(), pools=None, **keys) -> None:
        """Writes kiln.toml. Other keywords are keys of [project]."""
        keys = {"targets": targets, "plugins": [str(TEST_PLUGINS / "script.so")]} | keys
        tables = [toml_table("[project]", keys), *(f"[platform.{name}]\n" for name in platforms)]
        tables += [toml_table("[pools]", pools)] if pools else []
        tables += [toml_table("[[rule]]", self.rule_keys | rule) for rule in rules]
        self.write({"kiln.toml": "\n".join(tables)})

    def write(self, files: dict[str, str | bytes]) -> None:
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def start_afresh(self) -> None:
        """As a new checkout would be."""
        for folder in (self.out, self / ".kiln"):
            shutil.rmtree(folder, ignore_errors=True)

    def remove(self, name: str) -> None:
        (shutil.rmtree if (self / name).is_dir() else Path.unlink)(self / name)

    def outputs(self, platform: str = "default") -> dict[str, str]:
        return {name: data.decode() for name, data in files_in(self.out / platform).items()}

    def kiln(self, command: str, *arguments, **options) -> Ended:
        return self._launcher.run(*self.prefix, KILN, command, "-C", self.root, *arguments, **options)

    def start(self, *arguments, prefix=(), **options) -> RunningBuild:
        self._builds += 1
        report = self.root.with_name(f"{self.root.name}-report-{self._builds}.json")
        command = [*self.prefix, *prefix, KILN, "build", "-C", self.root, "--report", report, *self.options, *arguments]
        return RunningBuild(self._launcher.start(*command, **options), report)

    def build(self, *arguments, status: int | None = 0, **options) -> Result:
        return self.start(*arguments, **options).finish(status)

    def fail(self, *arguments, **options) -> Result:
        return self.build(*arguments, status=1, **options)

    def serve(self, *options, **keywords) -> Process:
        service = self._launcher.start(KILN, "serve", "-C", self.root, *options, **keywords)
        service.read_until("stdout", r"(?m)^serving ")
        return service

    def refuse(self, *arguments) -> str:
        """Expects bad usage or a bad project file, and returns the message."""
        return self.build(*arguments, status=2).log


def mentions(text: str, *parts: str) -> None:
    __tracebackhide__ = True
    missing = [part for part in parts if part not in text]
    assert not missing, f"{missing} not in:\n{text}"
