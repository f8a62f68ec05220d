"""The library that engines link, with `kiln serve` and with a stand-in for it."""

import hashlib
import os
import random
import signal
import socket
import struct

import pytest

from harness.engine import Engine, Peer, engine, local_address
from harness.farm import Farm
from harness.programs import PATIENCE
from harness.project import SCRIPTS, copy, mentions

COPIES = copy("{path}.bin", "{path}.raw")


class Door:
    """A service, and one way to it."""

    def __init__(self, project, farm: Farm | None):
        self._project, self._farm = project, farm
        self.address = "127.0.0.1:0"

    def open(self, engine: Engine | None = None) -> None:
        self.service = self._project.serve(*(["--engines", self.address, "--engine-key", self._farm.worker_key] if self._farm else []))
        if self._farm:
            self.address = self.service.read_until("stdout", r"engines on (\S+)\n")[1]
        if engine:
            engine(*(("remote", self.address, self._farm.client_key) if self._farm else ("service", self._project.root)))
            assert engine("wait") == [("connected",)]


@pytest.fixture(params=["local", "tcp"])
def door(request, project):
    return Door(project, request.getfixturevalue("farm") if request.param == "tcp" else None)


@pytest.fixture
def local(project):
    return Door(project, None)


def save(project, name: str, content: str | bytes) -> None:
    """By renaming, so that nobody sees it half written."""
    project.write({"saving": content})
    (project / "saving").rename(project / name)


def test_edits_reload_and_a_failure_keeps_the_last_good_bytes(project, door, engine):
    project.write({"a.src": "read part", "part": "one"})
    door.open(engine)
    assert engine.load("a.out", "a.out") == [("loaded", "a.out", "one")] * 2
    engine("hold", "a.out")
    save(project, "part", "two")
    assert engine("wait") == [("reloaded", "a.out", "two")] * 2
    save(project, "a.src", "fail broken")
    [failure, _] = engine("wait")
    assert failure[0] == "failed" and "broken" in failure[2]
    assert engine("show", "a.out")[0][0] == "two"
    save(project, "a.src", "read part")
    assert engine("wait") == [("recovered", "a.out", "two")] * 2
    assert engine("held") == [("one",)]


def test_only_derived_names_are_served_and_an_unknown_one_loads_when_it_appears(project, local, engine):
    project.write({"a.src": "say a"})
    local.open(engine)
    assert [event[0] for event in engine.load("a.src", "kiln.toml", "b.out")] == ["failed"] * 3
    save(project, "b.src", "say b")
    assert engine.until("loaded") == [("loaded", "b.out", "b")]


def test_the_platform_is_the_engines_choice(project, local, engine):
    project.configure(SCRIPTS | {"settings": {"run": "say {platform}"}}, platforms=["pc", "mobile"])
    project.write({"a.src": ""})
    local.open(engine)
    assert engine.load("a.out") == [("loaded", "a.out", "pc")]
    engine("service", project.root, "mobile")
    assert engine("finish") == [("connected",), ("reloaded", "a.out", "mobile")]
    engine("service", project.root, "toaster")
    mentions(engine("finish")[1][2], "toaster")


def test_references_are_prefetched_but_packs_are_not(project, local, engine):
    packs = {"output": "{name}.pak", "input": "{name}.out", "processor": "pack"}
    project.configure(SCRIPTS, packs, packs | {"output": "{name}.{lang}.speech", "each": {"lang": ["en", "fr"]}})
    project.write({"a.src": "emit b.out\nemit next.pak\nemit next.{lang}.speech", "b.src": "emit a.out\nemit {lang}.out", "fr.src": "say fr", "next.src": "", "c.src": ""})
    engine("bind", "lang", "fr")
    local.open(engine)
    assert engine.load("a.out") == [("loaded", "a.out", "")]
    assert engine.has_ready("b.out") and engine.has_ready("fr.out")
    assert set(project.outputs()) == {"a.out", "b.out", "fr.out"}
    save(project, "a.src", "say new\nemit c.out")
    assert engine("wait") + engine("finish") + engine("poll") == [("reloaded", "a.out", "new")]
    assert engine.has_ready("c.out") and not engine.has_ready("b.out")


def test_a_slow_asset_holds_up_no_other(project, local, engine, gate):
    project.write({"slow.src": gate.line + "say slow", "quick.src": "say quick"})
    project.build("quick.out")
    local.open(engine)
    engine("load", "slow.out")
    visitor = gate.next_visitor()
    engine("load", "quick.out")
    assert engine("wait") == [("loaded", "quick.out", "quick")]
    visitor.release()
    assert engine("finish") == [("loaded", "slow.out", "slow")]


def test_an_abandoned_load_is_not_waited_for(project, local, engine, gate):
    project.write({"slow.src": gate.line})
    local.open(engine)
    engine("load", "slow.out")
    gate.next_visitor()
    engine("release", "slow.out")
    assert engine("finish") == []


def test_after_a_restart_what_changed_is_reported_and_the_rest_is_followed(project, door, engine):
    project.write({"a.src": "say a", "same.src": "say same", "late.src": "say late"})
    door.open(engine)
    engine.load("a.out", "same.out")
    door.service.signal(signal.SIGKILL)
    door.service.wait()
    assert [event[0] for event in engine("wait")][0] == "disconnected"
    mentions(next(event[2] for event in engine.load("late.out") if event[0] == "failed"), "the service")
    save(project, "a.src", "say changed")
    door.open()
    events = engine.until("connected")
    while not {("reloaded", "a.out", "changed"), ("loaded", "late.out", "late")} <= set(events):
        events += engine("wait")
    assert not [event for event in events if "same.out" in event]
    save(project, "same.src", "say later")
    assert engine("wait") == [("reloaded", "same.out", "later")]


def test_many_assets_of_every_size_arrive_whole(project, door, engine):
    noise = random.Random(1).randbytes(9 << 20)
    sizes = [9 << 20, 0, 65535, 65536, 65537, 131072, *range(200_000, 200_050), *range(65, 265)]
    project.configure(COPIES, SCRIPTS)
    project.write({f"{size}.raw": noise[:size] for size in sizes})
    project.build("*.bin")
    door.open(engine)
    # So that the requests come in one burst. A stopped service does not block the engine either.
    door.service.signal(signal.SIGSTOP)
    for size in sizes:
        engine("load", f"{size}.bin")
    door.service.signal(signal.SIGCONT)
    assert set(engine("finish")) == {("loaded", f"{size}.bin", hashlib.sha256(noise[:size]).hexdigest() if size else "") for size in sizes}


def test_an_engine_that_stalls_costs_few_files_and_still_gets_small_assets_first(project, local, engine):
    project.configure(COPIES)
    project.write({f"{number}.raw": bytes([number]) * 400_000 for number in range(60)} | {"small.raw": "small"})
    project.build("*.bin")
    local.open(engine)
    stalled = Peer.connect(project.root)
    stalled.send("Hello")
    for number in range(60):
        stalled.send("Want", id=number, name=f"{number}.bin")
    assert len(engine.load(*(f"{number}.bin" for number in range(60)))) == 60
    descriptors = f"/proc/{local.service.pid}/fd"
    assert sum(os.path.realpath(f"{descriptors}/{each}").endswith(".bin") for each in os.listdir(descriptors)) <= 33
    stalled.send("Want", id=99, name="small.bin")
    received = b""
    while b"small" not in received:
        assert (piece := stalled.socket.recv(1 << 20))
        received += piece
    assert len(received) < 2 << 20
    assert local.service.stop().status in (0, 130)


def test_bad_requests_end_only_their_own_connection(project, local, engine):
    project.write({"a.src": "say a"})
    local.open(engine)
    faults = {
        "version 2": lambda peer: peer.send("Hello", version=2),
        "unexpected": lambda peer: peer.send("Want", name="a.out"),
        "more than was sent": lambda peer: peer.send("Receipt", size=1),
        "malformed": lambda peer: peer.socket.sendall(struct.pack("<I", 8) + b"\xff" * 8),
        "too big": lambda peer: peer.socket.sendall(struct.pack("<I", 1 << 30)),
    }
    for cause, commit in faults.items():
        peer = Peer.connect(project.root)
        commit(peer)
        mentions(peer.receive("Refusal")["reason"], cause)
        assert peer.socket.recv(1) == b""
    peer = Peer.connect(project.root)
    peer.send("Hello")
    peer.receive("Welcome")
    for name in ("../a.out", str(project / "kiln.toml"), ""):
        peer.send("Want", name=name)
        assert peer.receive("Answer")["problem"]
    assert engine.load("a.out") == [("loaded", "a.out", "a")]


def test_only_admitted_keys_get_in(project, farm, engine, launcher, tmp_path):
    project.write({"a.src": "say a"})
    door = Door(project, farm)
    door.open(engine)
    engine.load("a.out")
    stranger = Engine(launcher)
    mentions(stranger("remote", door.address, farm.worker_key)[0][1], "not a client key")
    stranger("remote", door.address, Farm(tmp_path / "other", launcher).client_key)
    mentions(stranger.load("a.out")[-1][2], "handshake failed")
    stranger.quit()
    farm.keygen("--add", "new")
    farm.keygen("--revoke", "client")
    save(project, "a.src", "say secret")
    mentions(engine("wait")[0][1], "revoked")
    assert engine("show", "a.out")[0][0] == "a"
    engine("remote", door.address, farm.client_key.with_name("new.key"))
    assert engine.until("reloaded")[-1] == ("reloaded", "a.out", "secret")


def test_the_library_checks_what_a_service_sends(project, engine, tmp_path):
    mentions(engine("service", tmp_path)[0][1], "no kiln.toml")
    engine("service", project.root)
    mentions(engine.load("a.out")[-1][2], "`kiln serve` is not running")
    with socket.create_server(local_address(project.root), family=socket.AF_UNIX) as listener:
        listener.settimeout(PATIENCE)
        service = Peer(listener.accept()[0])
        service.receive("Hello")
        service.send("Welcome")
        answer = {"sha256": list(hashlib.sha256(b"good").digest()), "size": 4}
        for _ in range(3):
            answer["id"] = service.receive("Want")["id"]
            service.send("Answer", **answer, bytes=list(b"evil"))
        mentions(engine.until("failed")[-1][2], "do not match their digest")
        service.send("Answer", **answer, bytes=list(b"go"))
        service.send("Chunk", id=answer["id"], bytes=list(b"od"))
        assert engine("wait") == [("loaded", "a.out", "good")]
        service.send("Answer", **answer, bytes=list(b"too long"))
        mentions(engine("wait")[0][1], "more bytes than it announced")
        service = Peer(listener.accept()[0])
        service.send("Welcome", version=2)
        mentions(engine("wait")[0][1], "version 2")


def test_a_subscriber_hears_of_a_recovery_that_a_build_has_cooked(project, local, engine):
    project.write({"a.src": "say one"})
    local.open(engine)
    engine.load("a.out")
    project.remove("out/default/a.out")
    project.write({"out/default/a.out/in the way": ""})
    save(project, "a.src", "say two")
    assert engine("wait")[0][0] != "reloaded"
    project.remove("out/default/a.out")
    project.build()
    assert engine("wait") == [("reloaded", "a.out", "two")]
