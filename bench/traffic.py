"""Seeded requests and answers in the shapes that coding agents and DeepSeek's API use."""

from __future__ import annotations

import json
import random
import string
from typing import Any

Json = dict[str, Any]

NEW_TEXT = "@" * 12  # request.lua puts a new number here.
NEW_ID = "@" * 8  # upstream.cpp puts a new number here.


def dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Writer:
    """Makes text that compresses about as well as prose and source code do."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.words = [
            "".join(self.random.choices(string.ascii_lowercase, k=self.random.randint(2, 9))) for _ in range(2000)
        ]
        self.weights = [1 / rank for rank in range(1, len(self.words) + 1)]

    def tokens(self, count: int) -> list[str]:
        return [" " + word for word in self.random.choices(self.words, self.weights, k=count)]

    def prose(self, size: int) -> str:
        return "".join(self.tokens(size // 3))[1:size]

    def code(self, size: int) -> str:
        lines = []
        for _ in range(size // 25 + 1):
            name, call, first, second = (token.strip() for token in self.tokens(4))
            lines.append(f'    {name} = {call}({first}, "{second}")\n')
        return "".join(lines)[:size]

    def call(self, call_id: str = "") -> Json:
        call_id = call_id or "call_00_" + "".join(self.random.choices(string.ascii_letters + string.digits, k=24))
        arguments = json.dumps({"path": f"src/{self.random.choice(self.words)}.py"})
        return {"id": call_id, "type": "function", "function": {"name": "tool_0", "arguments": arguments}}

    def turn(self, reasoning_size: int, call_id: str = "") -> Json:
        return {
            "role": "assistant",
            "content": "",
            "reasoning_content": self.prose(reasoning_size),
            "tool_calls": [self.call(call_id)],
        }

    def result(self, turn: Json, size: int) -> Json:
        return {"role": "tool", "tool_call_id": turn["tool_calls"][0]["id"], "content": self.code(size)}

    def tools(self, count: int, description_size: int) -> list[Json]:
        schema = {
            "type": "object",
            "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}},
            "required": ["path"],
        }
        return [
            {
                "type": "function",
                "function": {
                    "name": f"tool_{index}",
                    "description": self.prose(description_size),
                    "parameters": schema,
                },
            }
            for index in range(count)
        ]


def small_request(stream: bool) -> Json:
    """1 kB."""
    writer = Writer(1)
    messages = [
        {"role": "system", "content": writer.prose(400)},
        {"role": "user", "content": writer.prose(220) + NEW_TEXT},
    ]
    return {"model": "deepseek-v4-pro", "stream": stream, "messages": messages, "tools": writer.tools(1, 60)}


def long_request() -> Json:
    """270 kB in 102 messages: 50 calls with their results."""
    writer = Writer(2)
    messages: list[Json] = [
        {"role": "system", "content": writer.prose(6000)},
        {"role": "user", "content": writer.prose(300)},
    ]
    for _ in range(50):
        turn = writer.turn(600)
        messages += [turn, writer.result(turn, 3700)]
    messages[-1]["content"] += NEW_TEXT
    return {"model": "deepseek-v4-pro", "stream": False, "messages": messages, "tools": writer.tools(10, 1500)}


def _envelope(kind: str, choice: Json, last: bool) -> Json:
    body = {
        "id": f"0f3c9b1e-{NEW_ID}",
        "object": kind,
        "created": 1798884000,
        "model": "deepseek-v4-pro",
        "choices": [{"index": 0, **choice}],
    }
    usage = {"prompt_tokens": 900, "completion_tokens": 60, "total_tokens": 960, "prompt_cache_hit_tokens": 0}
    return {**body, "usage": usage} if last else body


def _head(content_type: str, framing: str) -> bytes:
    return f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n{framing}\r\n\r\n".encode()


def json_answer(value: Json) -> bytes:
    body = dumps(value).encode()
    return _head("application/json", f"Content-Length: {len(body)}") + body


def whole_answer(turn: Json, members: Json | None = None, choice: Json | None = None) -> bytes:
    body = _envelope("chat.completion", {"message": turn, "finish_reason": "tool_calls", **(choice or {})}, True)
    return json_answer({**body, **(members or {})})


def chunked(pieces: list[bytes]) -> list[bytes]:
    chunks = [b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""]]
    return [_head("text/event-stream", "Transfer-Encoding: chunked"), *chunks]


def new_turn() -> Json:
    return Writer(3).turn(200, f"call_00_kw66qNnNto11bSfJ{NEW_ID}")


def events(turn: Json, reasoning: list[str]) -> list[bytes]:
    call = turn["tool_calls"][0]
    arguments = call["function"]["arguments"]
    deltas: list[Json] = [{"role": "assistant", "content": None, "reasoning_content": ""}]
    deltas += [{"content": None, "reasoning_content": token} for token in reasoning]
    deltas.append(
        {"tool_calls": [{"index": 0, **call, "function": {"name": call["function"]["name"], "arguments": ""}}]}
    )
    deltas += [
        {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in (arguments[:9], arguments[9:])
    ]
    chunks = [_envelope("chat.completion.chunk", {"delta": delta, "finish_reason": None}, False) for delta in deltas]
    chunks.append(_envelope("chat.completion.chunk", {"delta": {"content": ""}, "finish_reason": "tool_calls"}, True))
    return [f"data: {dumps(chunk)}\n\n".encode() for chunk in chunks] + [b"data: [DONE]\n\n"]


def streamed_answer(chunk_an_event: bool) -> bytes:
    """500 events, about 100 kB, written to the socket at once."""
    pieces = events(new_turn(), Writer(4).tokens(494))
    return b"".join(chunked(pieces if chunk_an_event else [b"".join(pieces)]))
