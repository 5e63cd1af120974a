"""Writes a folder of seeds for each fuzz target, from the traces of the tests."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CASES = Path(__file__).resolve().parent.parent / "tests/data"


def seeds_of(line: dict[str, Any]) -> Iterator[tuple[str, str]]:
    request = json.dumps(line["request"], ensure_ascii=False)
    answer = line.get("stream") or json.dumps(line.get("response"), ensure_ascii=False)
    yield "protocol", request
    yield "protocol", answer
    if "stream" in line:
        yield "sse", answer
    if "raw" in line:
        yield "dsml", line["raw"]
        yield "import", line["raw"]
    yield "import", f"```sh\ncurl {line['url']} -d {shlex.quote(request)}\n```\n```\n{answer}\n```"
    yield "import", f"> POST {line['url']} HTTP/1.1\n>\n{request}\n< HTTP/1.1 {line.get('status')} \n<\n{answer}"
    sent = {"method": "POST", "url": line["url"], "postData": {"text": request}}
    entry = {"request": sent, "response": {"status": line.get("status"), "content": {"text": answer}}}
    yield "import", json.dumps({"log": {"entries": [entry]}})


def main() -> None:
    seeds: list[tuple[str, str]] = []
    for path in sorted(CASES.glob("*/*.jsonl")):
        text = path.read_text(encoding="utf-8")
        seeds.append(("import", text))
        for line in map(json.loads, filter(None, text.split("\n"))):
            if "url" in line and "request" in line:
                seeds.extend(seeds_of(line))
            elif line.get("type") == "server_log":
                seeds.append(("import", line["text"]))
    for number, (target, text) in enumerate(seeds):
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_text(text, encoding="utf-8", errors="replace")


if __name__ == "__main__":
    main()
