"""The scanner, the strict parser and the encoder, on one core."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import rig
import traffic


def completion(reasoning: str, *arguments: str) -> str:
    invokes = "".join(
        '<｜DSML｜invoke name="write">\n<｜DSML｜parameter name="path" string="true">src/app.py</｜DSML｜parameter>\n'
        f'<｜DSML｜parameter name="text" string="true">{text}</｜DSML｜parameter>\n</｜DSML｜invoke>\n'
        for text in arguments
    )
    return f"{reasoning}</think>\n\n<｜DSML｜tool_calls>\n{invokes}</｜DSML｜tool_calls><｜end▁of▁sentence｜>"


def conversation(rounds: int) -> str:
    """About 1 MB."""
    writer = traffic.Writer(rounds)
    size = 1_000_000 // rounds - 330
    messages: list[traffic.Json] = [{"role": "user", "content": writer.prose(300)}]
    for _ in range(rounds):
        turn = writer.turn(size // 5)
        messages += [turn, writer.result(turn, size * 3 // 4)]
    return traffic.dumps({"messages": messages, "tools": writer.tools(10, 1500)})


def inputs() -> dict[str, str]:
    writer = traffic.Writer(6)
    return {
        "scan a 64 kB argument in 4-byte pieces": completion("Write it.", writer.code(64_000)),
        "scan a 640 kB argument in 4-byte pieces": completion("Write it.", writer.code(640_000)),
        "parse a 64 kB argument of code": completion(writer.prose(2000), writer.code(64_000)),
        "parse 1 MB of reasoning and 100 calls": completion(
            writer.prose(500_000), *(writer.code(5000) for _ in range(100))
        ),
        "parse a 3 kB turn": completion(writer.prose(2000), writer.code(800)),
        "encode 1 MB in 200 rounds": conversation(200),
        "encode 1 MB in 1,500 rounds": conversation(1500),
    }


def median_seconds(work: str, text: str) -> float:
    command = [str(rig.BUILD / "bench_dsml"), f"--benchmark_filter=/{work}", "--benchmark_format=json"]
    command += ["--benchmark_repetitions=5", "--benchmark_min_time=0.1"]
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "input").write_text(text)
        output = subprocess.run(command, env={"BENCH_FILE": str(file)}, check=True, capture_output=True).stdout
    runs = json.loads(output)["benchmarks"]
    return float(next(run["cpu_time"] for run in runs if run.get("aggregate_name") == "median")) / 1e9


def main() -> int:
    texts = inputs()
    seconds = {name: median_seconds(name.split()[0], text) for name, text in texts.items()}
    small, large = list(texts)[:2]
    print("| work | time | speed | target |\n|---|---|---|---|")
    met = []
    for name, text in texts.items():
        speed = len(text.encode()) / seconds[name] / 1e9
        least = 1.5 if name.startswith("parse") else 1
        is_met, target = speed >= least, f"{least} GB/s"
        if name == small:
            is_met, target = seconds[name] < 1e-3, "1 ms"
        if name == large:
            growth = seconds[large] / seconds[small]
            is_met, target = growth <= 12, f"12× the above; it is {growth:.1f}×"
        print(f"| {name} | {seconds[name] * 1e6:.1f} µs | {speed:.2f} GB/s | {target} |{'' if is_met else ' MISSED'}")
        met.append(is_met)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
