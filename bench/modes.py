"""Each mode of the gateway on each protocol, streamed, in front of the simulator: CPU time per request."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

import rig
import traffic

MODES = ["", "--fix", "--recover-calls", "--raw auto", "--native"]


def chat(turns: int) -> traffic.Json:
    writer = traffic.Writer(turns)
    messages: list[traffic.Json] = [{"role": "user", "content": writer.prose(300)}]
    for _ in range(turns):
        turn = writer.turn(1200)
        messages += [turn, writer.result(turn, 3500)]
    messages.append({"role": "user", "content": traffic.NEW_TEXT})
    tools = writer.tools(10, 1500)
    return {"model": "m", "stream": True, "messages": messages, "tools": tools, "reasoning_effort": "high"}


def as_messages(request: traffic.Json) -> traffic.Json:
    def convert(message: traffic.Json) -> traffic.Json:
        if message["role"] == "tool":
            result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}
            return {"role": "user", "content": [result]}
        if message["role"] == "user":
            return message
        call = message["tool_calls"][0]
        use = {
            "type": "tool_use",
            "id": call["id"],
            "name": "tool_0",
            "input": json.loads(call["function"]["arguments"]),
        }
        return {"role": "assistant", "content": [{"type": "thinking", "thinking": message["reasoning_content"]}, use]}

    functions = [tool["function"] for tool in request["tools"]]
    tools = [
        {"name": each["name"], "description": each["description"], "input_schema": each["parameters"]}
        for each in functions
    ]
    messages = [convert(message) for message in request["messages"]]
    return {
        "model": "m",
        "stream": True,
        "max_tokens": 999,
        "thinking": {"type": "enabled"},
        "messages": messages,
        "tools": tools,
    }


def as_responses(request: traffic.Json) -> traffic.Json:
    def convert(message: traffic.Json) -> list[traffic.Json]:
        if message["role"] == "tool":
            return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}]
        if message["role"] == "user":
            return [message]
        call = message["tool_calls"][0]
        reasoning = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": message["reasoning_content"]}]}
        return [reasoning, {"type": "function_call", "call_id": call["id"], **call["function"]}]

    items = [item for message in request["messages"] for item in convert(message)]
    tools = [{"type": "function", **tool["function"]} for tool in request["tools"]]
    return {"model": "m", "stream": True, "reasoning": {"effort": "high"}, "input": items, "tools": tools}


def main() -> None:
    heads = ["request", *(f"`{mode}`" if mode else "no flag" for mode in MODES)]
    print(f"| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    for route, convert in (("chat/completions", dict), ("messages", as_messages), ("responses", as_responses)):
        for turns in (1, 50, 500) if len(sys.argv) == 1 else map(int, sys.argv[1:]):
            with tempfile.TemporaryDirectory() as name, rig.simulator(Path(name), "vllm") as model:
                request = Path(name) / "request"
                request.write_text(traffic.dumps(convert(chat(turns))))
                costs = []
                for number, mode in enumerate(MODES):
                    with rig.gateway(Path(name) / f"{number}.db", model.port, mode.split()) as gateway:
                        costs.append([rig.load(gateway, request, 1, f"/v1/{route}")[0] for _ in range(2)][-1])
                size = request.stat().st_size / 1e3
                print(f"| `/{route}`, {size:,.0f} kB | {' | '.join(f'{cost:,.0f} µs' for cost in costs)} |", flush=True)


if __name__ == "__main__":
    main()
