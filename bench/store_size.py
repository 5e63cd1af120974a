"""The room that a 200-turn conversation takes in the store, against 3x its last request plus its packed answers."""

from __future__ import annotations

import http.client
import http.server
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import rig
import traffic

TURNS = 200


class Upstream(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    events: list[bytes] = []

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for event in [*self.events, b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))

    def log_message(self, *arguments: object) -> None:
        pass


def compressed_size(body: bytes) -> int:
    return len(subprocess.run(["zstd", "-3", "-c"], input=body, capture_output=True, check=True).stdout)


def measure(name: str, reasoning_tokens: int, result_size: int) -> bool:
    writer = traffic.Writer(5)
    messages: list[traffic.Json] = [{"role": "user", "content": writer.prose(300)}]
    tools = writer.tools(10, 1500)
    answers = 0
    with tempfile.TemporaryDirectory() as folder, http.server.ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with rig.gateway(Path(folder) / "store.db", server.server_port) as gateway:
            client = http.client.HTTPConnection("127.0.0.1", gateway.port)
            for _ in range(TURNS):
                tokens = writer.tokens(reasoning_tokens)
                turn = {**writer.turn(1), "reasoning_content": "".join(tokens)}
                Upstream.events = traffic.events(turn, tokens)
                request = traffic.dumps({"model": "m", "stream": True, "messages": messages, "tools": tools}).encode()
                client.request("POST", "/v1/chat/completions", request)
                answers += compressed_size(client.getresponse().read())
                messages += [turn, writer.result(turn, result_size)]
        server.shutdown()
        size = sum(path.stat().st_size for path in Path(folder).glob("store.db*"))
    allowed = 3 * len(request) + answers
    print(f"| {name} | {len(request) // 1000} kB | {answers // 1000} kB | {size // 1000} kB | {size / allowed:.2f} |")
    return size <= allowed


def main() -> int:
    print("| turns | last request | compressed answers | store | share of the allowance |\n|---|---|---|---|---|")
    return (
        0 if all([measure("short", 20, 200), measure("usual", 150, 3000), measure("long reasoning", 1000, 500)]) else 1
    )


if __name__ == "__main__":
    sys.exit(main())
