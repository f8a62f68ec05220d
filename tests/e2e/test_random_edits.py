"""Kiln's promise: after any edits, an incremental build equals a clean local one."""

import os
import random
import shutil

import pytest

from harness.project import SCRIPTS, Project, copy, files_in, script

SEEDS = int(os.environ.get("KILN_TEST_SEEDS", 6))
STEPS = 30
STEMS = ["a", "b", "art/c", "art/d", "art/deep/e", "f"]
DATA = ["raw/x", "raw/y", "raw/sub/z", "raw/sub"]


class Editor:
    def __init__(self, project: Project, seed: int):
        self.project = project
        self.random = random.Random(seed)
        self.choose = self.random.choice
        self.edit_rules()
        for stem in STEMS:
            self.edit_script(stem)

    def edit(self) -> None:
        edits = [self.edit_script, self.edit_data, self.edit_folder, self.edit_rules, self.delete, self.damage]
        self.random.choices(edits, weights=[5, 4, 2, 2, 2, 2])[0]()

    def edit_rules(self) -> None:
        self.project.configure(
            SCRIPTS | {"settings": {"title": self.choose(["", "t", "{platform}"])}},
            copy("{path}.out", "{path}.alt"),
            copy("cooked/{path}", "raw/{path}", intermediate=self.choose([False, True])),
            script("pages/", "pages.book"),
            script("index", run="needs", needs=[self.choose(["art/**/*.out", "cooked/**", "pages/*"])]),
            targets=["index", *self.random.sample(["a.out", "**/*.out"], self.choose([0, 1, 1]))],
            platforms=["pc", "mobile"],
            ignore=self.choose([[], [], ["raw/y"], ["art/deep/**"]]),
        )

    def edit_script(self, stem: str | None = None) -> None:
        stem = stem or self.choose(STEMS)
        # Mostly later stems, so that cycles are the exception.
        other = self.choose([*STEMS[STEMS.index(stem) + 1 :] * 8, "nothing", self.choose(STEMS)])
        data = self.choose(DATA)
        lines = [f"say {self.random.randrange(3)}", f"# {self.random.random()}", f"probe {other}.out"]
        lines += [f"gather {other}.o*", f"probe {data}", "list raw", "glob art/**", "gather cooked/**"]
        lines += ["gather pages/**", "probe pages/1", "gather raw/*"] * 2
        if self.random.random() < 0.3:
            lines += [f"read {other}.out", f"emit {other}.out", f"depend {other}.out", "fail on purpose"]
        suffix = self.choose([".src", ".src", ".src", ".alt"])
        self.project.write({stem + suffix: "\n".join(self.random.sample(lines, 3))})

    def edit_data(self) -> None:
        name = self.choose(DATA)
        if (self.project / name).is_dir():
            self.project.remove(name)
        if (self.project / name).parent.is_file():
            (self.project / name).parent.unlink()
        self.project.write({name: str(self.random.randrange(3))})
        os.utime(self.project / name, (1e9, 1e9))

    def edit_folder(self) -> None:
        pages = self.random.sample(["0", "1", self.choose(["2", "2/inner"])], 2)
        lines = [f"say {self.random.randrange(2)}\nsave pages/{page}\n" for page in pages]
        self.project.write({"pages.book": "".join(lines)})

    def delete(self) -> None:
        name = self.choose([*(f"{stem}.src" for stem in STEMS[1:]), *DATA, "pages.book", "raw", "art"])
        if (self.project / name).exists():
            self.project.remove(name)

    def damage(self) -> None:
        if outputs := sorted(files_in(self.project.out)):
            path = self.project.out / self.choose(outputs)
            self.choose([path.unlink, lambda: path.write_text("damaged")])()


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("cached", [False, True])
def test_an_incremental_build_equals_a_clean_one(project, worker, launcher, tmp_path, seed, cached):
    if cached:
        launcher.settings.unlink()
        project.rule_keys = {"cache": "always"}
    editor = Editor(project, seed)
    successes = 0
    for step in range(STEPS):
        for _ in range(editor.choose([1, 1, 3])):
            editor.edit()
        if editor.random.random() < 0.3:
            project.build(editor.choose(STEMS) + ".out", "-p", editor.choose(["pc", "mobile"]), status=None)
            editor.edit()
        if cached and step % 3 == 2:
            project.start_afresh()
        incremental = project.build("-p", "all", *editor.choose([[], [], worker.also, worker.only]), status=None)

        fresh = tmp_path / f"clean-{step}"
        shutil.copytree(project.root, fresh, ignore=shutil.ignore_patterns("out", ".kiln"))
        clean = Project(fresh, launcher).build("-p", "all", "--no-cache", status=None)
        story = f"step {step}\nincremental:\n{incremental.log}\nclean:\n{clean.log}"
        assert incremental.failures.keys() == clean.failures.keys(), story
        if clean.report["ok"]:
            successes += 1
            assert files_in(project.out) == files_in(fresh / "out"), story
            assert project.build("-p", "all").counts.keys() == {"up_to_date"}, story
        else:
            # Last good outputs stay, but all that could be built is current.
            assert files_in(project.out).items() >= files_in(fresh / "out").items(), story
            for stem in STEMS:
                if f"{stem}.out" in clean.failures:
                    project.write({f"{stem}.src": "say mended"})
    assert successes > 0
