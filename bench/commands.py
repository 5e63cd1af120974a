"""Every command as a whole process, on a usual input and on one ten times as large."""

from __future__ import annotations

import functools
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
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


def write_many(path: Path, conversations: int) -> None:
    """Each has one streamed call, and ends."""
    writer = traffic.Writer(7)
    tools = writer.tools(3, 400)
    with path.open("w") as file:
        for _ in range(conversations):
            request = {"model": "m", "messages": [{"role": "user", "content": writer.prose(200)}], "tools": tools}
            tokens = writer.tokens(8)
            stream = b"".join(traffic.events({**writer.turn(1), "reasoning_content": "".join(tokens)}, tokens)).decode()
            line = {"url": "http://model/v1/chat/completions", "request": request, "status": 200, "stream": stream}
            print(traffic.dumps(line), '{"type":"end"}', sep="\n", file=file)


def write_other_forms(trace: Path) -> None:
    """The trace as HAR, and its last request and a completion and a log of that size."""
    lines = [json.loads(line) for line in trace.read_bytes().splitlines()]
    entries = [
        {
            "request": {"method": "POST", "url": line["url"], "postData": {"text": traffic.dumps(line["request"])}},
            "response": {"status": 200, "content": {"mimeType": "text/event-stream", "text": line["stream"]}},
        }
        for line in lines
    ]
    trace.with_suffix(".har").write_text(traffic.dumps({"log": {"entries": entries}}))
    request = traffic.dumps(lines[-1]["request"])
    trace.with_suffix(".json").write_text(request)
    trace.with_suffix(".txt").write_text(traffic.Writer(1).code(len(request)) + "</think>Done.<｜end▁of▁sentence｜>")
    served = 'INFO:     127.0.0.1:4000 - "POST /v1/chat/completions HTTP/1.1" 200 OK\n'
    trace.with_suffix(".log").write_text(served * (trace.stat().st_size // 10 // len(served)))


def best_milliseconds(work: Callable[[], object], runs: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return 1000 * min(once() for _ in range(runs))


def tooltrace(*arguments: str | Path) -> None:
    done = subprocess.run([rig.BUILD / "tooltrace", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode not in (0, 1, 3):
        raise SystemExit(f"{arguments}: {done.stderr.decode()}")


def timings(folder: Path, scale: int, model: str, postgres: str) -> Iterator[tuple[str, float]]:
    """A history grows by the square of its turns, so 300 of them are ten times 88."""
    long, many = folder / "long.jsonl", folder / "many.jsonl"
    write_trace(long, 88 if scale == 1 else 300, 1650)
    write_other_forms(long)
    write_many(many, 2000 * scale)
    fresh = (folder / f"new{number}" for number in itertools.count())

    def timed(*arguments: str | Path, runs: int = 3) -> float:
        return best_milliseconds(
            lambda: tooltrace(*(next(fresh) if each == "NEW" else each for each in arguments)), runs
        )

    yield "Python's `json` on the long trace", best_milliseconds(lambda: all(map(json.loads, long.open("rb"))), 1)
    for name, path in [
        ("the long trace", long),
        ("many", many),
        ("HAR", long.with_suffix(".har")),
        ("a log", long.with_suffix(".log")),
    ]:
        yield f"`diagnose` {name}", timed("diagnose", path)
    for name, path in [("the long trace", long), ("many", many)]:
        yield f"`bundle` {name}", timed("bundle", path, "--output", "NEW", runs=2)
    yield "`dsml encode`", timed("dsml", "encode", long.with_suffix(".json"))
    yield "`dsml parse`", timed("dsml", "parse", long.with_suffix(".txt"))
    own: list[str | Path] = ["--store", folder / "own.db"]
    yield "`replay`", timed("replay", long, "--exchange", "80", "--upstream", model, *own)
    yield "`matrix`", timed("matrix", model, "--repeat", str(10 * scale), "--output", folder / "run", *own, runs=1)
    yield "`compare`", timed("compare", folder / "run", folder / "run")
    for database, store in [("SQLite", str(folder / "store.db")), ("PostgreSQL", postgres)]:
        steps: list[tuple[str, list[str | Path], int]] = [
            ("`traces import` many", ["traces", "import", many], 1),
            ("`traces list --all`", ["traces", "list", "--all"], 1),
            ("`traces import` the long trace", ["traces", "import", long], 1),
            ("`diagnose`", ["diagnose"], 3),
            ("`traces show`", ["traces", "show"], 3),
            ("`traces export`", ["traces", "export"], 3),
            ("`traces prune` all", ["traces", "prune", "--keep-latest", "0"], 1),
        ]
        for name, arguments, runs in steps:
            yield f"{name}, {database}", timed(*arguments, "--store", store, runs=runs)


def main() -> int:
    with (
        tempfile.TemporaryDirectory() as name,
        rig.simulator(Path(name), "vllm") as model,
        rig.postgresql() as (postgres, _),
    ):
        url = f"http://127.0.0.1:{model.port}"
        commands = {"--version": [], "explain": ["no-call"], "demo": [], "probe": [url, "--store", f"{name}/own.db"]}
        for command, arguments in commands.items():
            print(
                f"`{command}` {best_milliseconds(functools.partial(tooltrace, command, *arguments)):.0f} ms", end=". "
            )
        columns = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                columns.append(dict(timings(Path(folder), scale, url, postgres)))
    print("\n\n| command | usual | ten times as large | growth |\n|---|---|---|---|")
    growths = {name: columns[1][name] / usual for name, usual in columns[0].items()}
    for name, growth in growths.items():
        print(f"| {name} | {columns[0][name]:.0f} ms | {columns[1][name]:.0f} ms | {growth:.1f}× |")
    return int(max(growths.values()) > 15)


if __name__ == "__main__":
    sys.exit(main())
