"""`diagnose` as a whole process, on a small trace, one of 130 MB and one ten times as large."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import rig
from commands import best_milliseconds, tooltrace, write_trace

SMALL = Path(__file__).resolve().parent.parent / "tests/data/cases/example-in-code-fence.jsonl"


def peak_megabytes(trace: Path) -> float:
    command = ["/usr/bin/time", "--format=%M", str(rig.BUILD / "tooltrace"), "diagnose", str(trace)]
    return int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1]) / 1024


def row(name: str, trace: Path, target: str) -> tuple[float, float]:
    milliseconds = best_milliseconds(lambda: tooltrace("diagnose", trace))
    megabytes = peak_megabytes(trace)
    size = round(trace.stat().st_size / 1e6, 3)
    print(f"| {name}, {size:,g} MB | {milliseconds:.1f} ms | {megabytes:.0f} MB | {target} |")
    return milliseconds, megabytes


def main() -> int:
    print("| trace | time | memory | target |\n|---|---|---|---|")
    small, _ = row("1 turn", SMALL, "10 ms")
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.jsonl"
        write_trace(trace, 280, result_bytes=1650)
        usual, memory = row("280 turns", trace, "500 ms, 100 MB")
        write_trace(trace, 925, result_bytes=1650)
        large, _ = row("925 turns", trace, "12× the above")
    print(f"\nThe last takes {large / usual:.1f}× as long.")
    return int(small >= 10 or usual >= 500 or memory >= 100 or large > 12 * usual)


if __name__ == "__main__":
    sys.exit(main())
