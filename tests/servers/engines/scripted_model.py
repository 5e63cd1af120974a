"""Stands in for the weights behind a real server: it gives the completion for a prompt.

A prompt with the cue `#script(FOLDER)` is answered from FOLDER/script.json, which maps the number of tool results so
far to a completion, and is logged in that folder. Any other goes to the simulator at MODEL_URL, which plays
the probe's tasks.
"""

import json
import os
import re
import urllib.request
from pathlib import Path

EOS = "<｜end▁of▁sentence｜>"
THINK_END = "</think>"
ORDINARY_IDS = range(3, 128_000)


def ask_simulator(prompt):
    body = json.dumps({"model": "deepseek-v4", "prompt": prompt, "max_tokens": 4096, "skip_special_tokens": False})
    request = urllib.request.Request(
        os.environ["MODEL_URL"] + "/v1/completions", body.encode(), {"content-type": "application/json"}
    )
    with urllib.request.urlopen(request) as answer:
        return json.load(answer)["choices"][0]["text"].removesuffix(EOS)


def recite(folder, prompt, special_ids):
    for name, value in (("prompts.jsonl", prompt), ("special-tokens.jsonl", special_ids)):
        with (folder / name).open("a") as log:
            print(json.dumps(value), file=log)
    completion = json.loads((folder / "script.json").read_text())[str(prompt.count("<tool_result>"))]
    if "## Tools" not in prompt and "｜DSML｜" in completion:
        completion = f"An agent wants a title.{THINK_END}A title"
    written = prompt.rpartition("<｜Assistant｜>")[2]
    if not written.startswith("<think>"):
        completion = THINK_END + completion.split(THINK_END, 1)[-1]
    # A forced call has begun in the prompt.
    return completion.removeprefix(written.removeprefix("<think>"))


def generate(tokenizer, prompt_ids):
    """Gives the ids of the completion, with its EOS."""
    prompt = tokenizer.decode(list(prompt_ids), skip_special_tokens=False)
    cue = re.search(r"#script\(([^)]+)\)", prompt)
    special_ids = [token for token in prompt_ids if token not in ORDINARY_IDS]
    text = recite(Path(cue[1]), prompt, special_ids) if cue else ask_simulator(prompt)
    return [*tokenizer.encode(text, add_special_tokens=False), tokenizer.eos_token_id]
