"""A real Prometheus, with the settings in deploy/prometheus."""

import json
import shutil
import urllib.parse
from pathlib import Path

import yaml
from harness.programs import Launcher
from machine import CONDA, DEPLOY, eventually
from work import get

URL = "http://127.0.0.1:9090"


def start_prometheus(folder: Path, launcher: Launcher, file: str, adjust) -> None:
    """Scrapes every second. `adjust` points the file's job at the test's servers."""
    settings = yaml.safe_load((DEPLOY / "prometheus" / file).read_text()) | {"global": {"evaluation_interval": "1s"}}
    [job] = settings["scrape_configs"]
    job["scrape_interval"] = "1s"
    adjust(job)
    folder = shutil.copytree(DEPLOY / "prometheus", folder / "prometheus")
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    with (folder / "log").open("w") as log:
        launcher.start(CONDA / "prometheus", "--web.listen-address=127.0.0.1:9090", cwd=folder, stdout=log, stderr=log)
    eventually(lambda: get(f"{URL}/-/ready")[0] == 200)


def query(expression: str) -> list[tuple[dict, float]]:
    status, body = get(f"{URL}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
    assert status == 200, body
    return [(series["metric"], float(series["value"][1])) for series in json.loads(body)["data"]["result"]]


def values(expression: str) -> list[float]:
    return [value for _, value in query(expression)]
