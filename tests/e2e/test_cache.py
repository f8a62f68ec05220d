"""What the cache hits and misses, and the commands that look after it."""

import os
import random
import shutil
import socket

import pytest

from harness.programs import KILN, WITHOUT_NAMESPACES, in_mount_namespace
from harness.project import SCRIPTS, TOOLS, Project, copy, files_in, mentions, shell, stamps_in

pytestmark = pytest.mark.usefixtures("local_cache")


def noise(size: int, seed: int = 0) -> bytes:
    return random.Random(seed).randbytes(size)


@pytest.fixture(params=["plugin", "tool"])
def reader(request, project):
    """Makes X.out from the first of X's list of files that exists, with a plugin or a tool."""
    if request.param == "tool":
        project.configure(TOOLS)
        project.write({"x.sh": "cat near/inc 2>/dev/null || cat far/inc"})
    else:
        project.write({"x.src": "first near/inc far/inc"})
    return project


def test_a_hit_restores_outputs_runtime_dependencies_and_log(tools, watched):
    text = 'echo a >a.out; chmod +x a.out; mkdir d/e; cp big d/e/big; : >d/empty; echo said; echo b.bin >"$KILN_RUNTIME_DEPS"'
    tools.configure(shell(["a.out", "d/"], text), copy("b.bin", "b.raw"), targets=["a.out"])
    tools.write({"big": noise(9 << 20), "b.raw": "b"})
    assert tools.build().counts == {"ran": 2}
    built = files_in(tools.out)
    tools.start_afresh()
    result = tools.build()
    assert result.counts == {"cached": 2} and "said" in result.log and files_in(tools.out) == built
    assert os.access(tools.out / "default/a.out", os.X_OK) and tools.kiln("log", "a.out").stdout == b"said\n"
    mentions(tools.kiln("why", "a.out").stdout.decode(), "reused from the local cache")
    assert tools.build().counts == {"up_to_date": 2}
    tools.write({"big": "small"})
    assert tools.build().counts == {"ran": 1, "up_to_date": 1}


def test_switching_back_costs_nothing_however_many_versions_there_were(reader):
    for expected in ("ran", "cached"):
        for version in range(20):
            reader.write({"far/inc": f"{version}"})
            assert reader.build().counts == {expected: 1}
            assert reader.outputs() == {"x.out": f"{version}"}


def test_a_new_file_that_shadows_an_include_misses(reader):
    reader.write({"far/inc": "far"})
    reader.build()
    reader.start_afresh()
    reader.write({"near/inc": "near"})
    mentions(reader.kiln("why", "x.out").stdout.decode(), "would miss: the nearest entry had another 'near/inc'")
    result = reader.build()
    assert result.counts == {"ran": 1} and not result.warnings and reader.outputs() == {"x.out": "near"}
    mentions(reader.kiln("why", "x.out").stdout.decode(), "missed: the nearest entry had another 'near/inc'")
    reader.remove("near")
    mentions(reader.kiln("why", "x.out").stdout.decode(), "would be restored from the local cache")
    assert reader.build().counts == {"cached": 1} and reader.outputs() == {"x.out": "far"}


def test_listings_and_globs_are_part_of_the_key(project):
    project.write({"a.src": "list d", "b.src": "glob d/*.txt", "d/1.txt": ""})
    project.build()
    project.start_afresh()
    project.write({"d/2.bin": ""})
    assert project.build().counts == {"ran": 1, "cached": 1}


def test_a_replaced_tool_misses(tools, tmp_path):
    (tmp_path / "bin").mkdir()
    tools.configure(TOOLS, tool_roots=[str(tmp_path / "bin")], path=[str(tmp_path / "bin")])
    tools.write({"x.sh": "part a/b"})
    for program, output, count in (("basename", "b\n", "ran"), ("dirname", "a\n", "ran"), ("basename", "b\n", "cached")):
        shutil.copy(f"/usr/bin/{program}", tmp_path / "bin/part")
        os.utime(tmp_path / "bin/part", (1, 1))
        tools.start_afresh()
        result = tools.build()
        assert result.counts == {count: 1} and not result.warnings and tools.outputs() == {"x.out": output}
        if program == "dirname":
            mentions(tools.kiln("why", "x.out").stdout.decode(), f"had another '{tmp_path}/bin/part'")


def test_why_names_the_setting_or_input_that_differs_from_the_nearest_entry(project):
    project.write({"x.src": "say x"})
    mentions(project.kiln("why", "x.out").stdout.decode(), "would miss: there is no entry")
    project.build()
    project.start_afresh()
    project.write({"x.src": "say y"})
    mentions(project.kiln("why", "x.out").stdout.decode(), "since the nearest entry, 'x.src' changed")
    project.configure(SCRIPTS | {"settings": {"title": "new"}})
    mentions(project.kiln("why", "x.out").stdout.decode(), "since the nearest entry, setting 'title' changed")


def test_outputs_that_an_entry_depends_on_are_built_or_fetched_first(project):
    project.configure(SCRIPTS, targets=["top.out"])
    project.write({"top.src": "read mid.out", "mid.src": "read low.out", "low.src": "say low"})
    project.build()
    project.start_afresh()
    assert project.build().counts == {"cached": 3}
    project.start_afresh()
    project.write({"low.src": "# The same result\nsay low"})
    assert project.build().counts == {"ran": 1, "cached": 2}


@pytest.mark.parametrize("pointer", ["pointer", "pointer.out"])
def test_a_dependency_that_is_no_longer_wanted_is_not_built(project, pointer):
    project.configure(SCRIPTS, targets=["top.out"])
    project.write({"top.src": f"follow {pointer}", "old.src": "say old", "new.src": "say new"})
    project.write({"pointer": "old.out", "pointer.src": "say old.out"})
    project.build()
    project.start_afresh()
    project.write({"pointer": "new.out", "pointer.src": "say new.out", "old.src": "fail broken"})
    project.build()
    assert project.outputs()["top.out"] == "new\n" and "old.out" not in project.outputs()


def test_a_source_edited_during_an_action_and_reverted_poisons_nothing(project, anywhere, gate):
    project.write({"x.src": f"probe data\n{gate.line}read data\n{gate.line}", "data": "right"})
    build = project.start()
    visitor = gate.next_visitor()
    project.write({"data": "wrong"})
    visitor.release()
    gate.next_visitor()
    project.write({"data": "right"})
    gate.open()
    assert len(build.finish().warnings) <= 1
    for _ in range(2):
        project.build()
        assert project.outputs() == {"x.out": "present\nright"}
        project.start_afresh()


@pytest.mark.parametrize("prefix", [[], WITHOUT_NAMESPACES])
def test_a_tools_file_edited_during_an_action_and_reverted_poisons_nothing(tools, tmp_path, prefix):
    data = tmp_path / "sdk/data"
    data.parent.mkdir()
    data.write_bytes(b"r" * 300_000)
    with socket.create_server(("127.0.0.1", 0)) as server:
        wait = f"bash -c 'cat </dev/tcp/127.0.0.1/{server.getsockname()[1]}' 2>/dev/null || true"
        tools.configure(TOOLS | {"network": True}, tool_roots=[str(data.parent)])
        tools.write({"x.sh": f"exec <{data}; {wait}; head -c1; {wait}"})
        server.settimeout(60)
        build = tools.start(prefix=prefix)
        with server.accept()[0], data.open("r+b") as file:
            file.write(b"w")
        second = server.accept()[0]
    with second, data.open("r+b") as file:
        file.write(b"r")
    build.finish()
    assert tools.outputs() == {"x.out": "r"}
    tools.start_afresh()
    assert tools.build(prefix=prefix).counts == {"cached": 1} and tools.outputs() == {"x.out": "r"}


def test_results_made_without_a_sandbox_are_not_given_to_a_machine_with_one(tools):
    tools.write({"x.sh": "echo x"})
    for prefix, count in ((WITHOUT_NAMESPACES, "ran"), (WITHOUT_NAMESPACES, "cached"), ([], "ran")):
        tools.start_afresh()
        assert tools.build(prefix=prefix).counts == {count: 1}


def test_outputs_share_no_storage_with_the_cache(project):
    project.configure(copy("x.out", "x.raw", cache="always"))
    project.write({"x.raw": noise(1 << 20)})
    for expected in ("ran", "cached", "cached"):
        assert project.build().counts == {expected: 1}
        assert files_in(project.out) == {"default/x.out": noise(1 << 20)}
        with (project.out / "default/x.out").open("r+b") as output:
            output.write(b"scribble")


def test_failures_never_and_no_cache_leave_it_alone(project, local_cache):
    project.write({"x.src": "say x"})
    project.build("--no-cache")
    assert not local_cache.exists()
    for rule, text, status in ((SCRIPTS | {"cache": "never"}, "say x", 0), (SCRIPTS, "fail no", 1)):
        project.configure(rule)
        project.write({"x.src": text})
        for _ in range(2):
            project.start_afresh()
            assert "cached" not in project.build(status=status).counts
    assert not list(local_cache.glob("*/*"))


def test_a_no_op_does_not_touch_it_and_it_is_private(project, local_cache):
    project.write({"x.src": "say x"})
    project.build()
    before = stamps_in(local_cache)
    project.build()
    assert stamps_in(local_cache) == before and local_cache.stat().st_mode & 0o777 == 0o700


def test_check_runs_what_was_restored(tools):
    tools.write({"x.sh": "date +%s%N"})
    tools.build()
    tools.start_afresh()
    assert tools.fail("--check").counts == {"failed": 1}


def test_a_new_checkout_starts_with_what_took_longest_elsewhere(tools):
    def write(version: str):
        tools.write({f"{i:02}.sh": f"date +%s%N; sleep {0.8 if i == 13 else 0.1} # {version}" for i in range(20)})

    write("one")
    tools.build("-j", 20)
    tools.start_afresh()
    write("two")
    tools.build("-j", 1)
    # The first starts as soon as it is ready, before anything is known of the others.
    assert sorted(tools.outputs(), key=tools.outputs().get).index("13.out") <= 1


def test_the_least_recently_used_is_evicted_at_the_limit(project, launcher, local_cache):
    launcher.settings.write_text('[cache]\nsize = "4 MiB"')
    project.configure(copy("{n}.out", "{n}.raw", cache="always"))
    project.write({f"{name}.raw": noise(1 << 20, seed) for seed, name in enumerate("abcd")} | {"huge.raw": noise(5 << 20)})

    def fetch(name: str) -> dict:
        project.start_afresh()
        counts = project.build(f"{name}.out").counts
        assert sum(map(len, files_in(local_cache).values())) <= 4 << 20
        return counts

    assert [fetch(name) for name in ("a", "b", "c", "a", "d", "huge")] == [{"ran": 1}] * 3 + [{"cached": 1}] + [{"ran": 1}] * 2
    assert [fetch(name) for name in "acdb"] == [{"cached": 1}] * 3 + [{"ran": 1}]


def test_eviction_is_safe_beside_running_builds(project, launcher, tmp_path):
    launcher.settings.write_text('[cache]\nsize = "2 MiB"')
    files = {f"{i}.raw": noise(40_000, i) for i in range(100)}
    projects = [project, Project(tmp_path / "second", launcher), Project(tmp_path / "third", launcher)]
    for each in projects:
        each.configure(copy("{n}.out", "{n}.raw", cache="always"))
        each.write(files)
    for _ in range(4):
        builds = [each.start() for each in projects]
        assert launcher.run(KILN, "cache", "gc", "--max-size", "0").status == 0
        for each, build in zip(projects, builds):
            assert not build.finish().warnings
            assert files_in(each.out / "default") == {name.replace("raw", "out"): data for name, data in files.items()}
            each.start_afresh()


def test_a_full_disk_costs_one_warning(project, local_cache):
    local_cache.mkdir(parents=True)
    project.configure(copy("{n}.out", "{n}.raw", cache="always"))
    project.write({f"{i}.raw": noise(100_000, i) for i in range(30)})
    result = project.build(prefix=in_mount_namespace([["-t", "tmpfs", "-o", "size=256k", "full", local_cache]]))
    assert result.counts == {"ran": 30} and len(result.warnings) == 1 and "No space left" in result.warnings[0]
    assert files_in(project.out)["default/7.out"] == noise(100_000, 7)


def test_stats_verify_and_gc(project, launcher, local_cache):
    def cache(*arguments, status=0) -> str:
        ended = launcher.run(KILN, "cache", *arguments, cwd="/")
        assert ended.status == status, ended.stderr
        return ended.stdout.decode() + ended.stderr

    project.configure(copy("x.out", "x.raw"))
    project.write({"x.raw": noise(1 << 20)})
    for _ in range(2):
        project.start_afresh()
        project.build()
    mentions(cache("stats"), str(local_cache), "size     1.0 MiB", "limit    20.0 GiB", "hits     1", "misses   1")
    mentions(cache("verify"), "0 damaged")
    [blob] = local_cache.glob("cas/*")
    blob.write_bytes(blob.read_bytes()[:-1])
    mentions(cache("verify", "--cache", local_cache, status=1), blob.name, "--cache-write")
    mentions(cache("verify", status=1), "1 damaged, and removed")
    assert not blob.exists()
    (local_cache / "ac/notes.txt").write_text("not Kiln's")
    mentions(cache("gc"), "removed 0 files")
    mentions(cache("gc", "--max-size", "lots", status=2), "'lots' is not a size")
    mentions(cache("gc", "--cache", "https://u:secret@localhost/x", status=2), "https://localhost/x cannot list")
    cache("gc", "--max-size", "0")
    assert [path.name for path in local_cache.glob("*/*")] == ["notes.txt"]


def test_forget_makes_an_action_run_again(project, launcher, tmp_path):
    def forget(*arguments):
        return launcher.run(KILN, "cache", "forget", "-C", project.root, "--cache", tmp_path / "shared", *arguments)

    project.options = ["--cache", tmp_path / "shared"]
    project.write({"x.src": "say x", "y.src": "say y"})
    project.build("--cache-write")
    refused = forget("x.out")
    assert refused.status == 1 and "--cache-write" in refused.stderr
    assert project.build().counts == {"cached": 1, "up_to_date": 1}
    assert forget("x.out", "--cache-write").status == 0
    assert project.build().counts == {"ran": 1, "up_to_date": 1}
    project.start_afresh()
    assert forget("y.out", "--cache-write").status == 0
    assert project.build().counts == {"ran": 1, "cached": 1}
    assert forget("nothing").status == 1


def test_a_cache_in_the_project_is_not_part_of_it(project):
    project.write({"x.src": "list ."})
    project.build("--cache", project / "shared", "--cache-write")
    assert project.build("--cache", project / "shared").counts == {"up_to_date": 1}


def test_large_results_that_read_outputs_survive_a_switch(tools):
    text = 'for i in $(seq 2000); do echo $i >pack/texture_number_$i; done; cat version a.out >pack/v'
    tools.configure(TOOLS, shell("pack/", text), targets=["pack/"])
    tools.write({"a.sh": "echo a"})
    tools.build("a.out")
    for version, count in zip("ABCAB", ["ran"] * 3 + ["cached"] * 2):
        tools.write({"version": version})
        assert tools.build().counts == {count: 1, "up_to_date": 1} and tools.outputs()["pack/v"] == version + "a\n"
    tools.start_afresh()
    mentions(tools.kiln("why", "pack/").stdout.decode(), "depends on how 'a.out' turns out")


def test_a_chosen_folder_is_private_however_it_is_written(project, launcher, tmp_path):
    launcher.settings.write_text(f'cache.local = "{tmp_path}/new/chosen/"')
    project.write({"x.src": "say x"})
    project.build()
    assert (tmp_path / "new/chosen").stat().st_mode & 0o777 == 0o700
