"""Random OpenAI Responses requests."""

RESIZE_NOTICE = {"type": "input_text", "text": "<image_resize_notice>Halved.</image_resize_notice>"}


def block(dice, text_type="input_text"):
    if dice.chance(0.85 - dice.error_rate * 2):
        return {"type": text_type, "text": dice.text()}
    if dice.chance(0.15):
        return {"type": "input_file", "file_id": "f1"}
    by_url = {"image_url": dice.image_url()}
    by_id = {"file_id": "f1"}
    return {"type": "input_image", **dice.pick([by_url], [{"image_url": ""}, by_id, by_id | by_url], 4)}


def content(dice, text_type="input_text"):
    return dice.some(lambda: block(dice, text_type), 1, 2) if dice.chance(0.3) else dice.text()


def message(dice, role):
    if role != "assistant":
        return {**dice.maybe(0.6, type="message"), "role": role, "content": content(dice)}
    parts = dice.some(lambda: {"type": "output_text", "text": dice.text()}, 1, dice.choice([1, 1, 2]))
    return {"type": "message", "role": role, "content": content(dice, "output_text") if dice.errs(4) else parts}


def reasoning(dice):
    parts = dice.some(lambda: {"type": "reasoning_text", "text": dice.text()}, 1, dice.choice([1, 1, 1, 2]))
    summary = {"summary": [{"type": "summary_text", "text": "So"}], "encrypted_content": "x"}
    return {"type": "reasoning", "id": "rs_1", **dice.pick([{"summary": [], "content": parts}], [summary])}


def function(dice, name, is_strict=False):
    tool = {"type": "function", "name": name, **dice.maybe(0.9, description=dice.text(), parameters=dice.schema())}
    return tool | ({"strict": not dice.errs(3)} if is_strict else {})


def call_and_output(dice, names):
    """Both lack their `call_id`."""
    if dice.chance(0.05):
        call = {"type": "custom_tool_call", "name": "apply_patch", "input": dice.text()}
        return call, {"type": "custom_tool_call_output", "output": content(dice)}
    if dice.chance(0.03):
        found = [function(dice, dice.pick([f"found_{dice.getrandbits(16)}"], [*names, "a b"], 4))]
        call = {"type": "tool_search_call", "execution": "client", "arguments": {"query": dice.text()}}
        return call, {"type": "tool_search_output", "tools": found}
    call = {"type": "function_call", "name": dice.choice(names), "arguments": dice.written_arguments()}
    return call | dice.maybe(0.03, namespace="files"), {"type": "function_call_output", "output": content(dice)}


def turn(dice, names):
    """A turn of the model, with the outputs of its calls."""
    ids = dice.call_ids() if dice.chance(0.65) else []
    items = [reasoning(dice) for _ in range(dice.choice([0, *[1] * 12, 2]))]
    items += dice.some(lambda: message(dice, "assistant"), 0 if ids else 1, dice.choice([1, 1, 1, 2]))
    if not ids:
        return items
    pairs = {id_: call_and_output(dice, names) for id_ in [*ids, "unknown"]}
    items += [pairs[id_][0] | {"call_id": id_} for id_ in ids]
    items += [pairs[id_][1] | {"call_id": dice.pick([id_], ["", None], 0.3)} for id_ in dice.result_ids(ids)]
    if dice.chance(0.04) or dice.errs(2):
        notice = {"role": "developer", "content": [RESIZE_NOTICE]}
        strays = [
            notice,
            {"type": "web_search_call"},
            {"type": "compaction"},
            message(dice, "assistant"),
            reasoning(dice),
        ]
        items.insert(dice.randint(0, len(items)), dice.choice(strays))
    return items


def history(dice, names):
    items = [message(dice, dice.choice(["system", "developer"]))] if dice.chance(0.2) else []
    items.append(message(dice, "user"))
    for _ in range(dice.randint(0, 3)):
        items += turn(dice, names)
        if dice.chance(0.3 if "call_id" in items[-1] else 0.93):
            items.append(message(dice, "user"))
        if dice.chance(0.05):
            items.append(message(dice, dice.choice(["system", "developer"])))
    return dice.pick([items] * 9 + [dice.text()], [[], None], 0.7)


def other_tool(dice):
    custom = {"type": "custom", "name": dice.pick(["apply_patch"], ["exec"], 6)}
    inner = [function(dice, name) for name in dice.tool_names()]
    inner += dice.pick([[]], [[custom], inner[:1]], 6)
    namespace = {"type": "namespace", "name": dice.pick(["files", "mcp__"], ["a.b"]), "tools": inner}
    search = {"type": "tool_search", "execution": dice.choice(["client", "server"]), "parameters": dice.schema()}
    ignored = [{"type": "web_search"}, {"type": "image_generation"}]
    return dice.choice([custom, *[namespace | dice.maybe(0.5, description="Files.")] * 2, search, *ignored])


def request(dice):
    names = dice.tool_names()
    called = names or ["read"]
    body = {"model": dice.model(), "input": history(dice, called), **dice.maybe(0.5, instructions=dice.text())}
    is_strict = dice.chance(0.2)
    tools = [function(dice, name, is_strict) for name in names]
    if dice.chance(0.1 + dice.error_rate * 3):
        tools.append(other_tool(dice))
    body |= dice.maybe(1 if tools else 0.2, tools=tools)
    others = [{"type": "function", "name": "absent"}, {"type": "custom", "name": "apply_patch"}, {"type": "web_search"}]
    named = dice.pick([{"type": "function", "name": dice.choice(called)}], others, 6)
    body |= dice.maybe(0.25, tool_choice=dice.choice(["auto", "none", "required", named]))
    body |= dice.maybe(
        0.6, reasoning={"effort": dice.choice(["none", dice.effort()]), **dice.maybe(0.3, summary="auto")}
    )
    schema = {"type": "json_schema", **dice.answer_schema()}
    form = dice.choice([{"type": "text"}, {"type": "json_object"}, schema, schema])
    body |= dice.maybe(0.1 + dice.error_rate * 3, text={"format": form, **dice.maybe(0.3, verbosity="low")})
    return (
        body
        | dice.sampling()
        | dice.maybe(
            0.2, max_output_tokens=dice.token_limit(), top_logprobs=dice.pick([5], [21], 4), stream=True, store=False
        )
    )
