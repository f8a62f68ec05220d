"""Whatever has just been edited, and however, a service answers as a clean build does."""

import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from harness.programs import KILN, TEST_PLUGINS, in_mount_namespace
from harness.project import SCRIPTS, Project, copy, files_in, script, shell, toml_table

SEEDS = int(os.environ.get("KILN_TEST_SEEDS", 1))
STEPS = int(os.environ.get("KILN_TEST_STEPS", 120))
FOLDERS = ["art", "art/deep", "props", "linked"]
LEAVES = ["a", "b", "c"]


class Editor:
    def __init__(self, project: Project, outside: Path, seed: int):
        self.project, self.outside = project, outside
        self.random = random.Random(seed)
        self.choose = self.random.choice
        self.count = 0
        for folder in ("sdk", "one", "two", "attic"):
            (outside / folder).mkdir(parents=True)
        (outside / "current").symlink_to("one")
        (project / "linked").symlink_to(outside / "current")
        self.edit_plugin()
        self.edit_tool()
        self.edit_rules()
        for _ in range(8):
            self.write_in_place()

    def edit(self) -> str:
        edits = {
            self.write_in_place: 8, self.rename_over: 5, self.delete_and_recreate: 3, self.delete: 2, self.move_file: 2,
            self.move_folder: 3, self.swap_folders: 1, self.link: 2, self.repoint_link: 1, self.write_through_other_name: 2,
            self.edit_data: 3, self.change_mode: 1, self.edit_rules: 1, self.edit_included_rules: 1, self.edit_plugin: 1,
            self.edit_tool: 2, self.damage_output: 4,
        }  # fmt: skip
        edit = self.random.choices(list(edits), list(edits.values()))[0]
        edit()
        return edit.__name__

    def fresh(self) -> str:
        """Always of one length, so that sizes tell nothing."""
        self.count += 1
        return f"{self.count:05}"

    def place(self, suffix=".src") -> Path:
        path = self.project / f"{self.choose(FOLDERS)}/{self.choose(LEAVES)}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def script(self) -> str:
        other = f"{self.choose(FOLDERS)}/{self.choose(LEAVES)}"
        lines = [f"probe {other}.txt", f"list {self.choose(FOLDERS)}", "gather **/*.txt", f"glob {self.choose(FOLDERS)}/*", "emit extra.bin", "read banner"]
        rare = [f"emit {other}.out", f"read {other}.out", "fail on purpose"]
        return "\n".join([f"say {self.fresh()}", self.choose(rare if self.random.random() < 0.06 else lines)])

    def write_in_place(self) -> None:
        path = self.place()
        if path.exists() or not path.is_symlink():
            path.write_text(self.script())

    def rename_over(self) -> None:
        path = self.place()
        path.with_suffix(".tmp").write_text(self.script())
        path.with_suffix(".tmp").rename(path)

    def delete_and_recreate(self) -> None:
        path = self.place()
        path.unlink(missing_ok=True)
        path.write_text(self.script())

    def delete(self) -> None:
        self.place(self.choose([".src", ".txt"])).unlink(missing_ok=True)

    def move_file(self) -> None:
        if (path := self.place()).exists():
            path.rename(self.place())

    def move_folder(self) -> None:
        """Out of the project, and sometimes back with a change that nobody could watch."""
        folder, away = self.project / self.choose(FOLDERS[:3]), self.outside / "attic" / self.fresh()
        if folder.exists():
            folder.rename(away)
            (away / "a.src").unlink(missing_ok=True)
            (away / "a.src").write_text(self.script())
            if self.random.random() < 0.8:
                away.rename(folder)

    def swap_folders(self) -> None:
        if (self.project / "art").exists() and (self.project / "props").exists():
            for old, new in (("art", "spare"), ("props", "art"), ("spare", "props")):
                (self.project / old).rename(self.project / new)

    def link(self) -> None:
        path, target = self.place(), self.outside / f"shared-{self.choose(LEAVES)}"
        if not target.exists():
            target.write_text(self.script())
        path.unlink(missing_ok=True)
        (os.symlink if self.random.random() < 0.5 else os.link)(target, path)

    def write_through_other_name(self) -> None:
        (self.outside / f"shared-{self.choose(LEAVES)}").write_text(self.script())

    def repoint_link(self) -> None:
        (self.outside / "next").symlink_to(self.choose(["one", "two"]))
        (self.outside / "next").rename(self.outside / "current")

    def edit_data(self) -> None:
        self.place(".txt").write_text(self.fresh())

    def change_mode(self) -> None:
        (self.project / "extra.raw").chmod(self.choose([0o644, 0o755]))

    def edit_rules(self) -> None:
        self.project.write({"extra.raw": self.fresh(), "pages.book": f"say {self.fresh()}\nsave pages/deep/1\nsave pages/2"})
        self.project.configure(
            SCRIPTS | {"settings": {"title": self.choose(["", "t"])}},
            copy("extra.bin", "extra.raw", intermediate=self.random.random() < 0.3),
            script("pages/", "pages.book"),
            shell("tool", f'cat {self.outside}/sdk/*/data >"$1"; ls {self.outside}/sdk >>"$1"'),
            {"output": "banner", "processor": "banner"},
            {"output": "all.pak", "processor": "pack", "closure": "art/**/*.out"},
            targets=["**/*.out", "pages/", "tool", "all.pak", "banner"],
            plugins=[str(TEST_PLUGINS / "script.so"), str(self.outside / "plugin/banner.so")],
            source_roots=[str(self.outside)],
            tool_roots=[str(self.outside / "sdk")],
            include=["rules/*.toml"],
        )

    def edit_included_rules(self) -> None:
        self.project.write({f"rules/{self.choose(LEAVES)}.toml": toml_table("[[rule]]", script(f"rule{self.fresh()}.out", run="say included"))})

    def edit_plugin(self) -> None:
        (self.outside / "plugin").mkdir(exist_ok=True)
        version = TEST_PLUGINS / self.choose(["v1", "v2"])
        for name in ("banner.so", "libmotto.so"):
            shutil.copy(version / name, self.outside / "plugin/next")
            (self.outside / "plugin/next").rename(self.outside / "plugin" / name)

    def edit_tool(self) -> None:
        folder = self.outside / "sdk" / self.choose(LEAVES)
        if self.random.random() < 0.3:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        (folder / "data").write_text(self.fresh())

    def damage_output(self) -> None:
        paths = sorted([*self.project.out.rglob("*"), *self.project.root.glob(".kiln/*/intermediate/*/*")])
        path = self.choose([self.project.out, *paths])
        if path.is_file():
            self.choose([path.unlink, lambda: path.write_text("damaged")])()
        elif path.is_dir() and path.is_relative_to(self.project.out / "default/pages") and self.random.random() < 0.5:
            (path / "stray/below").mkdir(parents=True, exist_ok=True)
            (path / "stray/below/file").write_text("")
        elif path.is_dir():
            path.rename(self.outside / "attic" / self.fresh())


@pytest.mark.parametrize("seed, options", [*((seed, []) for seed in range(SEEDS)), (100, ["--max-watches", 7])])
def test_every_answer_equals_a_clean_builds(project, tmp_path, seed, options):
    editor = Editor(project, tmp_path / "outside", seed)
    project.serve(*options)
    history = []
    for _ in range(STEPS):
        history += [editor.edit() for _ in range(editor.choose([1, 1, 1, 3]))]
        name = editor.choose([None, None, f"{editor.choose(FOLDERS)}/{editor.choose(LEAVES)}.out", "all.pak", "tool"])
        answer = project.kiln("get", name) if name else project.build(status=None)
        for folder in ("clean", "clean-state"):
            shutil.rmtree(tmp_path / folder, ignore_errors=True)
        elsewhere = ["--out", tmp_path / "clean", "--state", tmp_path / "clean-state"]
        if name:
            expected = project.kiln("get", name, *elsewhere)
            assert (answer.status, answer.stdout) == (expected.status, expected.stdout), history
            continue
        clean = project.build(*elsewhere, status=None)
        assert (answer.failures.keys(), sum(answer.counts.values())) == (clean.failures.keys(), sum(clean.counts.values())), history
        made, wanted = files_in(project.out), files_in(tmp_path / "clean")
        # After a failure, what was built before stays.
        assert made == wanted if clean.report["ok"] else wanted.items() <= made.items(), history


def test_edits_are_not_lost_when_the_kernels_queue_overflows(project):
    project.write({"a.src": "say old", "noise1": "", "noise2": ""})
    service = project.serve()
    project.build()
    service.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, service.pid, os.WSTOPPED)
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
        os.utime(project / f"noise{number % 2 + 1}")
    project.write({"a.src": "say new"})
    service.signal(signal.SIGCONT)
    assert project.kiln("get", "a.out").stdout == b"new\n"


def test_past_the_watch_limit_it_says_so_and_checks_stamps(project):
    project.write({"art/a.src": "say old"})
    service = project.serve("--max-watches", 0)
    service.read_until("stderr", "cannot watch .*--max-watches")
    project.build()
    project.write({"art/a.src": "say new", "art/b.src": ""})
    assert project.build().counts == {"ran": 2}


def test_what_the_project_file_reaches_through_links_is_followed(project, tmp_path):
    for version in "12":
        (tmp_path / version).mkdir()
        (tmp_path / version / "data").write_text(version)
    current = tmp_path / "current"
    (project / "art").symlink_to(current)
    rules = shell("tool.out", f'cat {current}/data >"$1"'), copy("copy.out", "art/data")
    for rule, key in zip(rules, ("tool_roots", "source_roots")):
        project.configure(rule, targets=[rule["output"]], **{key: [str(current)]})
        service = None
        for version in "121":
            current.unlink(missing_ok=True)
            current.symlink_to(version)
            service = service or project.serve()
            assert project.kiln("get", rule["output"]).stdout == version.encode()
        service.stop()


def test_another_output_folder_in_the_project_is_not_a_source(project):
    project.write({"a.src": "glob **"})
    project.serve()
    project.build()
    project.build("--out", project / "cooked")
    assert project.build().counts == {"up_to_date": 1}


def test_a_mount_over_a_watched_folder_is_noticed(project, launcher, tmp_path):
    project.write({"art/a.src": "say old", "../other/a.src": "say new"})
    steps = """
        "$0" serve -C "$1" >"$2/ready" & trap 'kill $!' EXIT
        exec 3<"$2/ready"; grep -q ^serving <&3
        "$0" get -C "$1" art/a.out; mount --no-mtab --bind "$2/other" "$1/art"; "$0" get -C "$1" art/a.out"""
    os.mkfifo(tmp_path / "ready")
    assert launcher.run(*in_mount_namespace([]), "sh", "-ec", steps, KILN, project.root, tmp_path).stdout == b"old\nnew\n"


@pytest.mark.parametrize("other", ["b.src", "unread.txt", "new/b.src"])
def test_a_write_through_a_new_hard_link_is_seen(project, other):
    project.write({"a.src": "say old"})
    project.serve()
    project.build()
    (project / other).parent.mkdir(exist_ok=True)
    os.link(project / "a.src", project / other)
    project.build()
    (project / other).write_text("say new")
    assert project.kiln("get", "a.out").stdout == b"new\n"
