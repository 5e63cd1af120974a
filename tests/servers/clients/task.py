"""What every client is asked to do: call read_file until the model has its answer."""

from dataclasses import dataclass

KEY = "sk-dummy-key-of-the-tests"
MOST_TURNS = 4
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
TOOL = {"name": "read_file", "description": "Reads a file."}
# SGLang thinks only when it is asked to.
THINKING = {"chat_template_kwargs": {"thinking": True}}


@dataclass
class Task:
    url: str
    model: str
    prompt: str
    stream: bool
    # Every answer and event must validate against the SDK's models.
    strict: bool


def read_file(path: str) -> str:
    """Reads a file."""
    return f"The text of {path}"
