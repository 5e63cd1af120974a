"""Where the prompt of `--native` is not that of deepseek-recipe, and why.

DeepSeek publishes two encoders that disagree: the one in each model's repository, and deepseek-recipe for its hosted
API. `--native` drives the published weights, so it follows the first, to which tests/dsml holds it. It also makes a few
choices of its own. docs/dsml.md lists them all.
"""

import copy
import json
import re
from itertools import pairwise

import recipe_oracle as oracle
from random_values import V4

DSML = "｜DSML｜"


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from objects_in(inner)


class Comparison:
    """A request that deepseek-recipe accepts. Each `has_` method says whether it has a feature that excuses it."""

    def __init__(self, case, dialect):
        self.protocol, self.body, self.dialect = case.protocol, case.body, dialect
        self.is_v4 = case.body["model"] == V4
        self.conversation = oracle.convert(case.protocol, case.body).conversation
        self.roles = [message.role for message in self.conversation.messages]
        self.history = self.body["input" if case.protocol == "responses" else "messages"]
        self.items = self.history if isinstance(self.history, list) else []

    def expected_prompt(self):
        """deepseek-recipe's prompt, with the differences that can be written out exactly."""
        body = copy.deepcopy(self.body)
        # The API rewrites the schema of a strict tool, and the models' own encoders take it as it is.
        for each in objects_in(body.get("tools")):
            each.pop("strict", None)
        if self.is_v4:
            # Without an effort, V4's own encoder writes nothing, which is what deepseek-recipe does for "low".
            key = {"chat": "reasoning_effort", "messages": "output_config", "responses": "reasoning"}[self.protocol]
            body.setdefault(key, "low" if self.protocol == "chat" else {"effort": "low"})
        prompt = oracle.prompt(self.protocol, body)
        if self.is_v4:
            # V4's own encoder puts an empty line in a call without arguments, and writes exponents as Python does.
            prompt = prompt.replace(f'">\n</{DSML}invoke>', f'">\n\n</{DSML}invoke>')
            prompt = re.sub(r'(string="false">\de-)(\d<)', r"\g<1>0\2", prompt)
        if self.conversation.tool_choice == "required" and isinstance(self.body["tool_choice"], dict):
            # The hosted API leaves the name of a named tool to its grammar, and `--native` writes it in the prompt.
            prompt += f'<{DSML}{"" if self.is_v4 else " "}invoke name="{self.conversation.tools[0].name}">\n'
        return prompt

    def excuses(self):
        return [name for name in EXCUSES if getattr(self, name)()]

    def types(self):
        return {each["type"] for each in objects_in(self.body) if isinstance(each.get("type"), str)}

    # The two encoders disagree on these.

    def has_calls_that_the_api_sorts_by_id(self):
        if self.protocol == "responses":
            turns = re.findall(r"(?:call:\w+ )+", "".join(map(call_or_gap, self.items)))
            return any(turn.split() != sorted(turn.split()) for turn in turns)
        ids = [[call.id for call in message.tool_calls or []] for message in self.conversation.messages]
        return self.is_v4 and any(turn != sorted(turn) for turn in ids)

    def has_turn_that_follows_another(self):
        return ("assistant", "assistant") in pairwise(self.roles)

    def has_open_turn_without_tools(self):
        """The encoder of October keeps such a turn's reasoning."""
        return self.dialect == "v4.1-1017" and not self.conversation.tools and self.roles[-1] != "user"

    def has_json_object_in_v4(self):
        return self.is_v4 and self.conversation.response_format == "json_object"

    # `--native` makes its own choice on these.

    def has_last_turn_to_continue(self):
        return self.roles[-1] == "assistant"

    def has_system_message_that_stays_in_place(self):
        """For V4, the API moves a later one to the front, and takes a first developer message for the user's."""
        is_later = any(first != "system" and second == "system" for first, second in pairwise(self.roles))
        is_developers = self.items and self.items[0].get("role") == "developer"
        return self.is_v4 and bool(is_later or is_developers)

    def has_latest_reminder(self):
        return "latest_reminder" in self.roles

    def has_blank_text(self):
        """`--native` drops blank blocks and turns, and reads empty arguments as none."""
        keys = ("text", "thinking", "content", "system", "input", "arguments")
        texts = [each.get(key) for each in objects_in(self.body) for key in keys]
        has_empty_list = self.body.get("system") == [] or any(item.get("content") == [] for item in self.items)
        return has_empty_list or any(isinstance(text, str) and not text.strip() for text in texts)

    def has_turn_of_reasoning_alone(self):
        """That is what is left of a cut answer, and `--native` drops it."""
        turns = [message for message in self.conversation.messages if message.role == "assistant"]
        return any(not turn.content and not turn.tool_calls for turn in turns)

    def has_reasoning_in_parts(self):
        return any(item.get("type") == "reasoning" and len(item["content"]) > 1 for item in self.items)

    def has_media(self):
        return bool(self.types() & {"image", "image_url", "input_image", "file", "input_file", "document"})

    def has_deferred_tools(self):
        searches = {"tool_search", "tool_search_call", "tool_reference"}
        return bool(self.types() & searches) or any(tool.defer_loading for tool in self.conversation.tools)

    def has_custom_tool(self):
        return "custom" in self.types()

    def has_namespace_in_v4(self):
        return self.is_v4 and '"namespace"' in json.dumps(self.body)

    def has_item_of_a_server_side_tool(self):
        return bool(self.types() & {"server_tool_use", "web_search_tool_result", "web_search_call", "compaction"})

    def has_forced_call_that_the_api_ignores(self):
        choice = self.body.get("tool_choice", "auto")
        is_forced = (choice["type"] if isinstance(choice, dict) else choice) not in ("auto", "none")
        return is_forced and self.conversation.tool_choice != "required"


def call_or_gap(item):
    return f"call:{item['call_id']} " if item.get("type", "").endswith("_call") and "call_id" in item else "|"


EXCUSES = [name for name in vars(Comparison) if name.startswith("has_")]
