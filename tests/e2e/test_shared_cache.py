"""Shared caches on real servers, their faults, and the settings that point to them."""

import os
import random
import re
import shutil
import socket
import time
from pathlib import Path

import pytest

from harness.farm import libraries_of
from harness.programs import HOST, MAPC, NEVERBALL, PROCESSORS, WITHOUT_NAMESPACES, in_mount_namespace
from harness.project import TOOLS, Project, copy, files_in, mentions, shell, stamps_in, tool
from harness.servers import PASSWORD, MockServer, free_ports, reply


def on(*kinds: str):
    return pytest.mark.parametrize("shared", kinds or ["folder", "https", "s3"], indirect=True)


@pytest.fixture
def assets(project):
    """A tool's results of each size that is stored differently. Gives the right outputs."""
    project.configure(tool("{n}.out", "{n}.raw", "cp", "{input}", "{output}", cache="always"))
    files = {f"{size}.raw": random.Random(size).randbytes(size) for size in (0, 10, 5000, 300_000, 5 << 20)}
    project.write(files)
    return {"default/" + name.replace("raw", "out"): data for name, data in files.items()}


def neverball_in(root: Path, launcher, **keys) -> Project:
    project = Project(root, launcher)
    shutil.copytree(NEVERBALL / "data", project / "data")
    maps = sorted((project / "data").rglob("*.map"), key=lambda path: (path.stat().st_size, path))[:240:6]
    rules = [
        tool("data/{path}.sol", "data/{path}.map", MAPC, "{input}", "data"),
        {"output": "{path}.dds", "input": ["{path}.png", "{path}.jpg"], "processor": "texture"},
    ]
    targets = [*(str(path.relative_to(root).with_suffix(".sol")) for path in maps), "data/textures/mtrl/turf*.dds"]
    project.configure(*rules, targets=targets, plugins=[], tool_roots=[str(MAPC.parent)], **keys)
    return project


@on()
def test_neverball_built_by_one_user_is_all_hits_for_another_elsewhere(shared, launcher, tmp_path):
    nightly, artist = (neverball_in(tmp_path / path, launcher) for path in ("nightly", "an artist's checkout"))
    count = nightly.build(*shared.writing, env=shared.env, umask=0o077).counts["ran"]
    other_user = ["unshare", "--map-user=4242", "--map-group=4242"]
    result = artist.build(*shared.reading, env=shared.env | {"USER": "artist", "HOME": "/nowhere"}, prefix=other_user)
    assert result.counts == {"cached": count} and count > 50 and not result.warnings
    assert files_in(artist.out) == files_in(nightly.out)


@on("folder")
def test_with_a_sysroot_a_machine_with_other_libraries_gets_the_hits(shared, launcher, tmp_path):
    sysroot = tmp_path / "sysroot"
    libraries = libraries_of(MAPC, HOST, PROCESSORS / "texture.so") | {Path("/lib64/ld-linux-x86-64.so.2").resolve()}
    for folder in ("usr/lib/x86_64-linux-gnu", "usr/lib64"):
        (sysroot / folder).mkdir(parents=True)
    for link in ("lib", "lib64"):
        (sysroot / link).symlink_to(f"usr/{link}")
    for path in [*Path("/usr/lib/x86_64-linux-gnu").glob("*.so*"), Path("/usr/lib64/ld-linux-x86-64.so.2")]:
        if path.resolve() in libraries:
            shutil.copy(path, sysroot / path.relative_to("/"), follow_symlinks=False)

    # The other machine's C and maths libraries differ by a byte at their ends.
    mounts = []
    for library in (path for path in libraries if path.name in ("libc.so.6", "libm.so.6")):
        with open(shutil.copy(library, tmp_path), "ab") as changed:
            changed.write(b"\n")
        mounts.append(["--bind", changed.name, library])
    other_machine = in_mount_namespace(mounts)

    nightly = neverball_in(tmp_path / "nightly", launcher, sysroot=str(sysroot))
    count = nightly.build(*shared.writing).counts["ran"]
    artist = neverball_in(tmp_path / "artist", launcher, sysroot="../moved")
    sysroot.rename(tmp_path / "moved")
    result = artist.build(*shared.reading, prefix=other_machine)
    assert result.counts == {"cached": count} and not result.warnings
    assert files_in(artist.out) == files_in(nightly.out)

    unpinned = neverball_in(tmp_path / "unpinned", launcher)
    unpinned.build(*shared.writing)
    unpinned.start_afresh()
    assert unpinned.build(*shared.reading, prefix=other_machine).counts == {"ran": count}
    assert files_in(unpinned.out) == files_in(nightly.out)


def test_a_tool_sees_only_the_sysroot(tools, sandboxed, tmp_path):
    (tmp_path / "sysroot/bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", tmp_path / "sysroot/bin/sh")
    tools.configure(TOOLS, sysroot=str(tmp_path / "sysroot"))
    tools.write({"x.sh": "echo /bin/* /usr/*"})
    tools.build()
    assert tools.outputs() == {"x.out": "/bin/sh /usr/*\n"}
    (tmp_path / "sysroot/bin/new").touch()
    tools.build()
    assert tools.outputs() == {"x.out": "/bin/new /bin/sh /usr/*\n"}


def test_a_sysroot_must_exist_and_needs_a_sandbox(tools):
    tools.write({"x.sh": "true"})
    tools.configure(TOOLS, sysroot="missing")
    mentions(tools.refuse(), "kiln.toml:", "the sysroot 'missing' is not a folder")
    tools.configure(TOOLS, sysroot=".", plugins=[])
    mentions(tools.fail(prefix=WITHOUT_NAMESPACES).messages, "user namespaces")


@on()
def test_it_is_written_only_when_asked_and_then_gets_what_was_built_before(project, assets, shared, local_cache):
    def from_nothing() -> dict:
        project.start_afresh()
        shutil.rmtree(local_cache, ignore_errors=True)
        counts = project.build(*shared.reading, env=shared.env).counts
        assert files_in(project.out) == assets
        return counts

    assert from_nothing() == from_nothing() == {"ran": 5}
    assert project.build(*shared.writing, env=shared.env).counts == {"up_to_date": 5}
    assert from_nothing() == {"cached": 5}
    project.start_afresh()
    assert project.build().counts == {"cached": 5}, "shared hits fill the local cache"


@on("https")
def test_a_no_op_asks_nothing_and_a_reader_writes_nothing(project, assets, shared):
    project.build(*shared.writing, env=shared.env)
    requests = set(re.findall(r'"(\w+) /kiln/(\w+)/[0-9a-f]{64} ', shared.log.read_text()))
    assert requests == {("GET", "ac"), ("PUT", "ac"), ("PUT", "cas")}
    before = shared.log.read_text(), stamps_in(shared.folder)
    project.build(*shared.writing, env=shared.env)
    assert shared.log.read_text() == before[0]
    project.start_afresh()
    project.build(*shared.reading, env=shared.env)
    assert stamps_in(shared.folder) == before[1]


@on("folder")
def test_a_nightly_puts_back_what_the_cache_has_lost(project, assets, shared):
    project.build(*shared.writing)
    shutil.rmtree(shared.folder / "cas")
    os.utime(project / ".kiln/for-out/shared", (time.time() - 86400,) * 2)
    assert project.build(*shared.writing).counts == {"up_to_date": 5}
    project.start_afresh()
    assert project.build(*shared.reading).counts == {"cached": 5}


@on("folder")
def test_a_shared_folders_files_get_its_permissions(project, assets, shared):
    shared.folder.mkdir()
    shared.folder.chmod(0o775)
    project.build(*shared.writing, umask=0o077)
    assert {path.stat().st_mode & 0o777 for path in shared.folder.rglob("*")} == {0o775, 0o664}


def flip(path: Path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 4
    path.write_bytes(data)


def swap(path: Path):
    shutil.copy(min(other for other in path.parent.iterdir() if other != path), path)


DAMAGE = {"truncated": lambda path: os.truncate(path, path.stat().st_size // 2), "flipped": flip, "evicted": Path.unlink, "swapped": swap}


@on("folder", "https")
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("part", ["ac", "cas"])
def test_damage_is_a_miss_and_the_next_writer_mends_it(project, assets, shared, local_cache, damage, part):
    project.build(*shared.writing, env=shared.env)
    for path in [*shared.folder.glob(f"{part}/*"), *local_cache.glob(f"{part}/*")]:
        DAMAGE[damage](path)
    project.start_afresh()
    result = project.build(*shared.writing, env=shared.env)
    assert result.counts["ran"] >= 3 and len(result.warnings) == (damage != "evicted") and files_in(project.out) == assets
    for options in ([], shared.reading):
        project.start_afresh()
        assert project.build(*options, env=shared.env).counts == {"cached": 5} and files_in(project.out) == assets
        shutil.rmtree(local_cache)


@on()
def test_writers_that_race_leave_only_right_entries(shared, launcher, tmp_path):
    projects = [Project(tmp_path / f"writer-{i}", launcher) for i in range(3)]
    for i, each in enumerate(projects):
        each.configure(shell("{n}.out", 'cat common >"$1"', "{n}.in", cache="always"))
        each.write({f"{n}.in": "" for n in range(40)} | {"common": str(i % 2) * 10_000})
    for options in (shared.writing, shared.reading):
        builds = [each.start(*options, env=shared.env) for each in projects]
        results = [build.finish() for build in builds]
        for i, (each, result) in enumerate(zip(projects, results)):
            assert not result.warnings and set(each.outputs().values()) == {str(i % 2) * 10_000}
            each.start_afresh()
    assert sum(result.counts.get("cached", 0) for result in results[:2]) >= 40


@on("folder")
def test_a_full_or_missing_folder_costs_one_warning(project, assets, shared):
    mentions("".join(project.build(*shared.reading).warnings), str(shared.folder), "no such folder")
    project.start_afresh()
    shared.folder.mkdir()
    result = project.build(*shared.writing, prefix=in_mount_namespace([["-t", "tmpfs", "-o", "size=64k", "full", shared.folder]]))
    assert len(result.warnings) == 1 and "No space left" in result.log and files_in(project.out) == assets


def drip(connection: socket.socket, _):
    connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
    while connection.send(b"x" * 20):
        time.sleep(0.1)


FAULTS = {
    "answers 500": (reply(500), "answered 500"),
    "fails slowly": (lambda connection, method: time.sleep(2) or reply(500)(connection, method), "answered 500"),
    "stalls": (lambda connection, method: None, "has not answered"),
    "stalls uploads": (lambda connection, method: method == b"PUT" or reply(404)(connection, method), "has not answered"),
    "drips": (drip, "has not answered"),
    "hangs up": (lambda connection, method: connection.shutdown(socket.SHUT_RDWR), "cannot read"),
    "is a login page": (lambda connection, _: connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\nConnection: close\r\n\r\n<html>"), "damaged"),
    "refuses": (None, "onnect"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_server_costs_one_warning_and_under_five_seconds(project, fault):
    answer, message = FAULTS[fault]
    project.configure(copy("{n}.out", "{n}.raw", cache="always"))
    project.write({f"{i}.raw": f"{i}" for i in range(300)})
    start = time.monotonic()
    project.build("--no-cache")
    usual = time.monotonic() - start
    project.start_afresh()

    server = MockServer(answer)
    location = server.location if answer else f"http://127.0.0.1:{free_ports(1)[0]}"
    start = time.monotonic()
    result = project.build("--cache", location, "--cache-write")
    lost = time.monotonic() - start - usual
    server.close()
    assert result.counts == {"ran": 300} and project.outputs() == {f"{i}.out": f"{i}" for i in range(300)}
    assert len(result.warnings) == 1 and message in result.warnings[0] and lost < 5


def test_auto_stops_asking_a_server_that_is_slower_than_building(project):
    server = MockServer(lambda connection, method: time.sleep(0.6) or reply(404)(connection, method))
    project.configure(copy("{n}.out", "{n}.raw"))
    project.write({f"{i}.raw": f"{i}" for i in range(1000)})
    assert project.build("--cache", server.location, "-j", 16).counts == {"ran": 1000}
    server.close()
    # Asking about all would take 2,000.
    assert len(server.heads) < 600


@on("https")
def test_certificates_are_verified_and_credentials_stay_out_of_logs(project, assets, shared, tmp_path):
    project.build(*shared.writing, env=shared.env)
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login artist password {PASSWORD}\n")
    trust = {"SSL_CERT_FILE": shared.env["SSL_CERT_FILE"]}
    with_password = shared.location.replace("//", f"//artist:{PASSWORD}@")
    for location, env, problem in (
        (with_password, {}, "certificate"),
        (shared.location.replace("127.0.0.1", "localhost"), shared.env, "certificate"),
        (shared.location, shared.env | {"KILN_CACHE_PASSWORD": PASSWORD + "?"}, "answered 401"),
        (shared.location, trust | {"HOME": str(tmp_path)}, None),
        (with_password, trust, None),
    ):
        project.start_afresh()
        result = project.build("--cache", location, env=env)
        assert result.counts == {"ran" if problem else "cached": 5} and len(result.warnings) == bool(problem)
        assert (problem or "") in result.log and PASSWORD not in result.log
        assert not any(PASSWORD.encode() in data for data in files_in(project.root).values())
    for mistyped in ("ftp://artist:", "artist:", "http:/artist:", "http://artist:12/", "http://artist:p@ss/"):
        assert PASSWORD not in project.refuse("--cache", f"{mistyped}{PASSWORD}@127.0.0.1/x")
    mentions(project.refuse("--cache-write"), "needs a shared cache")


def test_a_token_goes_in_its_header_and_stays_text(project, assets):
    server = MockServer(reply(404))
    project.build("--cache", server.location, env={"KILN_CACHE_TOKEN": "abc\r"})
    assert all(b"\r\nAuthorization: Bearer abc\r\n" in head for head in server.heads) and server.heads
    mentions(project.build("--cache", server.location, env={"KILN_CACHE_TOKEN": "a\r\nX: y"}, status=2).log, "line break")
    server.close()


@on("s3")
def test_a_wrong_s3_key_or_bucket_says_so(project, assets, shared):
    result = project.build(*shared.writing, env=shared.env | {"AWS_SECRET_ACCESS_KEY": "wrong-secret"})
    assert len(result.warnings) == 1 and "403" in result.log and "wrong-secret" not in result.log
    project.start_afresh()
    mentions(project.build("--cache", "s3://nowhere", env=shared.env).log, "no such bucket")


def test_settings_in_files_let_an_artist_type_only_kiln_build(project, launcher, worker, tmp_path):
    project.write({"x.src": "say x"})
    with (project / "kiln.toml").open("a") as file:
        file.write(f'[farm]\nworkers = ["{worker.address}"]\nkey = "~/client.key"\n[cache]\nshared = "../shared"\n')
    result = project.build(env={"HOME": str(tmp_path)})
    assert result.counts == {"ran": 1} and "going on without the farm" in result.log

    project.start_afresh()
    launcher.settings.write_text(f'\ufeff[farm]\r\nkey = "{worker.client_key}"\r\njobs = 0\r\n[cache]\r\nwrite = true\r\nsize = 0\r\n')
    assert project.build().remote == 1
    project.start_afresh()
    assert project.build().counts == {"cached": 1}
    project.start_afresh()
    assert project.build("--no-farm", "--cache", tmp_path / "other").counts == {"ran": 1}
    assert not (tmp_path / "other").exists(), "leave to write was for the project's cache"

    for text, message in (("[cache]\nsise = 1", "'size'"), ("[cache]\nsize = 20", "20 GiB"), ('[farm]\nworkers = "x"', "'x'")):
        launcher.settings.write_text(text)
        mentions(project.refuse(), f"{launcher.settings}:2", message)


@pytest.mark.large
@on()
@pytest.mark.parametrize("size", ["5 GiB", "100,000 files"])
def test_large_results_go_through_in_little_memory(project, shared, local_cache, tmp_path, size):
    if size == "5 GiB":
        rule = shell("x.out", 'head -c 5G /dev/zero | openssl enc -aes-128-ctr -K 00 -iv 00 2>/dev/null >"$1"')
    else:
        rule = shell(["x.out", "d/"], ': >"$1"; seq 2000000 | split -l 20 -a 5 - d/')
    project.configure(rule)

    def build(*options) -> tuple[dict, float, bytes]:
        project.start_afresh()
        result = project.build(*options, env=shared.env, prefix=["/usr/bin/time", "-f", "%M", "-o", tmp_path / "peak"])
        assert not result.warnings
        digest = os.popen(f"tar -C '{project.out}' --sort=name --mtime=@0 -c default | cksum").read()
        return result.counts, int((tmp_path / "peak").read_text()) / 1024, digest

    _, usual, expected = build("--no-cache")
    for options, count, keeps_local in ((shared.writing, "ran", True), ([], "cached", False), (shared.reading, "cached", False)):
        counts, peak, digest = build(*options)
        print(f"{size}, {count} with {options}: {peak:.0f} MiB; without a cache {usual:.0f} MiB")
        assert counts == {count: 1} and digest == expected and peak < usual + 256
        if not keeps_local:
            shutil.rmtree(local_cache)
    shutil.rmtree(project.out)
    shutil.rmtree(shared.folder or tmp_path / "none", ignore_errors=True)
