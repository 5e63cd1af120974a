"""The gateway as a service: many open streams, the delay that it adds, a million requests, and PostgreSQL."""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import rig
import traffic

from gateway import workloads

Proxy = Callable[[Path, rig.Server], AbstractContextManager[rig.Server]]


@dataclass
class Streamed:
    median: int
    slowest_hundredth: int
    megabytes: float
    cpu_seconds: float


def ours(folder: Path, model: rig.Server) -> AbstractContextManager[rig.Server]:
    return rig.gateway(folder / "store.db", model.port)


def stream(proxy: Proxy, streams: int, rate: int, seconds: int) -> Streamed:
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(rig.BUILD / "bench_streams", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ends,
    ):
        assert ends.stdin is not None and ends.stdout is not None
        with proxy(Path(folder), rig.Server(ends.pid, int(ends.stdout.readline()))) as server:
            print(server.port, streams, rate, seconds, file=ends.stdin, flush=True)
            median, slowest = map(int, ends.stdout.readline().split())
            result = Streamed(median, slowest, server.resident_megabytes(), server.cpu_seconds())
            ends.stdin.close()
            return result


def open_streams() -> bool:
    few, many = (stream(ours, 5000, 5, seconds).megabytes for seconds in (3, 39))
    print(f"5,000 open streams: {few:.0f} MB after 20 events each, {many:.0f} MB after 200. The target is 300 MB.\n")
    return many <= 300


def delay_with(streams: int, rounds: int) -> float:
    """Gives the ratio of the 99th percentiles."""
    runs = [[stream(proxy, streams, 50, 3) for proxy in (rig.nginx, ours)] for _ in range(rounds)]
    cells, slowest = [], []
    for own in zip(*runs, strict=True):
        slowest.append(statistics.median(run.slowest_hundredth for run in own))
        cpu = statistics.median(run.cpu_seconds for run in own) * 1e6 / (streams * 50 * 4)
        cells.append(f"{statistics.median(run.median for run in own)} µs, {slowest[-1]} µs, {cpu:.0f} µs")
    print(f"| {streams:,} | {' | '.join(cells)} | {slowest[1] / slowest[0]:.2f}× |")
    return float(slowest[1] / slowest[0])


def delay() -> bool:
    print("| streams | nginx | tooltrace | ratio of the 99th percentiles |\n|---|---|---|---|")
    delay_with(700, 3)
    met = delay_with(1000, 5) <= 2
    print(f"\nThe target for 1,000 is 2×.{'' if met else ' MISSED'}\n")
    return met


def million() -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "request").write_text(traffic.dumps(traffic.small_request(stream=False)))
        with (
            rig.upstream(folder, traffic.whole_answer(traffic.new_turn())) as model,
            rig.gateway(folder / "store.db", model.port, ["--fix", "--keep", "200MB"]) as gateway,
        ):
            sent, sizes = 0, []
            while sent < 1_000_000:
                sent += rig.load(gateway, folder / "request", 2)[1]
                sizes.append(gateway.resident_megabytes())
            stored = (folder / "store.db").stat().st_size / 1e6
            if gateway.health()["recorded"] < sent:
                raise SystemExit("the gateway did not record every request")
    quarters = [max(sizes[len(sizes) * part // 4 : len(sizes) * (part + 1) // 4]) for part in range(4)]
    shown = ", ".join(f"{size:.0f}" for size in quarters)
    print(f"{sent:,} requests: at most {shown} MB in each quarter, and a store of {stored:.0f} MB.\n")
    return quarters[3] <= 1.1 * quarters[1]


def on_postgresql() -> bool:
    print("| workload | SQLite, a second | PostgreSQL, a second | the gateway's CPU | PostgreSQL's CPU |")
    print("|---|---|---|---|---|")
    for workload in workloads()[:3]:
        with tempfile.TemporaryDirectory() as name, rig.postgresql() as (url, database):
            folder = Path(name)
            (folder / "request").write_text(traffic.dumps(workload.request))
            with rig.upstream(folder, workload.answer) as model:
                with rig.gateway(folder / "store.db", model.port, ["--fix"]) as gateway:
                    local = rig.load(gateway, folder / "request", 4)[1]
                with rig.gateway(folder / "store.db", model.port, ["--fix"], url) as gateway:
                    before = database.cpu_seconds()
                    cost, count = rig.load(gateway, folder / "request", 4)
                    theirs = (database.cpu_seconds() - before) * 1e6 / count
                    if gateway.health()["recorded"] < count:
                        raise SystemExit("the gateway did not record every request")
        print(f"| {workload.name} | {local // 4:,} | {count // 4:,} | {cost:.0f} µs | {theirs:.0f} µs |")
    return True


if __name__ == "__main__":
    parts = [
        part
        for part in (open_streams, delay, million, on_postgresql)
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1
    ]
    sys.exit(0 if all([part() for part in parts]) else 1)
