"""The commands that read a trace, on a short and a long conversation, beside reading the file with Python's json."""

from __future__ import annotations

import itertools
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import rig
import traffic


def write_trace(path: Path, turns: int, result_bytes: int = 3000) -> None:
    writer = traffic.Writer(turns)
    messages: list[traffic.Json] = [{"role": "user", "content": writer.prose(300)}]
    tools = writer.tools(10, 1500)
    with path.open("w") as file:
        for _ in range(turns):
            tokens = writer.tokens(150)
            turn = {**writer.turn(1), "reasoning_content": "".join(tokens)}
            request = {"model": "m", "stream": True, "messages": messages, "tools": tools}
            stream = b"".join(traffic.events(turn, tokens)).decode()
            line = {"url": "http://model/v1/chat/completions", "request": request, "status": 200, "stream": stream}
            print(traffic.dumps(line), file=file)
            messages += [turn, writer.result(turn, result_bytes)]


def best_milliseconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return 1000 * min(once() for _ in range(3))


def tooltrace(*arguments: str | Path) -> None:
    subprocess.run(
        [rig.BUILD / "tooltrace", *arguments], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def measure(turns: int, folder: Path) -> None:
    trace = folder / "trace.jsonl"
    write_trace(trace, turns)
    stores = (folder / f"{number}.db" for number in itertools.count())
    times = [
        best_milliseconds(lambda: sum(len(json.loads(line)) for line in trace.read_bytes().splitlines())),
        best_milliseconds(lambda: tooltrace("diagnose", trace)),
        best_milliseconds(lambda: tooltrace("traces", "import", trace, "--store", next(stores))),
        best_milliseconds(lambda: tooltrace("diagnose", "--store", folder / "0.db")),
        best_milliseconds(lambda: tooltrace("traces", "export", "--store", folder / "0.db")),
    ]
    print(f"| {turns} turns, {trace.stat().st_size / 1e6:.1f} MB | {' | '.join(f'{each:.0f} ms' for each in times)} |")


def main() -> None:
    print("| trace | Python's `json` | `diagnose FILE` | `traces import` | `diagnose` | `traces export` |")
    print("|---|---|---|---|---|---|")
    for turns in (5, 100, 400):
        with tempfile.TemporaryDirectory() as folder:
            measure(turns, Path(folder))


if __name__ == "__main__":
    main()
