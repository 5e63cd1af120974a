"""Random Chat Completions requests."""

from random_values import PNG


def block(dice):
    if dice.chance(0.8):
        return {"type": "text", "text": dice.text()}
    if dice.chance(0.6):
        return {"type": "image_url", "image_url": {"url": dice.image_url(), **dice.maybe(0.3, detail="low")}}
    data = {"file_data": f"data:image/png;base64,{PNG}"}
    by_id = {"file_id": "f1"}
    others = [{"file_data": url} for url in ["a.png", f"data:application/pdf;base64,{PNG}"]]
    return {"type": "file", **dice.pick([data], [{}, by_id, by_id | data, by_id | {"filename": "a"}, *others], 12)}


def content(dice):
    return dice.some(lambda: block(dice), dice.choice([0, 1, 1, 1]), 2) if dice.chance(0.2) else dice.text()


def assistant(dice, names):
    """A turn of the model, with the results of its calls."""
    turn = {"role": "assistant", "content": content(dice) if dice.errs(4) else dice.text()}
    if dice.chance(0.9):
        turn[dice.pick(["reasoning_content"], ["reasoning"])] = dice.pick([dice.text()], [None])
    if dice.errs(0.5):
        turn |= dice.choice([{"content": None}, {"tool_calls": []}, {"prefix": True}])
        return [turn]
    if dice.chance(0.35):
        return [turn]
    ids = dice.call_ids()
    turn["tool_calls"] = [
        {"id": id_, "type": "function", "function": {"name": dice.choice(names), "arguments": dice.written_arguments()}}
        for id_ in ids
    ]
    results = [{"role": "tool", "tool_call_id": id_, "content": content(dice)} for id_ in dice.result_ids(ids)]
    return [turn | dice.maybe(0.4, content=None), *results]


def history(dice, names):
    messages = dice.some(lambda: {"role": "system", "content": content(dice)}, 0, dice.choice([1, 1, 2]))
    messages.append({"role": "user", "content": content(dice)})
    for _ in range(dice.randint(0, 3)):
        messages += assistant(dice, names)
        if dice.chance(0.3 if messages[-1]["role"] == "tool" else 0.93):
            messages += dice.some(lambda: {"role": "user", "content": content(dice)}, 1, dice.choice([1, 1, 2]))
    if dice.chance(0.06):
        role = dice.pick(["system", "system", "latest_reminder"], ["developer"], 4)
        gaps = [at for at, message in enumerate(messages) if message["role"] != "tool" or dice.errs(4)]
        messages.insert(dice.choice([*gaps, len(messages)]), {"role": role, "content": dice.text()})
    if dice.chance(0.03) or dice.errs():
        messages.append({"role": "assistant", "content": dice.text(), "reasoning_content": "So", "prefix": True})
    return dice.pick([messages], [[]], 0.3)


def response_format(dice):
    formats = [{"type": "text"}, {"type": "json_object"}, {"type": "regex", "regex": "a+"}]
    return dice.choice([*formats, *[{"type": "json_schema", "json_schema": dice.answer_schema()}] * 2])


def request(dice):
    names = dice.tool_names()
    called = names or ["read"]
    body = {"model": dice.model(), "messages": history(dice, called)}
    is_strict = dice.chance(0.3)
    tools = []
    for name in names:
        function = {"name": name, **dice.maybe(0.9, description=dice.text(), parameters=dice.schema())}
        tools.append({"type": "function", "function": function | ({"strict": not dice.errs(3)} if is_strict else {})})
    body |= dice.maybe(1 if tools else 0.2, tools=tools)
    named = {"type": "function", "function": {"name": dice.pick(called, ["absent"], 4)}}
    body |= dice.maybe(0.25, tool_choice=dice.choice(["auto", "none", "required", named]))
    body |= dice.maybe(0.35, thinking=dice.thinking(), reasoning_effort=dice.effort())
    body |= dice.maybe(0.1 + dice.error_rate * 3, response_format=response_format(dice))
    body |= dice.sampling() | dice.maybe(
        0.2,
        max_tokens=dice.token_limit(),
        stop=dice.choice([dice.stop_strings(), dice.pick(["END"], [""], 4)]),
        n=dice.pick([1], [0, 2], 3),
        seed=dice.pick([7], [2**63], 4),
        presence_penalty=dice.pick([-2, 1.5], [2.5], 3),
        frequency_penalty=dice.pick([0, 2], [-3], 3),
        parallel_tool_calls=True,
        user="someone",
    )
    if dice.chance(0.15):
        body |= {"logprobs": not dice.errs(4), "top_logprobs": dice.pick([0, 20], [21], 4)}
    if dice.chance(0.15):
        body |= {"stream": not dice.errs(4), "stream_options": {"include_usage": True}}
    return body
