"""The room that a 200-turn conversation takes in the store, against 3x its last request plus its packed answers."""

from __future__ import annotations

import http.client
import subprocess
import sys
import tempfile
from pathlib import Path

import rig
import traffic

TURNS = 200


def compressed_size(body: bytes) -> int:
    return len(subprocess.run(["zstd", "-3", "-c"], input=body, capture_output=True, check=True).stdout)


def measure(name: str, reasoning_tokens: int, result_size: int) -> bool:
    writer = traffic.Writer(5)
    messages: list[traffic.Json] = [{"role": "user", "content": writer.prose(300)}]
    tools = writer.tools(10, 1500)
    answers = 0
    with tempfile.TemporaryDirectory() as folder, rig.scripted_upstream() as model:
        with rig.gateway(Path(folder) / "store.db", model.port) as gateway:
            client = http.client.HTTPConnection("127.0.0.1", gateway.port)
            for _ in range(TURNS):
                tokens = writer.tokens(reasoning_tokens)
                turn = {**writer.turn(1), "reasoning_content": "".join(tokens)}
                model.answer = traffic.chunked(traffic.events(turn, tokens))
                request = traffic.dumps({"model": "m", "stream": True, "messages": messages, "tools": tools}).encode()
                client.request("POST", "/v1/chat/completions", request)
                answers += compressed_size(client.getresponse().read())
                messages += [turn, writer.result(turn, result_size)]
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
