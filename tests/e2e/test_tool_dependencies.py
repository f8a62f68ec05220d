"""What a tool depends on is found by watching it."""

import os
import shutil
import subprocess

import pytest

from harness.programs import in_mount_namespace
from harness.project import TOOLS, copy, mentions, script, shell, tool


def test_reads_absences_and_listings_are_dependencies(tools, watched):
    tools.write({"read.sh": "cat a/one", "probe.sh": "test -e a/two && echo yes || echo no", "list.sh": "ls a"})
    tools.write({"a/one": "1\n", "b/other": ""})
    assert tools.build().counts == {"ran": 3}
    assert tools.outputs() == {"read.out": "1\n", "probe.out": "no\n", "list.out": "one\n"}
    tools.write({"b/other": "changed", "b/new": ""})
    assert tools.build().counts == {"up_to_date": 3}
    tools.write({"a/one": "one\n"})
    mentions(tools.kiln("why", "read.out").stdout.decode(), "'a/one' changed")
    assert tools.build().counts == {"ran": 1, "up_to_date": 2}
    tools.write({"a/two": ""})
    assert tools.build().counts == {"ran": 2, "up_to_date": 1}
    assert tools.outputs() == {"read.out": "one\n", "probe.out": "yes\n", "list.out": "one\ntwo\n"}


def test_a_folder_that_appears_or_goes_is_noticed(tools, watched):
    tools.write({"x.sh": "test -d art && echo yes || echo no"})
    for expected, change in (("no\n", (tools / "art").mkdir), ("yes\n", (tools / "art").rmdir), ("no\n", None)):
        assert tools.build().counts == {"ran": 1}
        assert tools.outputs() == {"x.out": expected}
        if change:
            change()


def test_what_an_earlier_action_used_does_not_show_to_a_later_one(tools, watched):
    tools.write({"a.sh": "cat d/x; echo left >/tmp/t; echo left >~/h; echo left >d/new; rm d/y", "d/x": "", "d/y": ""})
    tools.write({"b.sh": "cat a.out; ls -A d /tmp ~ | tr '\\n' ' '"})
    tools.configure(TOOLS | {"output": "b.out", "input": "b.sh", "needs": ["a.out"]}, TOOLS)
    tools.build(*([] if watched == "remote" else ["-j", 1]))
    assert tools.outputs()["b.out"] == "/kiln/home:  /tmp:  d: x y "


def test_the_executable_bit_is_seen_and_kept(tools, watched):
    tools.configure(shell("x.out", 'cp prog "$1"; test -x prog && echo yes >>"$1" || echo no >>"$1"'))
    tools.write({"prog": ""})
    tools.build()
    assert not os.access(tools.out / "default/x.out", os.X_OK)
    (tools / "prog").chmod(0o700)
    tools.build()
    assert tools.outputs() == {"x.out": "yes\n"} and os.access(tools.out / "default/x.out", os.X_OK)


@pytest.mark.parametrize("keys", [{}, {"pool": "one"}])
def test_a_tool_waits_for_outputs_even_on_one_slot(tools, farm, watched, keys):
    tools.options = farm.start_in_empty_root(slots=1).only if watched == "remote" else ["-j", 1]
    tools.configure(TOOLS | keys, pools={"one": 1}, targets=["0.out"])
    # Deeper than the number of tools that may wait at once.
    tools.write({f"{i}.sh": f"echo {i}; cat {i + 1}.out" for i in range(24)} | {"24.sh": "echo end"})
    assert tools.build().counts == {"ran": 25}
    assert tools.outputs()["0.out"] == "".join(f"{i}\n" for i in range(24)) + "end\n"
    tools.write({"24.sh": "echo last"})
    tools.build()
    assert tools.outputs()["0.out"].endswith("23\nlast\n")


def test_a_waiting_tool_goes_on_where_it_was_and_its_timeout_stops(tools, watched):
    tools.configure(
        shell("slow.out", 'sleep 2.5; date +%s%N >"$1"'),
        shell("a.out", 'date +%s%N >"$1"; cat slow.out >>"$1"', timeout=2),
        targets=["a.out"],
    )
    tools.build()
    started, built = map(int, tools.outputs()["a.out"].split())
    assert started < built


def test_a_tool_never_sees_a_failed_output_as_missing_or_old(tools, watched):
    tools.configure(TOOLS, targets=["a.out"])
    tools.write({"a.sh": "cat b.out || echo missing", "b.sh": "echo good"})
    tools.build()
    tools.write({"a.sh": "cat b.out || echo gone", "b.sh": "exit 3"})
    result = tools.fail()
    assert result.counts == {"failed": 1, "skipped": 1} and list(result.failures) == ["b.out"]
    assert tools.outputs() == {"a.out": "good\n", "b.out": "good\n"}


def test_tools_that_wait_for_each_other_are_a_named_cycle(tools, watched):
    tools.write({"a.sh": "cat b.out", "b.sh": "cat a.out", "c.sh": "echo fine"})
    result = tools.fail()
    assert result.counts == {"failed": 2, "ran": 1}
    mentions(result.messages, "dependency cycle", "a.out -> b.out")


def test_a_tool_can_be_built_first(tools, watched):
    source = '#include <stdio.h>\n#include "word.h"\nint main(int, char** a) { fputs(WORD, fopen(a[1], "w")); }'
    tools.write({"src/convert.cpp": source, "word.txt": "one"})
    tools.configure(
        shell("gen/word.h", 'echo "#define WORD \\"$(cat word.txt)\\"" >"$1"'),
        tool("bin/convert", "src/convert.cpp", "gcc", "-Igen", "{input}", "-o", "{output}", intermediate=True),
        tool("direct.out", None, "bin/convert", "{output}"),
        shell("searched.out", 'convert "$1"'),
        path=["bin"],
    )
    assert tools.build().counts == {"ran": 4}
    tools.write({"word.txt": "two"})
    tools.build()
    assert tools.outputs() == {"gen/word.h": '#define WORD "two"\n', "direct.out": "two", "searched.out": "two"}


def test_folders_that_only_outputs_are_in_exist(tools, sandboxed):
    tools.configure(TOOLS, copy("gen/{path}.h", "idl/{path}.idl"), shell("pack/", 'mkdir "$1/sub"; : >"$1/sub/f"'))
    names = "gen gen/net gen/nothing pack pack/sub pack/nothing"
    tools.write({"idl/net/a.idl": "", "x.sh": f"for d in {names}; do ! test -d $d || echo $d; done"})
    tools.build("x.out")
    assert tools.outputs()["x.out"].split() == ["gen", "gen/net", "pack", "pack/sub"]


def test_a_listing_shows_sources_and_static_dependencies_only(tools, watched):
    tools.configure(copy("d/{n}.copy", "d/{n}.txt"), TOOLS | {"needs": ["d/b.copy"]})
    tools.write({"d/a.txt": "", "d/b.txt": "", "d/Thumbs.db": "", "x.sh": "cat d/a.copy; ls -f d"})
    tools.build()
    assert tools.outputs()["x.out"].split() == [".", "..", "a.txt", "b.copy", "b.txt"]


def test_a_change_that_makes_no_difference_stops_there(tools, watched):
    tools.write({"a.sh": "wc -c <n", "b.sh": "cat a.out", "n": "1"})
    tools.build()
    tools.write({"n": "2"})
    assert tools.build().counts == {"ran": 1, "up_to_date": 1}


def test_platforms_see_their_own_outputs_and_share_equal_runs(tools, sandboxed):
    tools.configure(script("name.txt", run="say {platform}"), TOOLS, platforms=["pc", "mobile"])
    tools.write({"same.sh": "echo same", "own.sh": "cat name.txt"})
    assert tools.build("-p", "all").counts == {"ran": 5, "cached": 1}
    assert [tools.outputs(platform)["own.out"] for platform in ("pc", "mobile")] == ["pc\n", "mobile\n"]


def test_a_tools_own_files_are_dependencies_by_content(tools, watched, tmp_path):
    sdk = tmp_path / "sdk"
    for version in ("1", "2"):
        (sdk / version / "bin").mkdir(parents=True)
        (sdk / version / "bin/cook").write_text(f'#!/bin/sh\necho {version}; cat "$(dirname "$0")/../data"\n')
        (sdk / version / "bin/cook").chmod(0o755)
        (sdk / version / "data").write_text("old\n")
    (sdk / "current").symlink_to("1")
    tools.configure(TOOLS, tool_roots=[f"{sdk}/current"], path=[f"{sdk}/current/bin"])
    tools.write({"x.sh": "cook"})
    tools.build()
    os.utime(sdk / "1/data")
    assert tools.build().counts == {"up_to_date": 1}
    (sdk / "1/data").write_text("new\n")
    mentions(tools.kiln("why", "x.out").stdout.decode(), f"'{sdk}/1/data' changed")
    tools.build()
    assert tools.outputs() == {"x.out": "1\nnew\n"}
    (sdk / "current").unlink()
    (sdk / "current").symlink_to(sdk / "2")
    tools.build()
    assert tools.outputs() == {"x.out": "2\nold\n"}


def test_a_program_that_shadows_the_one_used_reruns(tools, watched, tmp_path):
    (tmp_path / "bin").mkdir()
    tools.configure(TOOLS, tool_roots=[str(tmp_path / "bin")], path=[str(tmp_path / "bin")])
    tools.write({"x.sh": "basename a/b"})
    tools.build()
    shutil.copy("/usr/bin/dirname", tmp_path / "bin/basename")
    tools.build()
    assert tools.outputs() == {"x.out": "a\n"}


def test_the_loaders_cache_matters_only_for_where_it_puts_the_tools_libraries(tools, tmp_path):
    def build_with(*folders):
        (tmp_path / "ld.conf").write_text("".join(f"{folder}\n" for folder in folders))
        subprocess.run(["/sbin/ldconfig", "-X", "-f", tmp_path / "ld.conf", "-C", tmp_path / "cache.bin"], check=True)
        return tools.build(prefix=in_mount_namespace([["--bind", tmp_path / "cache.bin", "/etc/ld.so.cache"]])).counts

    for name, library in (("unrelated", "libz.so.1"), ("related", "libselinux.so.1")):
        (tmp_path / "libs" / name).mkdir(parents=True)
        shutil.copy(f"/lib/x86_64-linux-gnu/{library}", tmp_path / "libs" / name)
    tools.configure(TOOLS, tool_roots=[str(tmp_path / "libs")])
    tools.write({"x.sh": "ls /kiln"})
    assert build_with() == {"ran": 1}
    assert build_with(tmp_path / "libs/unrelated") == {"up_to_date": 1}
    assert build_with(tmp_path / "libs/related") == {"ran": 1}


def test_runtime_dependencies_join_the_build(tools, watched):
    tools.configure(TOOLS, copy("{path}.bin", "{path}.raw"), targets=["a.out"])
    tools.write({"a.sh": 'cat list >>"$KILN_RUNTIME_DEPS"', "d/b.raw": "b", "c d.raw": "c", "e.raw": "e"})
    tools.write({"list": "\ufeffd\\b.bin\r\n\r\n ./c d.bin \r/project/e.bin"})
    assert tools.build().counts == {"ran": 4}
    tools.write({"list": "e.bin\n../outside\n"})
    mentions(tools.fail().messages, "$KILN_RUNTIME_DEPS:2", "'../outside' leaves the project")
    tools.write({"list": "e.raw"})
    mentions(tools.fail().messages, "a.out", "e.raw", "copy")


def test_a_name_in_the_wrong_case_is_absent_with_a_warning(tools, sandboxed):
    tools.write({"x.sh": "cat art/rock.txt", "art/Rock.txt": ""})
    mentions(tools.fail().log, "No such file", "'art/rock.txt' differs only in case from the file 'art/Rock.txt'")
