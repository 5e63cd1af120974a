"""Random Anthropic Messages requests."""

from random_values import LINK, LONG_LINK, PNG


def text_block(dice):
    return {"type": "text", "text": dice.text(), **dice.maybe(0.1, cache_control={"type": "ephemeral"})}


def block(dice):
    if dice.chance(0.9 - dice.error_rate * 2):
        return text_block(dice)
    if dice.chance(0.2):
        return {"type": "document", "source": {"type": "base64", **dice.maybe(0.7, media_type="application/pdf")}}
    data = dice.pick([PNG, PNG + "==", "QUJD"], [PNG[:-1], "QR==", "?"], 6)
    inline = {"type": "base64", "media_type": dice.pick(["image/png"], ["image/bmp"]), "data": data}
    link = {"type": "url", "url": dice.pick([LINK], [LONG_LINK, "a.png"], 8)}
    return {"type": "image", "source": dice.pick([inline, link], [{"type": "file", "file_id": "f1"}], 2)}


def reference(dice, key, names):
    return {"type": "tool_reference", key: dice.pick(names, ["absent"], 6)}


def server_block(dice):
    use = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    return dice.choice([use, {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}])


def misplace(dice, blocks):
    """Now and then, the blocks are lost or shuffled, or get one that belongs to another role."""
    stray = [
        {"type": "thinking", "thinking": "So"},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "tool_use", "id": "stray", "name": "read", "input": {}},
        {"type": "tool_result", "tool_use_id": "stray"},
        {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "read"}},
        server_block(dice),
    ]
    return dice.pick([blocks], [[], blocks[::-1], blocks[::-1], [*blocks, block(dice)], [*blocks, dice.choice(stray)]])


def user(dice):
    blocks = misplace(dice, dice.some(lambda: block(dice), 1, 2))
    return {"role": "user", "content": blocks if dice.chance(0.4) else dice.text()}


def result(dice, id_, names):
    parts = dice.some(lambda: reference(dice, "tool_name", names) if dice.chance(0.08) else block(dice), 0, 2)
    content = parts if dice.chance(0.4) else dice.text()
    return {"type": "tool_result", "tool_use_id": id_, **dice.maybe(0.9, content=content, is_error=dice.chance(0.1))}


def assistant(dice, names):
    """A turn of the model, with the results of its calls."""
    if dice.chance(0.05):
        return [{"role": "assistant", "content": dice.text()}]
    thoughts = dice.choice([0, 1, 1, 1, 1, 1, 1, 2])
    blocks = [{"type": "thinking", "thinking": dice.text(), "signature": "s"} for _ in range(thoughts)]
    ids = dice.call_ids() if dice.chance(0.65) else []
    blocks += dice.some(lambda: block(dice) if dice.errs(4) else text_block(dice), 0 if ids else 1, 2)
    if dice.chance(0.01):
        blocks.append(server_block(dice))
    blocks += [{"type": "tool_use", "id": id_, "name": dice.choice(names), "input": dice.arguments()} for id_ in ids]
    turn = {"role": "assistant", "content": misplace(dice, blocks)}
    if not ids or dice.errs():
        return [turn]
    results = [result(dice, id_, names) for id_ in dice.result_ids(ids)]
    if dice.chance(0.2):
        results.append(block(dice))
    return [turn, {"role": "user", "content": misplace(dice, results)}]


def system(dice, names):
    addition = {"type": "tool_addition", "tool": reference(dice, "name", names)}
    blocks = dice.some(lambda: addition if dice.chance(0.4) else block(dice), 1, 2)
    return {"role": "system", "content": misplace(dice, blocks) if dice.chance(0.6) else dice.text()}


def history(dice, names):
    messages = [user(dice)]
    for _ in range(dice.randint(0, 3)):
        messages += assistant(dice, names)
        if dice.chance(0.15 if messages[-1]["role"] == "user" else 0.93):
            messages.append(user(dice))
        if dice.chance(0.06):
            messages.append(system(dice, names))
    return dice.pick([messages], [[]], 0.3)


def request(dice):
    names = dice.tool_names()
    called = names or ["read"]
    body = {"model": dice.model(), "max_tokens": dice.token_limit(), "messages": history(dice, called)}
    body |= dice.maybe(0.5, system=dice.choice([dice.text(), dice.some(lambda: text_block(dice), 0, 2)]))
    tools = [
        {"name": name, "input_schema": dice.schema()}
        | dice.maybe(0.9, description=dice.text())
        | dice.maybe(0.04, defer_loading=True, strict=True)
        for name in names
    ]
    if dice.chance(0.05) or dice.errs():
        tools.append({"type": dice.pick(["web_search_20250305"], ["bash_20250124", "custom"], 4), "name": "web_search"})
    body |= dice.maybe(1 if tools else 0.2, tools=tools)
    named = {"type": "tool", "name": dice.pick(called, ["absent", "web_search"], 4)}
    body |= dice.maybe(0.25, tool_choice=dice.choice([{"type": "auto"}, {"type": "none"}, {"type": "any"}, named]))
    body |= dice.maybe(0.35, thinking=dice.thinking(), output_config={"effort": dice.effort()})
    return (
        body
        | dice.sampling()
        | dice.maybe(0.2, stop_sequences=dice.stop_strings(), stream=True, metadata={"user_id": "someone"})
    )
