"""Real tools that are hard to watch and ship, here and on a worker in an empty root."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness.programs import BUILD, MAPC, NEVERBALL, REPOSITORY, in_mount_namespace
from harness.project import files_in, stamps_in, tool

LEVELS = NEVERBALL / "installed/usr/share/games/neverball"
FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf")


def test_neverballs_levels_equal_debians(project, watched):
    shutil.copytree(NEVERBALL / "data", project / "data")
    maps = sorted((project / "data").rglob("*.map"), key=lambda path: (path.stat().st_size, path))[:300:6]
    names = [str(path.relative_to(project.root).with_suffix(".sol")) for path in maps]
    rule = tool("data/{path}.sol", "data/{path}.map", MAPC, "{input}", "data")
    project.configure(rule, targets=names, tool_roots=[str(MAPC.parent)])
    before = stamps_in(project / "data")
    assert project.build().counts == {"ran": 50}
    assert files_in(project.out / "default") == {name: (LEVELS / name[len("data/") :]).read_bytes() for name in names}
    assert stamps_in(project / "data") == before

    # The levels hold the names of their materials, which is independent of what Kiln saw.
    users = {name for name in names if b"mtrl/turf-grey\0" in (project.out / "default" / name).read_bytes()}
    assert 0 < len(users) < 50
    shutil.copy(project / "data/textures/mtrl/goal.png", project / "data/textures/mtrl/turf-grey.png")
    assert set(re.findall(r"^\[\d+/\d+\] (\S+)", project.build().log, re.MULTILINE)) == users


# The input's bytes, the command, and a file that only this tool loads. The last is never on its command line.
HARD_TOOLS = {
    "busybox": ("in.txt", b"one fish\n", ["busybox", "sed", "-i", "s/one/two/", "{input}"], "/bin/busybox"),
    "shfmt": ("in.sh", b"if true;then echo;fi\n", ["shfmt", "-w", "{input}"], "/usr/bin/shfmt"),
    "sox": ("in.ogg", NEVERBALL / "data/snd/coin.ogg", ["sox", "-R", "{input}", "-r", "8000", "{output}"], "/usr/lib/*/sox/libsox_fmt_vorbis.so"),
    "convert": ("in.jpg", NEVERBALL / "data/textures/mtrl/turf-grey.jpg", ["convert", "{input}", "-strip", "-resize", "50%", "{output}"], "/usr/lib/*/ImageMagick-*/modules-*/coders/png.so"),
    "pyftsubset": ("in.ttf", FONT, ["pyftsubset", "{input}", "--text=Kiln", "--output-file={output}"], "/usr/lib/python3/dist-packages/fontTools/subset/cff.py"),
    "gcc": ("in.c", b'#include <stdio.h>\nint main(void) { puts(__FILE__); }\n', ["gcc", "-O2", "{input}", "-o", "{output}"], "/usr/lib/*/libisl.so.*.*"),
}
OUTPUTS = {"sox": "made.wav", "convert": "made.png", "pyftsubset": "made.ttf", "gcc": "made"}


@pytest.mark.parametrize("name", HARD_TOOLS)
def test_a_hard_tool_gives_its_own_bytes_everywhere_and_reruns_with_its_library(project, farm, tmp_path, name):
    source, content, command, private = HARD_TOOLS[name]
    output = OUTPUTS.get(name, source)
    project.configure(tool(output, source, *command), targets=[output])
    project.write({source: content if isinstance(content, bytes) else content.read_bytes()})

    bare = tmp_path / "unwatched"
    bare.mkdir()
    shutil.copy(project / source, bare)
    words = [word.format(input=source, output=output) for word in command]
    subprocess.run(words, cwd=bare, check=True, env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"})
    expected = {output: (bare / output).read_bytes()}
    assert expected[output] != (project / source).read_bytes()

    # One more byte at its end leaves it working.
    library = next(Path("/").glob(private[1:])).resolve()
    replaced = Path(shutil.copy(library, tmp_path / "replaced"))
    with replaced.open("ab") as file:
        file.write(b"\n")
    for options in (["--no-cache"], ["--no-cache", *farm.start_in_empty_root().only]):
        assert project.build(*options).counts == {"ran": 1}
        assert files_in(project.out / "default") == expected
        assert project.build(*options).counts == {"up_to_date": 1}
        assert project.build(*options, prefix=in_mount_namespace([["--bind", replaced, library]])).counts == {"ran": 1}
        assert files_in(project.out / "default") == expected
        project.kiln("clean")


def test_48_actions_start_at_once_on_a_tool_that_arrives_once(project, farm):
    worker = farm.start_in_empty_root(slots=48)
    text = 'busybox date +%s >"$1"; busybox sleep 5; busybox date +%s >>"$1"'
    project.configure(tool("{n}.out", "{n}.in", "busybox", "sh", "-c", text, "sh", "{output}"))
    project.write({f"{i}.in": "" for i in range(48)})
    assert project.build(*worker.only).remote == 48
    spans = [tuple(map(int, text.split())) for text in project.outputs().values()]
    assert max(start for start, _ in spans) <= min(end for _, end in spans)

    stored = {path: path.stat().st_ino for path in (worker.folder / "blobs").rglob("*") if path.is_file()}
    assert sum(path.read_bytes() == Path("/bin/busybox").read_bytes() for path in stored) == 1
    project.configure(tool("x.out", None, "busybox", "touch", "{output}"))
    project.build(*worker.only)
    assert all(path.stat().st_ino == inode for path, inode in stored.items())


@pytest.mark.skipif(os.geteuid() != 0, reason="the whole suite is running as an ordinary user")
def test_tools_work_for_an_ordinary_user():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        os.chown(home, 4242, 4242)
        # The originals may be below a folder that only root can enter.
        mounts = [["--bind", source, home / name] for name, source in (("repository", REPOSITORY), ("build", BUILD))]
        for mount in mounts:
            mount[-1].mkdir()
        files = [home / "repository/tests/e2e" / name for name in ("test_real_tools.py", "test_tool_world.py")]
        user = ["setpriv", "--reuid=4242", "--regid=4242", "--clear-groups"]
        suite = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={home}/tmp", *files]
        variables = {"PATH": "/usr/bin:/bin", "HOME": folder, "KILN_BUILD_DIR": str(home / "build")}
        ended = subprocess.run([*in_mount_namespace(mounts), *user, *suite], cwd=home, env=variables, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr
