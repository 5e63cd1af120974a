"""The gateway, recording, beside nginx as a plain relay and mitmproxy recording: CPU time per request."""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import rig
import traffic

IDLE_MEGABYTES = 20


@dataclass
class Workload:
    name: str
    request: traffic.Json
    answer: bytes
    target: float


def workloads() -> list[Workload]:
    whole = traffic.whole_answer(traffic.new_turn())
    return [
        Workload("1 kB request", traffic.small_request(stream=False), whole, 4),
        Workload("270 kB history", traffic.long_request(), whole, 4),
        Workload("500 events in one piece", traffic.small_request(stream=True), traffic.streamed_answer(False), 6),
        Workload("500 events, a chunk each", traffic.small_request(stream=True), traffic.streamed_answer(True), 2.5),
    ]


def measure(workload: Workload, rounds: int, seconds: int) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        request = folder / "request"
        request.write_text(traffic.dumps(workload.request))
        with (
            rig.upstream(folder, workload.answer) as model,
            rig.nginx(folder, model) as nginx,
            rig.gateway(folder / "store.db", model.port) as gateway,
            rig.mitmproxy(folder, model) as mitmproxy,
        ):
            idle = gateway.resident_megabytes()
            runs = [(rig.load(nginx, request, seconds), rig.load(gateway, request, seconds)) for _ in range(rounds)]
            if gateway.health()["recorded"] < sum(ours[1] for _, ours in runs):
                raise SystemExit("the gateway did not record every request")
            busy = gateway.resident_megabytes()
            rival = rig.load(mitmproxy, request, 2 * seconds)[0]
    floor = statistics.median(theirs[0] for theirs, _ in runs)
    cost = statistics.median(ours[0] for _, ours in runs)
    met = cost / floor <= workload.target and idle <= IDLE_MEGABYTES and 5 * cost <= rival
    print(
        f"| {workload.name} | {floor:.0f} µs | {cost:.0f} µs | {cost / floor:.2f}× | {workload.target}× "
        f"| {rival:.0f} µs, {rival / cost:.0f}× ours | {idle:.0f} MB | {busy:.0f} MB |{'' if met else ' MISSED'}",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--only", default="", help="part of a workload's name")
    arguments = parser.parse_args()
    print("| workload | nginx | tooltrace | ratio | target | mitmproxy | idle memory | after the load |")
    print("|---|---|---|---|---|---|---|---|")
    met = [measure(each, arguments.rounds, arguments.seconds) for each in workloads() if arguments.only in each.name]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
