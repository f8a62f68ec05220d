"""The library that engines link, on packs and folders, as installed, and in the example engine."""

import hashlib
import json
import random
import re
import subprocess
from pathlib import Path

import pytest

from harness.engine import engine  # A fixture
from harness.packs import Pack
from harness.programs import BUILD, REPOSITORY, SANITIZERS
from harness.project import SCRIPTS, copy, mentions, script

EXAMPLE = BUILD / "bin/kiln-example-engine"
PACKS = {"output": "{name}.pak", "input": "{name}.out", "processor": "pack"}


@pytest.fixture
def out(project) -> Path:
    return project.out / "default"


def pack(project, sources: dict, *rules: dict) -> None:
    project.configure(SCRIPTS, copy("{path}.bin", "{path}.raw"), *(rules or [PACKS]), targets=["*.pak"])
    project.write(sources)
    project.build()


def test_plain_entries_are_used_in_place_and_others_are_unpacked_once(project, out, engine):
    noise, text = random.Random(1).randbytes(200_000), b"0123456789" * 300_000
    pack(project, {"a.src": "emit noise.bin\nemit text.bin", "noise.raw": noise, "text.raw": text})
    assert [name for name, entry in Pack(out / "a.pak").entries.items() if "frames" in entry] == ["text.bin"]
    engine("pack", out, "a.pak")
    digests = {"noise.bin": hashlib.sha256(noise).hexdigest(), "text.bin": hashlib.sha256(text).hexdigest(), "a.out": ""}
    names = ["a.out", "noise.bin", "text.bin", "text.bin"]
    assert sorted(engine.load(*names)) == [("loaded", name, digests[name]) for name in names]
    first, second = engine("show", "text.bin")
    assert first == second and int(first[1]) % 16 == 0
    start = re.search(rf"(?m)^(\w+)-.*{re.escape(str(out))}/a.pak$", Path(f"/proc/{engine.process.pid}/maps").read_text())[1]
    assert int(engine("show", "noise.bin")[0][1]) == int(start, 16) + Pack(out / "a.pak").entries["noise.bin"]["offset"]


def test_references_are_prefetched_and_kept_only_while_a_handle_reaches_them(project, out, engine):
    links = {"a": "b", "b": "c", "c": "bd", "d": "", "e": "d"}
    pack(project, {f"{name}.src": f"say {name}\n" + "".join(f"emit {other}.out\n" for other in others) for name, others in links.items()})
    for name in ("a.pak", "e.pak"):
        engine("pack", out, name)
    assert engine.load("a.out", "e.out") == [("loaded", "a.out", "a"), ("loaded", "e.out", "e")]
    engine("poll")
    assert all(engine.has_ready(f"{name}.out") for name in "bcd")
    engine("release", "a.out")
    engine("poll")
    assert [engine.has_ready(f"{name}.out") for name in "abcd"] == [False, False, False, True]
    engine("prefetch", "off")
    engine.load("a.out")
    assert not engine.has_ready("b.out")


def test_bases_are_opened_and_the_language_comes_from_the_pack_or_the_engine(project, out, engine):
    common = PACKS | {"output": "common.pak", "input": "common.out"}
    french = PACKS | {"output": "a.{lang}.pak", "input": "a.out", "each": {"lang": ["fr"]}, "without": ["common.pak"]}
    both = PACKS | {"output": "both.pak", "input": "a.out", "bind": {"lang": ["en", "fr"]}}
    sources = {"a.src": "emit common.out\nemit {lang}/tent.out", "common.src": "say common", "en/tent.src": "say tent", "fr/tent.src": "say tente"}
    pack(project, sources, common, french, both)
    engine("pack", out, "a.fr.pak")
    assert engine.load("common.out", "{lang}/tent.out") == [("loaded", "common.out", "common"), ("loaded", "fr/tent.out", "tente")]
    engine("release", "{lang}/tent.out")
    engine("pack", out, "both.pak")
    engine("bind", "lang", "en")
    assert engine.load("a.out") == [("loaded", "a.out", "")]
    assert engine.has_ready("{lang}/tent.out") and engine.has_ready("en/tent.out") and not engine.has_ready("fr/tent.out")
    (out / "common.pak").unlink()
    mentions(engine("pack", out, "a.fr.pak")[0][1], "common.pak, a base of a.fr.pak: cannot open")


def test_held_assets_follow_the_newest_mount_and_old_bytes_stay_valid(project, out, engine):
    pack(project, {"a.src": "say old\nemit same.out", "same.src": "say same"})
    (out / "a.pak").rename(out / "old.pak")
    pack(project, {"a.src": "say new\nemit same.out\nemit added.out", "added.src": "say added"})
    engine("pack", out, "old.pak")
    assert engine.load("a.out", "same.out", "added.out")[2] == ("failed", "added.out", "no mounted pack or folder has it")
    engine("hold", "a.out")
    engine("pack", out, "a.pak")
    assert engine("finish") == [("reloaded", "a.out", "new"), ("loaded", "added.out", "added")]
    for name in ("old.pak", "a.pak"):
        engine("unmount", name)
    assert engine("finish") == []
    assert engine("unmount", "a.pak") == [("error", "there is no such mount")]
    engine("destroy")
    assert engine("show", "a.out")[0][0] == "new"
    engine("release", "a.out")
    engine("release", "same.out")
    assert engine("held") == [("old",)]


def test_a_placeholder_loads_and_says_so(project, out, engine):
    project.configure(SCRIPTS | {"placeholder": "grey.bin"}, copy("{path}.bin", "{path}.raw"), PACKS)
    project.write({"a.src": "emit b.out", "b.src": "fail broken", "grey.raw": "grey"})
    project.fail("a.pak")
    engine("pack", out, "a.pak")
    assert engine.load("b.out") == [("loaded", "b.out", "grey"), ("failed", "b.out", "it could not be cooked, so grey.bin stands in for it")]


def test_damaged_packs_are_refused(project, out, engine):
    pack(project, {"a.src": "emit text.bin", "text.raw": "text" * 10_000})
    whole, start = (out / "a.pak").read_bytes(), Pack(out / "a.pak").entries["text.bin"]["offset"]
    for data, cause in ((b"", "not a pack"), (whole[:-9], "the pack is cut short")):
        (out / "bad.pak").write_bytes(data)
        assert engine("pack", out, "bad.pak") == [("error", f"{out}/bad.pak: {cause}")]
    (out / "bad.pak").write_bytes(whole[:start] + bytes(8) + whole[start + 8:])
    engine("pack", out, "bad.pak")
    assert engine.load("text.bin") == [("failed", "text.bin", f"{out}/bad.pak: the entry 'text.bin' is damaged")]


def test_a_folder_serves_only_the_files_in_it(project, engine):
    project.write({"cooked/a/b": "b", "secret": "secret"})
    assert engine("folder", project / "absent") == [("error", f"{project / 'absent'}: not a folder")]
    engine("folder", project / "cooked")
    for name, cause in {"../secret": "not a name", str(project / "secret"): "not a name", "x" * 5000: "at most", "a": "not a file", "c": "no mounted"}.items():
        [(event, _, problem)] = engine.load(name)
        assert event == "failed" and cause in problem
    project.write({"cooked/c": "c"})
    assert engine.load("c") == [("loaded", "c", "c")] * 2
    # The callback releases its own handle, and the one that would be told next.
    for _ in range(2):
        engine("load", "a/b", "once")
    assert engine("finish") == [("loaded", "a/b", "b")]


def test_the_example_loads_a_level_from_a_pack_a_folder_and_a_service(project, out, launcher):
    level = {"output": "{path}.level", "input": "{path}.level.json", "processor": "level"}
    dialogue = level | {"output": "{path}.{lang}.dialogue", "each": {"lang": ["en", "fr"]}, "settings": {"language": "{lang}"}}
    packs = {"output": "{path}.{lang}.pak", "input": "{path}.level", "each": {"lang": ["fr"]}, "processor": "pack"}
    project.configure(level, dialogue, packs, script("art/{name}", run="say asset"), targets=["*.pak"])
    layout = {"props": [{"mesh": "art/a.mesh"}], "dialogue": {"hi": {"text": "Hi", "voice": "art/{lang}.opus"}}, "references": {"next": "one.{lang}.pak"}}
    project.write({"one.level.json": json.dumps(layout)})
    project.build()

    def loaded(*source) -> set[str]:
        ended = launcher.run(EXAMPLE, "one.level", *source)
        assert ended.status == 0, ended
        return set(re.findall(r"(?m)^loaded (\S+)", ended.stdout.decode()))

    names = {"one.level", "art/a.mesh", "one.fr.dialogue", "art/fr.opus"}
    assert loaded("--folder", out, "--pack", "one.fr.pak") == loaded("--folder", out, "--lang", "fr") == names
    assert launcher.run(EXAMPLE, "one.level", "--folder", out, "--lang", "en").status == 1
    assert launcher.run(EXAMPLE, "one.level").status == 2

    project.serve()
    assert loaded("--project", project.root, "--lang", "fr") == names
    game = launcher.start(EXAMPLE, "one.level", "--project", project.root, "--lang", "fr", "--watch")
    game.read_until("stdout", "ready: 4 assets")
    project.write({"one.level.json": json.dumps(layout | {"props": [{"mesh": "art/b.mesh"}]})})
    game.read_until("stdout", r"(?s)reloaded one.level.*dropped art/a.mesh.*loaded art/b.mesh")


def test_the_manuals_engine_links_both_installed_libraries_as_c99(project, out, tmp_path, launcher):
    pack(project, {"level.src": "say level"})
    manual = (REPOSITORY / "docs/runtime.md").read_text()
    subprocess.run(["cmake", "--install", BUILD, "--component", "sdk", "--prefix", tmp_path / "sdk"], check=True, stdout=subprocess.DEVNULL)
    project.write({
        "game.c": re.search(r"```c\n(.*?)```", manual, re.S)[1],
        "CMakeLists.txt": re.search(r"```cmake\n(.*?)```", manual, re.S)[1] + "".join(
            f'add_library({name} SHARED game.c)\ntarget_link_libraries({name} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,Kiln::{name}>")\n'
            for name in ("runtime", "runtime_packs")),
    })
    flags = "-std=c99 -pedantic -Wall -Werror" + (f" -fsanitize={SANITIZERS}" if SANITIZERS else "")
    options = [f"-DCMAKE_PREFIX_PATH={tmp_path / 'sdk'}", f"-DCMAKE_C_FLAGS={flags}", "-DCMAKE_SHARED_LINKER_FLAGS=-Wl,--no-undefined"]
    for arguments in (["-B", "made", "-G", "Ninja", *options], ["--build", "made"]):
        subprocess.run(["cmake", *arguments], cwd=project.root, check=True)
    assert launcher.run(project / "made/game", out, "level.pak", "level.out").stdout == b"level.out: 6 bytes\n"

    def networking_in(name: str) -> set[str]:
        listings = [launcher.run(*tool, project / f"made/lib{name}.so").stdout.decode() for tool in (["nm", "-D"], ["ldd"])]
        mentions(listings[0], " T kiln_mount_pack")
        return set(re.findall(r"\b(?:socket|connect|getaddrinfo|libzmq|libcrypto|kiln_mount_service)\b", "".join(listings)))

    assert len(networking_in("runtime")) == 6 and networking_in("runtime_packs") == set()
