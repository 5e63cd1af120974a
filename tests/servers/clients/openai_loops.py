"""Tool loops with the openai package, which send back whatever it gave."""

import json

import openai
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter
from task import KEY, MOST_TURNS, SCHEMA, THINKING, TOOL, read_file

RESPONSES_EVENT = TypeAdapter(ResponseStreamEvent)


def client_for(task):
    return openai.OpenAI(base_url=f"{task.url}/v1", api_key=KEY, max_retries=0, _strict_response_validation=task.strict)


def ask_chat(client, task, messages):
    tools = [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}]
    request = {"model": task.model, "messages": messages, "tools": tools, "extra_body": THINKING}
    if not task.stream:
        return client.chat.completions.create(**request)
    with client.chat.completions.stream(**request) as stream:
        return stream.get_final_completion()


def chat(task):
    messages = [{"role": "user", "content": task.prompt}]
    with client_for(task) as client:
        for _ in range(MOST_TURNS):
            message = ask_chat(client, task, messages).choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message)
            for call in message.tool_calls:
                result = read_file(**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return None


def ask_responses(client, task, items):
    tools = [{"type": "function", **TOOL, "parameters": SCHEMA}]
    request = {"model": task.model, "input": items, "tools": tools, "reasoning": {"effort": "high"}}
    if not task.stream:
        return client.responses.create(**request)
    with client.responses.stream(**request) as stream:
        return stream.get_final_response()


def responses(task):
    items = [{"role": "user", "content": task.prompt}]
    with client_for(task) as client:
        for _ in range(MOST_TURNS):
            response = ask_responses(client, task, items)
            calls = [item for item in response.output if item.type == "function_call"]
            if not calls:
                return response.output_text
            items += response.output
            for call in calls:
                result = read_file(**json.loads(call.arguments))
                items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})
    return None


def validate_chat(text, streamed):
    (ChatCompletionChunk if streamed else ChatCompletion).model_validate_json(text, strict=True)


def validate_responses(text, streamed):
    (RESPONSES_EVENT.validate_json if streamed else Response.model_validate_json)(text, strict=True)
