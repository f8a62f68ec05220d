"""`kiln processors` and `kiln db`."""

import contextlib
import hashlib
import json
import re
import sqlite3

from harness.programs import KILN, PROCESSORS, REPOSITORY
from harness.project import SCRIPTS, mentions, script, shell


def query(path, text: str) -> list[tuple]:
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(text).fetchall()


def test_processors_lists_the_projects_own_with_their_settings(project):
    text = project.kiln("processors", "script", "pack").stdout.decode()
    assert re.search(r"script \(version 1, from .*script.so\)\n  run = \"\" +Lines to obey", text)
    assert re.search(r"\n  repeat = 1 +How many times the title appears \[1 to 9\]\n", text)
    assert "texture" not in text and "\npack (version 1)\n" in text
    unknown = project.kiln("processors", "texure")
    assert unknown.status == 2 and "did you mean 'texture'" in unknown.stderr


def test_each_built_in_processor_has_a_page_with_all_its_settings(launcher, tmp_path):
    listed = json.loads(launcher.run(KILN, "processors", "--json", cwd=tmp_path).stdout)
    assert [processor["name"] for processor in listed] == sorted(path.stem for path in PROCESSORS.glob("*.so"))
    for processor in listed:
        page = (REPOSITORY / f"docs/processors/{processor['name']}.md").read_text()
        mentions(page, *(f"`{setting['name']}`" for setting in processor["settings"]))
        assert all(setting["help"] for setting in processor["settings"])


def test_db_exports_assets_sizes_times_and_references(project, tmp_path):
    rules = SCRIPTS, script("d/", "d.txt", intermediate=True), shell("t", "sleep 0.1; echo >$1")
    project.configure(*rules, {"output": "a.pak", "input": "a.out", "processor": "pack"}, targets=["a.pak", "t", "bad.out"], platforms=["pc", "mobile"])
    odd = "it's; DROP TABLE é"
    project.write({"a.src": f"emit {odd}.out\nprobe nothing\nread d/x\nwarn hm", f"{odd}.src": "say hello", "d.txt": "save d/x", "bad.src": "fail no"})
    mentions(project.kiln("db").stderr, "nothing has been built")
    project.fail("-p", "all")
    path = tmp_path / "assets.db"
    assert "wrote 10 assets" in project.kiln("db", path).stderr

    digest = hashlib.sha256(b"hello\n").hexdigest()
    assert query(path, "SELECT name, extension, size, sha256 FROM assets WHERE platform = 'pc' AND size = 6") == [(f"{odd}.out", ".out", 6, digest)]
    assert query(path, "SELECT DISTINCT name, action FROM assets WHERE intermediate") == [("d/x", "d/")]
    assert query(path, "SELECT DISTINCT maker FROM actions WHERE name = 't' AND seconds BETWEEN 0.1 AND 100 AND finished > '2020'") == [("sh",)]
    assert query(path, "SELECT DISTINCT name, maker FROM actions WHERE warnings = 1") == [("a.out", "script")]
    assert sorted(query(path, "SELECT name, role, type FROM refs WHERE platform = 'pc' AND action = 'a.out'")) == [
        ("a.src", "static", "source"),
        ("d/x", "dynamic", "output"),
        (f"{odd}.out", "runtime", "output"),
        ("nothing", "dynamic", "absent"),
    ]
    assert query(path, "SELECT DISTINCT action, message FROM failures") == [("bad.out", "bad.src:1: no")]
    example = re.search(r"```sql\n(.*?)```", (REPOSITORY / "docs/commands.md").read_text(), re.S)[1]
    assert query(path, example) == [("a.pak", ".out", len("absent\nhello\n"))]

    assert "wrote 5 assets" in project.kiln("db", path, "-p", "pc").stderr
    assert query(project.kiln("db").stderr.split(" to ")[1].strip(), "SELECT count(*) FROM assets") == [(10,)]


def test_db_replaces_no_file_but_its_own(project):
    project.write({"a.src": ""})
    project.build()
    query(project / "saves.db", "CREATE TABLE saves (x)")
    for name in ("kiln.toml", "saves.db"):
        before = (project / name).read_bytes()
        ended = project.kiln("db", project / name)
        assert ended.status == 1 and "is not an export" in ended.stderr and (project / name).read_bytes() == before
