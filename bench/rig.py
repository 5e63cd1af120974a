"""Starts the servers of a benchmark on loopback, loads them with wrk, and reads their CPU time."""

from __future__ import annotations

import http.server
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"
CONNECTIONS = 8
KEY = "sk-benchmark-0123456789abcdef"

# The floor: no log, no buffering on disk, and connections to the upstream kept open.
NGINX_CONF = """
daemon off; worker_processes auto; pid nginx.pid; error_log stderr;
worker_rlimit_nofile 20000; events {{ worker_connections 16000; }}
http {{
  access_log off; keepalive_requests 100000000; client_max_body_size 64m; client_body_buffer_size 1m;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  upstream model {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 100000000; }}
  server {{
    listen 127.0.0.1:{port} reuseport backlog=4096;
    location / {{
      proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection "";
      proxy_buffering off; proxy_buffer_size 128k; proxy_buffers 4 128k;
    }}
  }}
}}
"""

_first_numbers = itertools.count(0, 10**8)


@dataclass
class Server:
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        """Of all threads, and of its children, which are nginx's workers."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        tasks = [task for pid in [self.pid, *children] for task in Path(f"/proc/{pid}/task").iterdir()]
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def resident_megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * 4096 / 1e6

    def health(self) -> dict[str, int]:
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/_tooltrace/health") as answer:
            return dict(json.load(answer))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def _running(command: Sequence[str | Path], port: int, log: Path) -> Iterator[Server]:
    with log.open("wb") as errors, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
        try:
            assert process.stdout is not None
            port = port or int(process.stdout.readline())
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if process.poll() is not None:
                    raise SystemExit(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.02)
            yield Server(process.pid, port)
        finally:
            process.terminate()


@contextmanager
def upstream(folder: Path, answer: bytes, others: dict[str, bytes] | None = None) -> Iterator[Server]:
    """A request that has a key of `others` near its start gets that answer."""
    command: list[str | Path] = [BUILD / "bench_upstream"]
    for number, (mark, text) in enumerate({**(others or {}), "": answer}.items()):
        (folder / f"answer{number}").write_bytes(text)
        command += [mark, folder / f"answer{number}"]
    with _running(command, 0, folder / "upstream.log") as server:
        yield server


@dataclass
class Script:
    port: int = 0
    # The pieces of the next HTTP response, each written by itself.
    answer: Sequence[bytes] = ()


@contextmanager
def scripted_upstream() -> Iterator[Script]:
    script = Script()

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.writelines(script.answer)

        def log_message(self, *arguments: object) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        script.port = server.server_port
        yield script
        server.shutdown()


@contextmanager
def nginx(folder: Path, behind: Server) -> Iterator[Server]:
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX_CONF.format(upstream=behind.port, port=port))
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with _running([program, "-e", "stderr", "-p", folder, "-c", "nginx.conf"], port, folder / "nginx.log") as server:
        yield server


@contextmanager
def gateway(store: Path, upstream_port: int, flags: Sequence[str] = (), url: str = "") -> Iterator[Server]:
    """With `url`, that is the store, and `store` only says where the log goes."""
    port = free_port()
    command: list[str | Path] = [BUILD / "tooltrace", "serve", "--upstream", f"http://127.0.0.1:{upstream_port}"]
    command += ["--listen", f"127.0.0.1:{port}", "--store", url or store, *flags]
    with _running(command, port, store.with_suffix(".log")) as server:
        yield server


@contextmanager
def simulator(folder: Path, name: str) -> Iterator[Server]:
    port = free_port()
    command: list[str | Path] = [BUILD / "tooltrace", "simulate", "--server", name, "--listen", f"127.0.0.1:{port}"]
    with _running(command, port, folder / "simulator.log") as server:
        yield server


@contextmanager
def mitmproxy(folder: Path, behind: Server) -> Iterator[Server]:
    """As a reverse proxy that writes each exchange to a file."""
    port = free_port()
    command: list[str | Path] = ["mitmdump", "--quiet", "--mode", f"reverse:http://127.0.0.1:{behind.port}"]
    command += ["--listen-host", "127.0.0.1", "--listen-port", str(port), "--save-stream-file", folder / "flows"]
    with _running([*command, "--set", f"confdir={folder}"], port, folder / "mitmproxy.log") as server:
        yield server


@contextmanager
def postgresql() -> Iterator[tuple[str, Server]]:
    """A throwaway cluster with the default settings, and its URL."""
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    owner = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"] if os.geteuid() == 0 else []
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        if owner:
            shutil.chown(name, "postgres")
        data = Path(name) / "data"
        subprocess.run([*owner, programs / "initdb", "-U", "bench", data], check=True, capture_output=True, cwd=name)
        command: list[str | Path] = [*owner, programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port)]
        with _running([*command, "-k", ""], port, Path(name) / "log") as server:
            time.sleep(0.5)
            yield f"postgresql://bench@127.0.0.1:{port}/postgres", server


def load(server: Server, request: Path, seconds: int, route: str = "/v1/chat/completions") -> tuple[float, int]:
    """Gives the server's CPU time per request in microseconds, and the number of requests."""
    before = server.cpu_seconds()
    command: list[str | Path] = [
        "wrk",
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{seconds}s",
        "-s",
        ROOT / "bench" / "request.lua",
    ]
    command += [f"http://127.0.0.1:{server.port}{route}", "--", request, str(next(_first_numbers)), KEY]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    spent = server.cpu_seconds() - before
    result = re.search(r"RESULT (\d+) 0$", output, re.MULTILINE)
    if result is None or result[1] == "0":
        raise SystemExit(f"requests failed:\n{output}")
    return spent * 1e6 / int(result[1]), int(result[1])
