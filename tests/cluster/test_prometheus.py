"""The scrape settings and the alerts, against live workers."""

import re
import subprocess
from pathlib import Path

import pytest
from harness.programs import WITHOUT_NAMESPACES, WORKER
from machine import DEPLOY, SERVERS, eventually, needs_conda
from monitor import query, start_prometheus, values
from work import get


def promtool(*arguments, given="") -> str:
    ended = subprocess.run([SERVERS / "promtool", *arguments], input=given, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@pytest.fixture
def start_worker(farm, launcher, tmp_path):
    def start(http_port: int, prefix=()) -> list:
        """Gives the options with which a build uses it."""
        options = ["--http", f"127.0.0.1:{http_port}", "--dir", tmp_path / str(http_port), "--slots", 2]
        process = launcher.start(*prefix, WORKER, "--listen", "127.0.0.1:0", "--key", farm.worker_key, *options)
        return ["--worker", process.read_until("stdout", r"listening on (\S+)\n")[1], "--key", farm.client_key]

    return start


def scrape(tmp_path, launcher, *ports: int) -> None:
    targets = [f"127.0.0.1:{port}" for port in ports]
    start_prometheus(tmp_path, launcher, "machines.yml", lambda job: job["static_configs"][0].update(targets=targets))


def test_promtool_accepts_the_settings_and_each_alert_fires_when_it_should():
    assert "5 rules found" in promtool("check", "config", DEPLOY / "prometheus/machines.yml")
    assert "SUCCESS" in promtool("test", "rules", Path(__file__).with_name("alerts_test.yml"))


def test_promtool_accepts_a_workers_metrics_and_the_recipes_name_no_others(start_worker):
    start_worker(7401)
    status, metrics = get("http://127.0.0.1:7401/metrics")
    assert status == 200
    promtool("check", "metrics", given=metrics)
    recipes = "".join(path.read_text() for path in DEPLOY.glob("*/*.y*ml"))
    assert set() < set(re.findall(r"kiln_worker_\w+", recipes)) <= set(re.findall(r"^\w+", metrics, re.M))
    assert 'kiln_worker_actions_total{result="died"} 0' in metrics


@needs_conda
def test_prometheus_follows_a_build(tmp_path, launcher, start_worker, held):
    worker = start_worker(7401)
    scrape(tmp_path, launcher, 7401)
    eventually(lambda: values("kiln_worker_demand_slots") == [0])
    build = held.start(8, *worker)
    held.await_running(2)
    eventually(lambda: values("kiln_worker_demand_ratio") == [4] and values("kiln_worker_slots_busy") == [2])
    for _ in range(4):
        held.await_running(2)
        held.release()
    assert build.finish().remote == 8
    eventually(lambda: values('kiln_worker_actions_total{result="finished"}') == [8])
    eventually(lambda: values("kiln_worker_demand_slots") == [0])


@needs_conda
def test_alerts_single_out_a_missing_worker_and_one_without_a_sandbox(tmp_path, launcher, start_worker):
    start_worker(7401)
    start_worker(7402, WITHOUT_NAMESPACES)
    scrape(tmp_path, launcher, 7401, 7402, 7403)
    eventually(lambda: len(values("up")) == 3 and len(values("ALERTS")) >= 2)
    alerts = {(labels["alertname"], labels["instance"]) for labels, _ in query("ALERTS")}
    assert alerts == {("KilnWorkerWithoutTools", "127.0.0.1:7402"), ("KilnWorkerDown", "127.0.0.1:7403")}
