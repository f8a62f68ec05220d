"""Shared caches on loopback: a folder, nginx with TLS and a password, MinIO's S3, and broken servers."""

import contextlib
import socket
import subprocess
import threading
from dataclasses import dataclass, field
from pathlib import Path

from harness.programs import REPOSITORY, Launcher, wait_until

NGINX = REPOSITORY / "build/servers/nginx"
MINIO = REPOSITORY / "build/servers/minio/bin/minio"
PASSWORD = "open-sesame-1234"


@dataclass
class SharedCache:
    location: str
    env: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None  # Where its files are, if they can be reached
    log: Path | None = None

    @property
    def reading(self) -> list:
        return ["--cache", self.location]

    @property
    def writing(self) -> list:
        return [*self.reading, "--cache-write"]


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def nginx_command(folder: Path, address: str, port: int) -> tuple[list, SharedCache]:
    (folder / "root").mkdir(parents=True)
    subject = ["-subj", "/CN=cache", "-addext", f"subjectAltName=IP:{address}"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"]
    subprocess.run(["openssl", "req", "-x509", *key, *subject, "-out", "cert.pem"], cwd=folder, check=True, capture_output=True)
    (folder / "users").write_text(f"artist:{{PLAIN}}{PASSWORD}\n")
    temporaries = "".join(f"{kind}_temp_path temp; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid pid; events {{ worker_connections 1024; }}
        http {{
          access_log access.log; {temporaries}
          server {{
            listen {address}:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
            auth_basic cache; auth_basic_user_file users;
            location /kiln/ {{ root root; dav_methods PUT; create_full_put_path on; client_max_body_size 0; log_not_found off; }}
          }}
        }}"""
    )
    env = {"SSL_CERT_FILE": str(folder / "cert.pem"), "KILN_CACHE_USER": "artist", "KILN_CACHE_PASSWORD": PASSWORD}
    cache = SharedCache(f"https://{address}:{port}/kiln", env, folder / "root/kiln", folder / "access.log")
    return [NGINX, "-p", folder, "-c", "nginx.conf", "-e", "error.log"], cache


def start_nginx(folder: Path, launcher: Launcher) -> SharedCache:
    assert NGINX.exists(), "run tests/fetch_servers.sh build/servers"
    [port] = free_ports(1)
    command, cache = nginx_command(folder, "127.0.0.1", port)
    launcher.start(*command)
    wait_until(lambda: is_listening(port))
    return cache


def start_s3(folder: Path, launcher: Launcher) -> SharedCache:
    """Gives the bucket; each test adds a prefix of its own."""
    [port] = free_ports(1)
    settings = {"MINIO_ROOT_USER": "artist", "MINIO_ROOT_PASSWORD": PASSWORD, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    command = [MINIO, "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    with (folder / "log").open("w") as log:
        launcher.start(*command, env=settings | {"HOME": str(folder)}, stdout=log, stderr=log)
    endpoint = f"http://127.0.0.1:{port}"
    signing = ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"artist:{PASSWORD}", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    make_bucket = ["curl", "-sf", "--noproxy", "*", *signing, "-X", "PUT", f"{endpoint}/bucket"]
    wait_until(lambda: subprocess.run(make_bucket, capture_output=True).returncode == 0)
    return SharedCache("s3://bucket", {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": "artist", "AWS_SECRET_ACCESS_KEY": PASSWORD})


class MockServer:
    """Calls `answer(connection, method)` for each request's head, on a thread of its own."""

    def __init__(self, answer):
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.location = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.heads: list[bytes] = []
        threading.Thread(target=self._accept, args=[answer], daemon=True).start()

    def _accept(self, answer) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0], answer], daemon=True).start()

    def _serve(self, connection: socket.socket, answer) -> None:
        with connection, contextlib.suppress(OSError):
            self.heads.append(head := connection.recv(1 << 16))
            answer(connection, head.split(b" ")[0])
            while connection.recv(1 << 16):
                pass

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


def reply(status: int):
    return lambda connection, _: connection.sendall(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\nConnection: close\r\n\r\n" % status)
