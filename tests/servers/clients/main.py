"""Does one job for each line of JSON on standard input, and answers each with a line. The imports take seconds, so
one process serves all tests.

A job with `client` runs that client's loop, and gives its last `text`. One with `bodies` validates those answers or
events against the SDK's models. A job that fails gives an `error`.
"""

import json
import sys
import traceback

import anthropic_loops
import langchain_loops
import openai_loops
import pydantic_ai_loops
from task import Task

CLIENTS = {
    "openai": openai_loops,
    "anthropic": anthropic_loops,
    "langchain-deepseek": langchain_loops,
    "pydantic-ai": pydantic_ai_loops,
}
VALIDATORS = {
    "chat": openai_loops.validate_chat,
    "messages": anthropic_loops.validate,
    "responses": openai_loops.validate_responses,
}


def do(protocol, client=None, bodies=(), **task):
    if client:
        return {"text": getattr(CLIENTS[client], protocol)(Task(**task))}
    for body in bodies:
        VALIDATORS[protocol](body, task["stream"])
    return {}


for line in sys.stdin:
    try:
        outcome = do(**json.loads(line))
    except Exception:
        outcome = {"error": traceback.format_exc(limit=-3)}
    print(json.dumps(outcome), flush=True)
