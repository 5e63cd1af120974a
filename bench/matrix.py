"""How often the real `matrix` names the right factor, what 256 streams cost it, and how fast `artifact` hashes."""

from __future__ import annotations

import json
import os
import re
import resource
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rig
from commands import best_milliseconds, tooltrace

PROGRAM = str(rig.BUILD / "tooltrace")
AGENT = Path(__file__).resolve().parent.parent / "examples/agent-request.json"
PLANTED = {
    "stream": "stream",
    "tool_choice": "auto",
    "context": "context=3000",
    "concurrency": "concurrency",
    "against": "",
    "agent": "tools=2",
}


@contextmanager
def simulator(*flags: str) -> Iterator[str]:
    command = [PROGRAM, "simulate", "--server", "vllm", "--listen", "127.0.0.1:0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            yield re.findall(r"http://\S+", process.stderr.readline())[0]
        finally:
            process.terminate()


def matrix(url: str, *flags: str, prefix: tuple[str, ...] = ()) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = [*prefix, PROGRAM, "matrix", url, "--json", "--store", f"{folder}/store.db", *flags]
        result: dict[str, Any] = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        return result


def named(factor: str | None, seed: int) -> list[str]:
    """With no factor, the fault is everywhere."""

    def fault(offset: int) -> list[str]:
        return ["--fault", "leak", "--rate", "0.3", "--seed", str(2 * seed + offset)]

    when = ["--when", PLANTED[factor]] if factor and PLANTED[factor] else []
    latency = ["--latency", "3"] if factor == "concurrency" else []
    with ExitStack() as stack:
        own = stack.enter_context(simulator(*([] if factor == "against" else fault(0) + when + latency)))
        other = stack.enter_context(simulator(*fault(1), *when))
        flags = ["--against", other, "--from", str(AGENT), "--context", "4000", "--seed", str(seed)]
        return list(matrix(own, *flags)["implicated"])


def measure_naming() -> bool:
    print("| planted at 30% under | runs | named | target |\n|---|---|---|---|")
    met = True
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for factor in PLANTED:
            right = list(pool.map(named, [factor] * 100, range(100))).count([factor])
            print(f"| `{factor}` | 100 | it alone in {right} | 95 |")
            met &= right >= 95
        wrong = sum(map(bool, pool.map(named, [None] * 1000, range(1000))))
        print(f"| every cell alike | 1000 | any factor in {wrong} | 50 at most |")
    return met and wrong <= 50


def measure_streams() -> bool:
    """The fault shows only where 256 requests are under way."""
    with simulator("--fault", "leak", "--when", "stream,concurrency=256", "--latency", "1000") as url:
        flags = ["--factors", "none", "--cross", "stream,concurrency", "--concurrency", "256", "--repeat", "1"]
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        result = matrix(url, *flags, prefix=("taskset", "--cpu-list", "0"))
        after, seconds = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"\n256 at once on one core: {result['requests']} requests in {seconds:.1f} s, with {cpu:.2f} s of CPU.")
    return bool(result["cells"][-1]["lost"]["count"])


def measure_hashing() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.gguf"
        with path.open("wb") as file:
            file.write(b"GGUF" + struct.pack("<IQQ", 3, 0, 0))
            file.writelines([os.urandom(1 << 20)] * 2000)
        command = ["openssl", "dgst", "-sha256", str(path)]
        theirs = best_milliseconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
        ours = best_milliseconds(lambda: tooltrace("artifact", path))
    print(f"Hashing 2.1 GB: {ours:.0f} ms, and {theirs:.0f} ms for openssl dgst -sha256: {ours / theirs:.2f}×.")
    return ours <= theirs


if __name__ == "__main__":
    sys.exit(int(not all([measure_naming(), measure_streams(), measure_hashing()])))
