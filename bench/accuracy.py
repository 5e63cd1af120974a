"""How often `diagnose` gives a corpus's label. The corpora are model-labelled."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

import rig

ROOT = Path(__file__).resolve().parent.parent
CORPORA = ["tests/data/cases", "tests/data/variants", "../shared/captures", "../shared/scripted-model/traces"]


def measure(folder: Path) -> tuple[int, int, int]:
    labels = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    right = false_alarms = 0
    for label in labels:
        command: list[str | Path] = [rig.BUILD / "tooltrace", "diagnose", "--json", folder / f"{label['case']}.jsonl"]
        found = json.loads(subprocess.run(command, capture_output=True, check=False).stdout or "{}")
        boundaries = {finding["boundary"] for finding in found.get("findings", [])}
        same = all(found.get(key) == label[key] for key in ("verdict", "boundary"))
        right += same and boundaries.issuperset(label.get("also", []))
        false_alarms += label["verdict"] == "healthy" and found.get("verdict") == "broken"
    return len(labels), right, false_alarms


def main() -> int:
    print("| corpus | traces | right | healthy, and called broken |\n|---|---|---|---|")
    missed = False
    for name in sys.argv[1:] or CORPORA:
        folder = Path(name) if sys.argv[1:] else ROOT / name
        if not folder.exists():
            print(f"| `{name}` | skipped: absent | | |")
            continue
        count, right, false_alarms = measure(folder)
        print(f"| `{name}` | {count} | {right} | {false_alarms} |")
        missed |= right < 0.95 * count or false_alarms > 0
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
