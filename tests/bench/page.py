#!/usr/bin/python3
"""Times the API of `kiln serve`, and its page in Chromium, on a generated project."""

import argparse
import importlib
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from generate import SHARED, generate, source_of
from measure import BENCH_FOLDER, KILN, REPOSITORY

sys.path.append(str(REPOSITORY / "tests/e2e"))
harness = importlib.import_module("harness.page")

COOKED = "cooked/pack0000/asset0000007.bin"
# Changes the address, and answers when the new view has the element and has been drawn.
SHOW = """
const [hash, selector, done] = arguments;
document.querySelector("main").replaceChildren();
const start = performance.now();
location.hash = hash;
const look = () => document.querySelector(selector)
  ? requestAnimationFrame(() => done([performance.now() - start, document.querySelectorAll("*").length])) : setTimeout(look, 2);
look();
"""


def report(label: str, work: Callable[[], object], repeats: int = 5) -> None:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(f"{label:<44}{statistics.median(times) * 1000:9.1f} ms", flush=True)


def time_api(api: Any, folder: Path) -> int:
    """Returns the id of the first build."""
    report("first search, which lists every name", partial(api.get, "assets"), 1)
    build = api.post("build")["id"]
    waits = []
    while (start := time.perf_counter()) and api.get("status")["builds"][0]["state"] in ("waiting", "running"):
        waits.append(time.perf_counter() - start)
        time.sleep(0.1)
    print(f"{'status during the build':<44}{statistics.median(waits or [0]) * 1000:9.1f} ms, at worst {max(waits or [0]) * 1000:.1f}")
    for query in ("", "asset", "asset0000007", "pack0001 bin", "*7.bin"):
        report(f"search for {query!r}", partial(api.get, "assets", q=query))
    report("asset", partial(api.get, "asset", name=COOKED))
    report("preview", partial(api.get, "preview", name=COOKED))
    report("what a pack uses", partial(api.get, "dependencies", name="packs/pack0000.pak"))
    report("users of one source", partial(api.get, "dependencies", name=source_of(7), direction="users"))
    report("users of a source that all use", partial(api.get, "dependencies", name=SHARED[0], direction="users"))
    report("timeline", partial(api.get, "timeline", id=build))
    (folder / "art/pack0000/new.src").write_text("new")
    report("search after a file is added", partial(api.get, "assets", q="new"), 1)
    return int(build)


def time_page(address: str, build: int) -> None:
    views = {
        "#/assets?q=asset": ".results tbody tr",
        "#/?": ".choices label",
        f"#/asset?name={COOKED}": ".graph",
        f"#/asset?name={SHARED[0]}": ".graph",
        f"#/build?id={build}": ".lanes",
    }
    with harness.start_chromium() as browser:
        browser.set_script_timeout(600)
        browser.get(address)
        rounds = [[browser.execute_async_script(SHOW, *view) for view in views.items()] for _ in range(3)]
        for view, shows in zip(views, zip(*rounds)):
            milliseconds, elements = sorted(shows)[1]
            print(f"{'page ' + view:<44.44}{milliseconds:9.1f} ms, {elements} elements")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=20_000)
    parser.add_argument("--kiln", type=Path, default=KILN)
    arguments = parser.parse_args()
    folder = BENCH_FOLDER / f"page-{arguments.actions}"
    shutil.rmtree(folder, ignore_errors=True)
    generate(folder, arguments.actions)
    command = [arguments.kiln, "serve", "-C", folder, "--no-cache", "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        assert service.stdout is not None
        try:
            address = next(line for line in service.stdout if line.startswith("page at")).split()[-1]
            time_page(address, time_api(harness.Api(address, patience=3600), folder))
        finally:
            service.terminate()
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
