"""A tool loop with the anthropic package, which sends back whatever it gave."""

import anthropic
from anthropic.types import Message, RawMessageStreamEvent
from pydantic import TypeAdapter
from task import KEY, MOST_TURNS, SCHEMA, TOOL, read_file

EVENT = TypeAdapter(RawMessageStreamEvent)


def ask(client, task, history):
    request = {
        "model": task.model,
        "messages": history,
        "tools": [{**TOOL, "input_schema": SCHEMA}],
        "max_tokens": 2000,
        "thinking": {"type": "enabled", "budget_tokens": 1024},
    }
    if not task.stream:
        return client.messages.create(**request)
    with client.messages.stream(**request) as stream:
        return stream.get_final_message()


def messages(task):
    history = [{"role": "user", "content": task.prompt}]
    with anthropic.Anthropic(
        base_url=task.url, api_key=KEY, max_retries=0, _strict_response_validation=task.strict
    ) as client:
        for _ in range(MOST_TURNS):
            blocks = ask(client, task, history).content
            results = [
                {"type": "tool_result", "tool_use_id": block.id, "content": read_file(**block.input)}
                for block in blocks
                if block.type == "tool_use"
            ]
            if not results:
                return "".join(block.text for block in blocks if block.type == "text")
            history += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
    return None


def validate(text, streamed):
    (EVENT.validate_json if streamed else Message.model_validate_json)(text, strict=True)
