"""Holds the prompts and the answers of `--native` to deepseek-recipe's encoder and parser, in each of its dialects."""

import collections
import contextlib
import itertools
import json
import os

import pytest
import random_requests
import recipe_oracle as oracle
from random_values import V4, V41, Dice
from recipe_differences import DSML, EXCUSES, Comparison
from recipe_rig import PATHS, Upstream, report, started

REQUESTS = 10_000
COMPLETIONS = 1_500
DIALECTS = {V4: ["v4-0731"], V41: ["v4.1", "v4.1-1017"]}


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as server:
        yield server


@pytest.fixture(scope="module")
def gateways(upstream):
    command = ["serve", "--native", "--server", "vllm", "--upstream", upstream.url, "--threads", "1", "--dialect"]
    with contextlib.ExitStack() as stack:
        yield {name: stack.enter_context(started(*command, name)) for name in itertools.chain(*DIALECTS.values())}


def accepted_cases():
    cases = (random_requests.case(seed, error_rate=0) for seed in itertools.count())
    return (case for case in cases if case.body["model"] in DIALECTS and not oracle.refusal(case.protocol, case.body))


def first_difference(ours, theirs):
    at = len(os.path.commonprefix([ours, theirs]))
    return {"after": ours[max(0, at - 40) : at], "ours": ours[at : at + 100], "theirs": theirs[at : at + 100]}


def test_prompts_are_the_same_byte_for_byte(upstream, gateways):
    same, excused, failures = collections.Counter(), collections.Counter(), []
    for case in itertools.islice(accepted_cases(), REQUESTS):
        dialects = DIALECTS[case.body["model"]]
        comparison = Comparison(case, dialects[case.seed % len(dialects)])
        status, answer = gateways[comparison.dialect].post(PATHS[case.protocol], case.body)
        ours, theirs = upstream.body["prompt"] if status == 200 else answer.decode(), comparison.expected_prompt()
        if ours == theirs:
            same[case.protocol, comparison.dialect] += 1
        elif excuses := comparison.excuses():
            # An excuse is shown to be needed only by a request that has no other.
            excused[excuses[0] if len(excuses) == 1 else "several"] += 1
        else:
            failures.append({"seed": case.seed, **first_difference(ours, theirs)})
    print(f"{same.total()} prompts are the same: {same}. {excused.total()} are excused: {excused}.")
    assert not failures, report(failures)
    assert [name for name in EXCUSES if not excused[name]] == []
    assert len(same) == len(PATHS) * len(gateways) and same.total() > REQUESTS / 2


def written_call(dice, space):
    lines = [f'<{DSML}{space}invoke name="read">']
    for key, value in dice.arguments().items():
        flag, text = ("true", value) if isinstance(value, str) else ("false", json.dumps(value, ensure_ascii=False))
        lines.append(f'<{DSML}{space}parameter name="{key}" string="{flag}">{text}</{DSML}{space}parameter>')
    if len(lines) == 1 and dice.chance(0.5):
        lines.append("")
    return "\n".join([*lines, f"</{DSML}{space}invoke>"])


def completion(dice, model, thinks):
    """A sound one. The API drops line breaks at the ends of a text, which the models' own parsers keep."""
    space, block = ("", "tool_calls") if model == V4 else (" ", " calls")
    calls = "\n".join(dice.some(lambda: written_call(dice, space), 0, 3))
    reasoning, content = (dice.text().strip("\n") for _ in range(2))
    markup = f"\n\n<{DSML}{block}>\n{calls}\n</{DSML}{block}>" if calls else ""
    return (f"{reasoning}</think>" if thinks else "") + content + markup


def question(protocol, model, thinks):
    function = {"name": "read", "parameters": {"type": "object"}}
    messages = [{"role": "user", "content": "Read."}]
    switch = {"thinking": {"type": "enabled" if thinks else "disabled"}}
    if protocol == "chat":
        return {"model": model, "messages": messages, "tools": [{"type": "function", "function": function}], **switch}
    if protocol == "messages":
        tools = [{"name": "read", "input_schema": function["parameters"]}]
        return {"model": model, "messages": messages, "tools": tools, **switch}
    tools = [{"type": "function", **function}]
    return {"model": model, "input": messages, "tools": tools, "reasoning": {"effort": "high" if thinks else "none"}}


def meaning(protocol, answer):
    """The reasoning, the text, the calls and the finish reason. Ids and counts are each server's own."""
    if protocol == "chat":
        choice = answer["choices"][0]
        message = choice["message"]
        calls = [(call["function"]["name"], call["function"]["arguments"]) for call in message.get("tool_calls") or []]
        return message.get("reasoning_content") or "", message["content"] or "", calls, choice["finish_reason"]
    if protocol == "messages":
        blocks = answer["content"]
        texts = ["".join(block.get(key, "") for block in blocks) for key in ("thinking", "text")]
        return *texts, [(block["name"], block["input"]) for block in blocks if "input" in block], answer["stop_reason"]
    items = answer["output"]
    parts = [part for item in items for part in item.get("content") or []]
    texts = ["".join(p["text"] for p in parts if p["type"] == kind) for kind in ("reasoning_text", "output_text")]
    return *texts, [(item["name"], item["arguments"]) for item in items if "arguments" in item], answer["status"]


def test_sound_completions_give_the_same_answers(upstream, gateways):
    failures = []
    for seed in range(COMPLETIONS):
        dice = Dice(seed)
        protocol, model, thinks = dice.choice(list(PATHS)), dice.choice(list(DIALECTS)), dice.chance(0.7)
        body, text = question(protocol, model, thinks), completion(dice, model, thinks)
        cuts = sorted(dice.some(lambda dice=dice, text=text: dice.randint(0, len(text)), 0, 8))
        upstream.pieces = [text[begin:end] for begin, end in itertools.pairwise([0, *cuts, len(text)])]
        status, answer = gateways[dice.choice(DIALECTS[model])].post(PATHS[protocol], body)
        assert status == 200, answer
        ours, theirs = meaning(protocol, json.loads(answer)), meaning(protocol, oracle.answer(protocol, body, text))
        if ours != theirs:
            failures.append({"seed": seed, "ours": ours, "theirs": theirs})
    assert not failures, report(failures)
