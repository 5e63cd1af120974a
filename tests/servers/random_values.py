"""The seeded values that requests of all three protocols are made of: texts, arguments, schemas and images."""

import json
import random

V4 = "deepseek-v4-pro"
V41 = "deepseek-flash"
UNTHINKING_ALIAS = "deepseek-chat"

WORDS = ["read", "the file", "JSON", "한국어", "é", "🙂", "a\nb", "\n", " ", '"q"', "\\", "<b>", "\t", "\u2028", "\x01"]
NUMBERS = [0, -7, 42, 2**53 + 1, 1.5, -0.25, 100.0, 0.001, 123456.789]
EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "ultra", "max"]
TOOL_NAMES = ["read", "write", "list_dir", "Grep", "get-time", "_run", "n" * 128]
PNG = "iVBORw0KGgo="
LINK = "https://example.invalid/a.png"
LONG_LINK = "https://example.invalid/" + "a" * 8192

UNSOUND_KEYWORDS = [
    *[("type", value) for value in ["str", None, [], ["string", "x"], ["null", "null"]]],
    *[("required", value) for value in [None, True, ["a", "a"], [1]]],
    *[("properties", value) for value in [None, [], {"a": "string"}]],
    *[("items", value) for value in [None, [{}], []]],
    *[("minLength", value) for value in [-1, 1.5, "1"]],
    *[("anyOf", value) for value in [[], {}, [1]]],
    *[(key, None) for key in ["enum", "description", "title", "additionalProperties", "format", "examples", "not"]],
    ("minimum", "1"),
    ("exclusiveMinimum", True),
    ("multipleOf", 0),
    ("uniqueItems", 1),
    ("pattern", "(a"),
    *[("$ref", value) for value in ["#/$defs/absent", "#/definitions/absent", "#/properties/absent", 1]],
    ("$defs", []),
    ("definitions", {"a": 1}),
]


class Dice(random.Random):
    """The choices for one request. `error_rate` is how often a choice is one that the API may refuse."""

    def __init__(self, seed, error_rate=None):
        super().__init__(seed)
        self.error_rate = self.choice([0, 0, 0.01, 0.03, 0.06, 0.15]) if error_rate is None else error_rate
        self.has_blank_texts = self.chance(0.2)
        self.calls = 0

    def chance(self, probability):
        return self.random() < probability

    def errs(self, weight=1):
        return self.chance(self.error_rate * weight)

    def pick(self, sound, unsound, weight=1):
        return self.choice(unsound if self.errs(weight) else sound)

    def some(self, make, least, most):
        return [make() for _ in range(self.randint(least, most))]

    def maybe(self, probability, **members):
        """Each of the members, with that probability."""
        return {key: value for key, value in members.items() if self.chance(probability)}

    def model(self):
        return self.choices([V4, V41, UNTHINKING_ALIAS], [10, 10, 1])[0]

    def text(self):
        if self.has_blank_texts and self.chance(0.2):
            return self.choice(["", "", "\n\n"])
        words = " ".join(self.some(lambda: self.choice(WORDS), 1, 4))
        return words if words.strip() else words + "."

    def value(self, depth=0):
        kind = self.randrange(6 if depth < 2 else 4)
        if kind < 2:
            return self.text()
        if kind < 4:
            return self.choice(NUMBERS if kind == 2 else [True, False, None])
        return self.some(lambda: self.value(depth + 1), 0, 2) if kind == 4 else self.arguments(depth + 1)

    def arguments(self, depth=0):
        keys = self.sample(["path", "limit", "이름", "a-b", "options"], self.choice([0, 1, 1, 1, 2, 2, 3]))
        return {key: self.value(depth) for key in keys}

    def written_arguments(self):
        if self.chance(0.03):
            return self.choice(['{"path": "a', "not JSON", "", "[1]", '"{}"', '{"a": 1e-7}', '{"a": 1, "a": 2}'])
        return json.dumps(self.arguments(), ensure_ascii=self.chance(0.5), indent=self.choice([None, None, 1]))

    def call_ids(self):
        """The ids of one turn's calls: mostly as the API makes them, and now and then in no alphabetical order."""
        ids = []
        for index in range(self.choice([1, 1, 1, 2, 2, 3])):
            self.calls += 1
            marker = "ET_" if self.chance(0.05) else ""
            prefix = self.choice(["toolu_", "call_0ET"]) if self.chance(0.02) else f"call_{index:02}_{marker}"
            ids.append(self.pick([f"{prefix}{self.getrandbits(32):x}{self.calls}"], ["", "same", *ids], 0.7))
        return ids

    def result_ids(self, call_ids):
        ids = self.sample(call_ids, len(call_ids)) if self.chance(0.3) else list(call_ids)
        return self.pick([ids], [ids[1:], [*ids, ids[0]], [ids[0], *ids], ["unknown", *ids[1:]]], 1.5)

    def tool_names(self):
        names = self.sample(TOOL_NAMES, self.choice([0, 1, 2, 2, 3]))
        return [self.pick([name], ["", "fs.read", "읽기", "n" * 129, names[0], names[0]], 0.5) for name in names]

    def property_schema(self, depth):
        kind = self.choice(["string", "string", "integer", "number", "boolean", "array", "object", "union", "nullable"])
        if kind == "object" and depth < 2:
            return self.object_schema(depth + 1)
        if kind == "union":
            schema = {"anyOf": [{"type": "string"}, {"type": "null"}]}
        elif kind == "array" and depth < 2:
            schema = {"type": "array", "items": self.property_schema(depth + 1)}
        elif kind in ("integer", "number"):
            schema = {"type": kind, **self.maybe(0.3, minimum=self.pick([0], [0.5]), default=3)}
        elif kind == "string":
            form = self.pick(["email", "uuid"], ["uri"])
            schema = {
                "type": kind,
                **self.maybe(0.15, enum=["a", "b"], format=form, minLength=1, pattern="^(?!-)\\w+$"),
            }
        else:
            schema = {"type": ["string", "null"] if kind == "nullable" else "boolean"}
        if self.errs(0.5):
            key, value = self.choice(UNSOUND_KEYWORDS)
            schema[key] = value
        return self.pick([schema | self.maybe(0.4, description=self.text())], [{}, True, {"type": "object"}], 0.2)

    def object_schema(self, depth=0):
        keys = self.sample(["path", "limit", "이름"], self.randint(1, 2))
        schema = {"type": "object", "properties": {key: self.property_schema(depth) for key in keys}}
        required = self.pick([keys], [keys[1:], [*keys, "absent"], keys * 2, None])
        return schema | self.maybe(0.7, required=required, additionalProperties=self.pick([False], [True]))

    def schema(self):
        schema = self.object_schema() | self.maybe(0.15, **{"$schema": "http://json-schema.org/draft-07/schema#"})
        no_arguments = {"type": "object", "properties": {}}
        return self.pick([schema] * 7 + [no_arguments], [{}, {"type": "string"}, {"type": ["null"]}, "object", True])

    def answer_schema(self):
        return {
            "name": "answer",
            "schema": self.pick([self.schema()], [{"type": "string"}], 2),
            **self.maybe(0.5, strict=True),
        }

    def image_url(self):
        sound = [LINK, f"data:image/png;base64,{PNG}", f"data:IMAGE/JPG;base64,{PNG[:-1]}"]
        unsound = [LONG_LINK, "a.png", "data:image/png,a", f"data:image/bmp;base64,{PNG}", "data:image/png;base64,?"]
        return self.pick(sound, unsound, 8)

    def effort(self):
        return self.choice(EFFORTS)

    def thinking(self):
        return {
            "type": self.choice(["enabled", "adaptive", "disabled", "disabled"]),
            **self.maybe(0.3, budget_tokens=9),
        }

    def sampling(self):
        temperature = self.pick([0, 0.7, 2], [-0.1, 2.5], 3)
        return self.maybe(0.3, temperature=temperature, top_p=self.pick([0.1, 1], [0, 1.5], 3))

    def token_limit(self):
        return self.pick([4096, 393216], [0, 393217], 3)

    def stop_strings(self):
        return self.pick([[], ["END"], ["END"] * 16], [["END"] * 17, ["END", ""]], 4)

    def spoil_shape(self, body):
        """Removes one value anywhere in the body, or gives it another type."""
        places = []

        def collect(container):
            for key in container if isinstance(container, dict) else range(len(container)):
                places.append((container, key))
                if isinstance(container[key], dict | list):
                    collect(container[key])

        collect(body)
        container, key = self.choice(places)
        if self.chance(0.3):
            del container[key]
        elif key != "model":
            # deepseek-recipe would read a list as the members of an object, in their order. No client relies on that.
            others = [] if isinstance(container[key], dict) else [[]]
            container[key] = self.choice([None, None, "x", 5, -1, 2**40, 1.5, True, {}, *others])
