"""Runs the program for the comparisons with deepseek-recipe, and stands in for the server behind its gateway."""

import contextlib
import http.client
import http.server
import json
import os
import re
import subprocess
import tempfile
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("TOOLTRACE", ROOT / "build/release/tooltrace")
PATHS = {"chat": "/v1/chat/completions", "messages": "/v1/messages", "responses": "/v1/responses"}


def report(failures):
    return f"{len(failures)} disagreements. The first:\n" + "\n".join(map(str, failures[:20]))


class Client:
    """One connection that is kept open, since ten thousand requests go over it."""

    def __init__(self, port):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)

    def post(self, path, body):
        self.connection.request("POST", path, json.dumps(body).encode(), {"content-type": "application/json"})
        response = self.connection.getresponse()
        return response.status, response.read()


@contextlib.contextmanager
def started(*arguments):
    """Gives a client of a command that listens."""
    with tempfile.TemporaryDirectory() as folder, open(log := Path(folder, "log"), "w") as output:
        command = [PROGRAM, *arguments, "--listen", "127.0.0.1:0"]
        environment = {**os.environ, "XDG_STATE_HOME": folder}
        process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        try:
            deadline = time.monotonic() + 60
            while not (found := re.search(r"(?i)listening.*?127\.0\.0\.1:(\d+)\D", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.01)
            client = Client(int(found[1]))
            with contextlib.closing(client.connection):
                yield client
        finally:
            process.kill()
            process.wait()


class Upstream(http.server.ThreadingHTTPServer):
    """Keeps the last body that was posted to it, and streams `pieces` as a plain completion."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Recite)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pieces = ["Done."]
        self.body = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Recite(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_GET(self):
        self.send(404, b"")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if not self.path.endswith(("/completions", "/messages", "/responses")):
            self.send(404, b"")
            return
        self.server.body = json.loads(body)
        choices = [*[{"text": piece} for piece in self.server.pieces], {"text": "", "finish_reason": "stop"}]
        events = [*[json.dumps({"choices": [choice]}) for choice in choices], "[DONE]"]
        self.send(200, "".join(f"data: {event}\n\n" for event in events).encode())

    def send(self, status, body):
        self.send_response_only(status)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
