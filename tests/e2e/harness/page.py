"""A service's page, over plain HTTP and in Chromium."""

import contextlib
import http.client
import json
import os
import shutil
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from selenium import webdriver
from selenium.webdriver.chrome.service import Service


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> dict:
        return json.loads(self.body)


class Api:
    def __init__(self, address: str, patience: float = 180):
        self.address = address
        self.site = urlsplit(address).netloc
        self.token = urlsplit(address).fragment.removeprefix("token=")
        self._patience = patience

    @classmethod
    def of(cls, service) -> "Api":
        return cls(service.read_until("stdout", r"page at (\S+)\n")[1])

    def request(self, method: str, target: str, body=None, **headers: str | None) -> Response:
        """A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        with contextlib.closing(http.client.HTTPConnection(self.site, timeout=self._patience)) as connection:
            connection.request(method, target, body, {key: value for key, value in headers.items() if value is not None})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())

    def ask(self, operation: str, **parameters) -> Response:
        return self.request("GET", f"/api/{operation}?{urlencode(parameters)}")

    def get(self, operation: str, **parameters) -> dict:
        return self._expect(self.ask(operation, **parameters))

    def post(self, operation: str, body: dict | None = None, **parameters) -> dict:
        return self._expect(self.request("POST", f"/api/{operation}?{urlencode(parameters)}", json.dumps(body or {})))

    def build(self, **order) -> dict:
        return self.post("build", order, wait=1)

    def names(self, **parameters) -> list[str]:
        return [asset["name"] for asset in self.get("assets", **parameters)["assets"]]

    @staticmethod
    def _expect(response: Response) -> dict:
        assert response.status == 200, response.body
        return response.json


def start_chromium() -> webdriver.Chrome:
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert browser and driver, "chromium and chromedriver must be on PATH; deploy/setup.sh test installs them"
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    flags = ["--headless", "--window-size=1360,1000", "--no-first-run", "--no-proxy-server", "--disable-quic", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"]
    # WebGL without a graphics card; and no name is ever looked up.
    flags += ["--disable-gpu", "--enable-unsafe-swiftshader", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    for flag in flags + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    options.ignore_local_proxy_environment_variables()
    return webdriver.Chrome(service=Service(driver), options=options)
