"""The JSON API of `kiln serve`, and what guards it."""

import os
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.page import Api
from harness.programs import wait_until
from harness.project import SCRIPTS, copy, mentions, script

ANY_PORT = ("--http", "127.0.0.1:0")


@pytest.fixture
def api(project):
    project.write({"a.src": "say a"})
    return Api.of(project.serve(*ANY_PORT))


def test_the_token_the_host_and_the_origin_are_checked(api, project):
    for token in (None, "Bearer ", f"Bearer {api.token[:-1]}", f"Bearer {api.token}0", api.token):
        assert api.request("POST", "/api/build", Authorization=token).status == 401
    assert api.request("GET", f"/api/project?token={api.token}", Authorization=None).status == 401
    for host in ("other.example", "127.0.0.1.other.example", "localhost.other.example:80", "192.0.2.1", ""):
        assert api.request("POST", "/api/build", Host=host).status == 403
        assert api.request("GET", "/", Host=host).status == 403
    for origin in ("http://other.example", "http://127.0.0.1:1", "null", ""):
        assert api.request("POST", "/api/build", Origin=origin).status == 403
    assert api.request("GET", "/api/cancel?id=1").status == 405
    assert api.get("builds") == {"builds": []}
    assert api.request("GET", "/api/project", Host="localhost:9", Origin="http://localhost:9").status == 200

    page = api.request("GET", "/", Authorization=None)
    assert page.status == 200 and api.token.encode() not in page.body
    mentions(page.headers["Content-Security-Policy"], "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
    assert (page.headers["X-Content-Type-Options"], page.headers["Referrer-Policy"]) == ("nosniff", "no-referrer")


def test_tools_find_the_address_in_a_private_file_and_each_run_has_its_own_token(project):
    first = project.serve()
    api, address = Api.of(first), project / ".kiln/for-out/page/address"
    assert api.site.startswith("127.0.0.1:")
    assert (address.read_text(), stat.S_IMODE(address.stat().st_mode)) == (api.address + "\n", 0o600)
    assert api.token not in first.stop().stderr
    assert Api.of(project.serve()).token != api.token


def test_an_address_in_use_and_a_bad_editor_url_are_refused(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = project.kiln("serve", "--http", f"127.0.0.1:{taken.getsockname()[1]}")
    assert ended.status != 0 and "cannot listen" in ended.stderr
    for url in ("JavaScript:{path}", "code {path}", "editor://open"):
        ended = project.kiln("serve", *ANY_PORT, "--editor", url)
        assert ended.status == 2 and "--editor" in ended.stderr


def test_nothing_outside_the_namespace_is_served(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/x.png").write_text("private")
    project.configure(copy("{path}.pic", "{path}.png"), copy("{path}.html", "{path}.txt"), ignore=["hidden/**"])
    project.write({"a.png": "image", "a.txt": "<script>1</script>", "hidden/x.png": "private", "farm.key": "private"})
    (project / "folder").symlink_to(tmp_path / "outside")
    (project / "link.png").symlink_to(tmp_path / "outside/x.png")
    api = Api.of(project.serve(*ANY_PORT))
    names = ["../outside/x.pic", f"{tmp_path}/outside/x.pic", "folder/x.pic", "link.pic", "hidden/x.pic", "farm.key", "a\0.pic", ""]
    for name in [*names, ".kiln/for-out/page/address"]:
        for operation in ("cooked", "input", "pack"):
            response = api.ask(operation, name=name)
            assert 400 <= response.status < 500 and b"private" not in response.body, (name, operation)
    for path in ("/../kiln.toml", "/kiln.toml", "/%2e%2e/kiln.toml"):
        assert api.request("GET", path).status == 404
    assert api.names(q="x.p") == []
    assert (api.ask("input", name="a.pic").body, api.ask("input", name="a.html").status) == (b"image", 404)

    cooked = api.ask("cooked", name="a.html")
    assert (cooked.body, cooked.headers["Content-Type"]) == (b"<script>1</script>", "application/octet-stream")
    assert cooked.headers["Content-Disposition"] == "attachment" and "sandbox" in cooked.headers["Content-Security-Policy"]


def test_bad_requests_get_reasons(api, project):
    for body in ("[", "[]", '{"targets": "a"}', '{"targets": [1]}', '{"target": []}', '{"targets": ["../a"]}', "[" * 100_000):
        response = api.request("POST", "/api/build", body)
        assert response.status == 400 and response.json["error"]
    assert api.request("POST", "/api/build", **{"Content-Length": str(1 << 30)}).status == 413
    for parameters in ({"limit": 1001}, {"offset": -1}, {"kind": "rock"}, {"q": "a " * 100}):
        assert api.ask("assets", **parameters).status == 400
    assert (api.ask("build", id=7).status, api.ask("nothing").status) == (404, 404)
    mentions(api.build(platforms=["wii"])["error"], "unknown platform 'wii'")

    project.write({"kiln.toml": "[project"})
    broken = api.ask("assets")
    assert broken.status == 422 and "kiln.toml" in broken.json["error"]
    project.configure(SCRIPTS)
    assert api.names(kind="target") == ["a.out"]


def test_search_finds_what_has_not_been_built_and_follows_the_folders(project):
    unforeseen = [script("gen/", run="say x\nsave gen/made.txt"), script("made+{variant}", run="say x")]
    project.configure(SCRIPTS, {"output": "{path}.pak", "input": "{path}.out", "processor": "pack"}, *unforeseen, targets=["art/*.out"])
    project.write({"art/Big Rock.src": "", "art/rock.src": "", "rocks/sand.src": ""})
    api = Api.of(project.serve(*ANY_PORT))
    assert api.names(q="ROCK .out") == ["art/rock.out", "art/Big Rock.out", "rocks/sand.out"]
    assert api.names(q="*.pak") == api.names(kind="pack") == ["art/Big Rock.pak", "art/rock.pak", "rocks/sand.pak"]
    assert api.names(q="**/rocks/*.src") == ["rocks/sand.src"]
    page = api.get("assets", kind="target", offset=1, limit=1)
    assert (page["total"], page["assets"]) == (2, [{"name": "art/rock.out", "kinds": ["output", "target"]}])
    assert api.names(offset=2**64 - 1) == []

    (project / "rocks").rename(project / "dunes")
    assert api.names(q="sand.out") == ["dunes/sand.out"]
    api.build(targets=["gen/", "made+FOG", "art/rock.out"])
    assert api.names(q="made") == ["gen/made.txt", "made+FOG"]
    assert api.get("assets", q="art/rock.out")["assets"][0]["state"] == "built"


def test_a_failure_says_which_asset_why_where_and_who_wants_it(project):
    project.configure(SCRIPTS, targets=["level.out"], platforms=["pc", "mobile"])
    project.write({"level.src": "emit rock.out\nemit gone.out\nwarn dusty", "rock.src": "say x\nfail cracked"})
    api = Api.of(project.serve(*ANY_PORT))
    build = api.build(platforms=["mobile"])
    assert (build["state"], build["actions"]["ran"], build["problem_count"]) == ("failed", 1, 2)
    gone, rock = build["problems"]
    assert rock == {"name": "rock.out", "platform": "mobile", "message": "rock.src:2: cracked", "wanted_by": ["level.out"], "file": "rock.src", "line": 2}
    assert (gone["name"], gone["file"]) == ("gone.out", "level.src")
    assert build["messages"] == [{"level": "warning", "message": "level.out: level.src:3: dusty"}]
    assert api.get("build", id=build["id"], offset=1)["problems"] == [rock]
    asset = api.get("asset", name="rock.out", platform="mobile")
    assert (asset["state"], asset["run"]["log"][0]["message"]) == ("failed", "cracked")
    assert api.get("asset", name="rock.out")["state"] == "unbuilt"


def test_progress_of_a_command_line_build_is_live_and_the_page_cancels_its_own(api, project, gate):
    project.write({"slow.src": gate.line})
    running = project.start("slow.out")
    visitor = gate.next_visitor()
    wait_until(lambda: api.get("status")["builds"][0]["running"])
    status = api.get("status")
    [build] = status["builds"]
    assert (build["origin"], build["state"], build["running"][0]["name"]) == ("command_line", "running", "slow.out")
    assert api.request("POST", f"/api/cancel?id={build['id']}").status == 409
    visitor.release()
    assert api.get("status", after=status["version"])["version"] > status["version"]
    running.finish()
    assert api.get("build", id=build["id"], wait=1)["state"] == "succeeded"

    project.write({"slow.src": "say again\n" + gate.line})
    own = api.post("build")
    visitor = gate.next_visitor()
    assert api.post("cancel", id=own["id"])["state"] == "cancelled"
    assert visitor.has_died()


def test_past_builds_outlast_the_service_and_are_bounded(project):
    project.write({"a.src": "fail no"})
    service = project.serve(*ANY_PORT)
    api = Api.of(service)
    last = [api.build() for _ in range(103)][-1]
    timeline = api.get("timeline", id=last["id"])
    assert timeline["machines"][0]["spans"][0]["failed"]
    folder = project / ".kiln/for-out/page/builds"
    saved = folder / f"{last['id']}.jsonl"
    wait_until(lambda: saved.exists() and saved.read_text().count("\n") == 3)
    service.stop()
    assert len(list(folder.iterdir())) == 100
    (folder / "50.jsonl").write_text('{"id": 5')

    api = Api.of(project.serve(*ANY_PORT))
    assert (api.get("build", id=last["id"]), api.get("timeline", id=last["id"])) == (last, timeline)
    assert len(api.get("builds")["builds"]) == 99
    assert api.build()["id"] == last["id"] + 1


def test_dependencies_go_both_ways_a_page_at_a_time(project):
    project.configure(script("all.out", needs=["*.txt"]), SCRIPTS, {"output": "{path}.pak", "input": "{path}.out", "processor": "pack"})
    project.write({"a.src": "read x.txt\nprobe none.txt\nemit b.out", "b.src": "read x.txt", "x.txt": "x"})
    api = Api.of(project.serve(*ANY_PORT))
    assert api.build(targets=["a.pak", "all.out"])["state"] == "succeeded"

    def around(name, **parameters):
        return [(item["name"], item["role"], item["type"]) for item in api.get("dependencies", name=name, **parameters)["items"]]

    assert around("a.out") == [("a.src", "static", "source"), ("b.out", "runtime", "output"), ("x.txt", "dynamic", "source"), ("none.txt", "dynamic", "absent")]
    assert around("x.txt", direction="users") == [("a.out", "dynamic", "output"), ("all.out", "static", "output"), ("b.out", "dynamic", "output")]
    assert around("x.txt", direction="users", offset=2) == [("b.out", "dynamic", "output")]
    assert around("b.out", direction="users") == [("a.out", "runtime", "output"), ("a.pak", "closure", "output")]
    mentions(api.get("why", name="a.out")["text"], "up to date")


def test_a_pack_is_listed_by_size_and_large_files_arrive_whole(project):
    project.configure(copy("{path}.bin", "{path}.raw"), {"output": "all.pak", "closure": ["**/*.bin"], "processor": "pack"})
    large = os.urandom(3_000_000)
    project.write({"a/small.raw": os.urandom(10), "a/twin.raw": large, "b/large.raw": large, "b/middle.raw": os.urandom(500)})
    api = Api.of(project.serve(*ANY_PORT))
    pack = api.get("pack", name="all.pak", limit=2)
    assert [entry["name"] for entry in pack["entries"]] == ["a/twin.bin", "b/middle.bin"]
    assert (pack["total"], pack["size"], pack["stored_size"]) == (4, 6_000_510, 3_000_510)
    assert [(folder["name"], folder["stored_size"]) for folder in pack["folders"]] == [("a", 3_000_010), ("b", 500)]
    assert api.ask("cooked", name="b/large.bin").body == large
    assert api.ask("pack", name="b/large.bin").status == 422


def test_a_preview_can_wait_for_the_next_edit(api, project):
    first = api.get("preview", name="a.out")
    assert (first["kind"], first["description"]) == ("text", "a\n")
    cooking = api.get("build", id=1, wait=1)
    assert (cooking["origin"], cooking["targets"]) == ("assets", ["a.out"])
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(api.get, "preview", name="a.out", after=first["version"])
        (project / "new").write_text("fail broken")
        (project / "new").rename(project / "a.src")
        mentions(waiting.result()["problem"], "broken")
    assert api.get("asset", name="a.out")["rule"]["settings"][0]["name"] == "run"


def test_names_and_logs_need_not_be_utf8(api, project):
    project.write({os.fsdecode(b"caf\xe9.src"): b"warn \xff\nsay latin", "caf\\xe9.src": "say slash"})
    names = api.names(q="caf", kind="output")
    assert names == ["caf\\x5cxe9.out", "caf\\xe9.out"]
    assert api.build(targets=names)["actions"]["ran"] == 2
    assert [api.ask("cooked", name=name).body for name in names] == [b"slash\n", b"latin\n"]
    assert api.get("asset", name=names[1])["run"]["log"][0]["message"] == "\\xff"


def test_a_large_build_keeps_its_load_and_only_its_longest_actions(project):
    project.configure(script("{n}.out", run="say {n}", each={"n": [str(n) for n in range(2050)]}), script("slow.out", run="sleep 300"))
    api = Api.of(project.serve(*ANY_PORT))
    [machine] = api.get("timeline", id=api.build()["id"])["machines"]
    assert (machine["actions"], len(machine["spans"])) == (2051, 2000)
    assert len(machine["busy_us"]) <= 256 and sum(machine["busy_us"]) > sum(span["duration_us"] for span in machine["spans"])
    assert "slow.out" in [span["name"] for span in machine["spans"]]


def test_the_farm_and_a_timeline_across_it_are_shown(project, worker):
    project.write({f"{number}.src": f"say {number}" for number in range(3)})
    api = Api.of(project.serve(*ANY_PORT, *worker.only))
    [machine] = api.get("timeline", id=api.build()["id"])["machines"]
    assert (machine["worker"], machine["actions"]) == (worker.address, 3)
    assert sum(machine["busy_us"]) == sum(span["duration_us"] for span in machine["spans"]) > 0
    [status] = api.get("farm")["workers"]
    assert status["worker"] == worker.address and status["slots"] > 0
    worker.process.stop()
    assert api.get("farm")["workers"][0]["problem"]
