"""Each route of the viewer, the first time that it is asked, on a long conversation and on a store of many."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rig
from commands import tooltrace, write_many, write_trace

TOKEN = "a-token-for-the-benchmark"
CONVERSATIONS = 100_000


@contextmanager
def viewer(*arguments: str | Path) -> Iterator[str]:
    command = [rig.BUILD / "tooltrace", "view", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env={**os.environ, "TOOLTRACE_VIEWER_TOKEN": TOKEN}) as view:
        try:
            assert view.stderr is not None
            yield view.stderr.readline().decode().split()[-1].split("#")[0]
        finally:
            view.terminate()


def ask(url: str, route: str) -> tuple[float, bytes]:
    start = time.perf_counter()
    request = urllib.request.Request(f"{url}api/{route}", headers={"authorization": f"Bearer {TOKEN}"})
    with urllib.request.urlopen(request) as answer:
        body: bytes = answer.read()
    return 1000 * (time.perf_counter() - start), body


def row(name: str, milliseconds: float, target: float | None = None) -> bool:
    met = target is None or milliseconds < target
    print(f"| {name} | {milliseconds:.0f} ms | {f'{target} ms' if target else 'none'} |{'' if met else ' MISSED'}")
    return met


def long_conversation(trace: Path, store: str) -> bool:
    write_trace(trace, 280, result_bytes=1650)
    size = f"{trace.stat().st_size / 1e6:.0f} MB"
    start = time.perf_counter()
    with viewer(trace) as url:
        own = "conversations/" + json.loads(ask(url, "about")[1])["start"].split("/")[1]
        ask(url, own)
        ask(url, own + "/turns/280")
        met = row(f"`view FILE` of {size}, from the start to the last turn", 1000 * (time.perf_counter() - start), 1000)
    tooltrace("traces", "import", trace, "--store", store)
    with viewer("--store", store) as url:
        own = f"conversations/{json.loads(ask(url, 'conversations')[1])['conversations'][0]['id']}"
        met &= row("the same conversation from a store", ask(url, own)[0], 1000)
        for name, route in [("unchanged", ""), ("a turn", "/turns/280"), ("its exact request", "/turns/280/request")]:
            row(f"then {name}", ask(url, own + route)[0])
        row("then its bundle", ask(url, own + "/bundle")[0])
    return met


def many_conversations(trace: Path, store: str) -> bool:
    write_many(trace, CONVERSATIONS)
    tooltrace("traces", "import", trace, "--store", store)
    with viewer("--store", store) as url:
        milliseconds, body = ask(url, "conversations")
        assert len(json.loads(body)["conversations"]) == 50
        met = row(f"the list of {CONVERSATIONS:,} conversations", milliseconds, 100)
        met &= row("a page in the middle of it", ask(url, f"conversations?before={CONVERSATIONS}")[0], 100)
        row("the first part of a search that finds nothing", ask(url, "conversations?search=nowhere")[0])
    return met


def main() -> int:
    print("| what | time | target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, rig.postgresql() as (postgres, _):
        trace = Path(folder) / "trace.jsonl"
        met = []
        for store in (f"{folder}/store.db", postgres):
            print(f"| **{'PostgreSQL' if store == postgres else 'SQLite'}** | | |")
            met += [long_conversation(trace, store), many_conversations(trace, store)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
