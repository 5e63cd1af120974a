"""What --fix, --raw auto and --native cost on the 270 kB history, against relaying and recording it unchanged."""

from __future__ import annotations

import http.client
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import rig
import traffic

ROUNDS = 5
SECONDS = 2
FIX = ["--fix", "--server", "deepseek"]


@dataclass
class Feature:
    name: str
    flags: list[str]
    request: traffic.Json
    answer: bytes
    # Says, of the last recorded exchange, whether the feature did its work.
    worked: Callable[[traffic.Json], bool]
    other_answers: dict[str, bytes] = field(default_factory=dict)
    target: float | None = None


def without_reasoning(request: traffic.Json) -> traffic.Json:
    messages = [{key: each[key] for key in each if key != "reasoning_content"} for each in request["messages"]]
    return {**request, "messages": messages}


def teach(store: Path, request: traffic.Json) -> None:
    """Lets a gateway see each turn of the history being answered."""
    with rig.scripted_upstream() as model, rig.gateway(store, model.port, FIX) as gateway:
        client = http.client.HTTPConnection("127.0.0.1", gateway.port)
        for index, message in enumerate(request["messages"]):
            if message["role"] == "assistant":
                model.answer = [traffic.whole_answer(message)]
                body = traffic.dumps({**request, "messages": request["messages"][:index]})
                client.request("POST", "/v1/chat/completions", body, {"authorization": f"Bearer {rig.KEY}"})
                client.getresponse().read()


def features() -> list[Feature]:
    request = traffic.long_request()
    turn = traffic.new_turn()
    command: list[str | Path] = [rig.BUILD / "tooltrace", "dsml", "encode"]
    whole = traffic.dumps({**request, "messages": [*request["messages"], turn]})
    text = subprocess.run(command, input=whole, text=True, capture_output=True, check=True).stdout
    prompt, think, raw = text.rpartition("<think>")
    prompt += think
    # A token stands for about four bytes.
    ids = {"prompt_token_ids": [0, *range(1000, 1000 + len(prompt) // 4)]}
    with_ids = traffic.whole_answer(turn, ids, {"token_ids": list(range(1, len(raw) // 4))})
    texts = {
        '"tokens":[1,': traffic.json_answer({"prompt": raw}),
        "/detokenize": traffic.json_answer({"prompt": prompt}),
    }
    completion = {"choices": [{"index": 0, "text": raw, "finish_reason": "stop"}]}
    return [
        Feature(
            "--fix restores all 50 turns",
            FIX,
            without_reasoning(request),
            traffic.whole_answer(turn),
            lambda last: last["forwarded_request"]["messages"][:-1] == request["messages"][:-1],
            target=1.5,
        ),
        Feature(
            "--fix has nothing to do", FIX, request, traffic.whole_answer(turn), lambda last: "repairs" not in last
        ),
        Feature(
            "--raw auto, as for vLLM",
            ["--raw", "auto", "--server", "vllm"],
            request,
            with_ids,
            lambda last: last["raw"] == raw and len(last["prompt"]) == len(prompt),
            texts,
        ),
        Feature(
            "--native",
            ["--native", "--server", "vllm"],
            request,
            b"".join(traffic.chunked([f"data: {traffic.dumps(completion)}\n\ndata: [DONE]\n\n".encode()])),
            lambda last: last["raw"] == raw,
        ),
    ]


def last_exchange(store: Path) -> traffic.Json:
    command: list[str | Path] = [rig.BUILD / "tooltrace", "traces", "export", "--all", "--store", store]
    lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    return dict([line for line in map(json.loads, lines) if "request" in line][-1])


def measure(feature: Feature, folder: Path) -> bool:
    plain = traffic.long_request()
    (folder / "plain").write_text(traffic.dumps(plain))
    (folder / "request").write_text(traffic.dumps(feature.request))
    for name in ("unchanged", "feature", "check"):
        teach(folder / f"{name}.db", plain)
    with (
        rig.upstream(folder, traffic.whole_answer(traffic.new_turn())) as plain_model,
        rig.upstream(folder, feature.answer, feature.other_answers) as model,
    ):
        with rig.gateway(folder / "check.db", model.port, feature.flags) as gateway:
            client = http.client.HTTPConnection("127.0.0.1", gateway.port)
            body = traffic.dumps(feature.request)
            client.request("POST", "/v1/chat/completions", body, {"authorization": f"Bearer {rig.KEY}"})
            client.getresponse().read()
        if not feature.worked(last_exchange(folder / "check.db")):
            raise SystemExit(f"{feature.name}: it did not do its work")
        with (
            rig.gateway(folder / "unchanged.db", plain_model.port) as unchanged,
            rig.gateway(folder / "feature.db", model.port, feature.flags) as gateway,
        ):
            runs = [
                (rig.load(unchanged, folder / "plain", SECONDS)[0], rig.load(gateway, folder / "request", SECONDS)[0])
                for _ in range(ROUNDS)
            ]
    floor, cost = (statistics.median(column) for column in zip(*runs, strict=True))
    met = feature.target is None or cost / floor <= feature.target
    target = f"{feature.target}×" if feature.target else "none"
    note = "" if met else " MISSED"
    print(f"| {feature.name} | {floor:.0f} µs | {cost:.0f} µs | {cost / floor:.2f}× | {target} |{note}")
    return met


def main() -> int:
    print("| feature | unchanged | with it | ratio | target |\n|---|---|---|---|---|")
    met = []
    for feature in features():
        if all(word in feature.name for word in sys.argv[1:]):
            with tempfile.TemporaryDirectory() as folder:
                met.append(measure(feature, Path(folder)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
