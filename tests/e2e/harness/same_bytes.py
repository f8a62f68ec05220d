"""Checks that a project's outputs do not depend on where, or on which CPU, its actions run."""

import platform
import shlex
from pathlib import Path

import pytest

from harness.programs import HOST
from harness.project import Project, files_in

LOADER = Path("/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2")


def cook_afresh(project: Project, rules: list[dict], *options, **keys) -> dict[str, bytes]:
    project.start_afresh()
    project.configure(*rules, plugins=[], **keys)
    result = project.build(*options)
    assert result.remote == (result.counts["ran"] if options else 0)
    return files_in(project.out)


def assert_same_everywhere(project: Project, worker, rules: list[dict], targets: list[str]) -> None:
    local = cook_afresh(project, rules, targets=targets)
    assert local
    assert cook_afresh(project, [rule | {"isolate": True} for rule in rules], targets=targets) == local
    assert cook_afresh(project, rules, *worker.only, targets=targets) == local


def assert_same_on_an_old_cpu(project: Project, rules: list[dict], targets: list[str]) -> None:
    """QEMU's plainest CPU lacks SSE4, AVX and FMA, and its `rcpps` and `rsqrtps` match no real one's."""
    if platform.machine() != "x86_64" or b"san.so" in HOST.read_bytes():
        pytest.skip("needs an x86-64 build without sanitizers")
    # Kiln starts plugins through a sysroot's loader, and this one is the emulator.
    sysroot = project.root.with_name("sysroot")
    loader, log = sysroot / LOADER.relative_to("/"), sysroot / "log"
    loader.parent.mkdir(parents=True)
    emulate = f'exec /usr/bin/qemu-x86_64 -cpu qemu64 {LOADER} "$@"'
    loader.write_text(f'#!/bin/sh\ncase "$*" in *--list*) ;; *) echo "$*" >>{shlex.quote(str(log))} ;; esac\n{emulate}\n')
    loader.chmod(0o755)
    native = cook_afresh(project, rules, targets=targets)
    assert native
    emulated = cook_afresh(project, [rule | {"isolate": True} for rule in rules], targets=targets, sysroot=str(sysroot))
    assert HOST.name in log.read_text()
    assert [name for name in native if emulated[name] != native[name]] == []
