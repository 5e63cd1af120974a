"""An agent of pydantic-ai on each of the three protocols."""

from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider
from task import KEY, THINKING, read_file


async def drain(_context, events):
    async for _ in events:
        pass


def run(task, model, settings):
    agent = Agent(model, tools=[read_file], model_settings=settings)
    # With a handler of events, the agent streams its requests.
    return agent.run_sync(task.prompt, event_stream_handler=drain if task.stream else None).output


def openai_provider(task):
    return OpenAIProvider(base_url=f"{task.url}/v1", api_key=KEY)


def chat(task):
    return run(task, OpenAIChatModel(task.model, provider=openai_provider(task)), {"extra_body": THINKING})


def responses(task):
    model = OpenAIResponsesModel(task.model, provider=openai_provider(task))
    return run(task, model, {"openai_reasoning_effort": "high"})


def messages(task):
    model = AnthropicModel(task.model, provider=AnthropicProvider(base_url=task.url, api_key=KEY))
    return run(task, model, {"max_tokens": 2000, "anthropic_thinking": {"type": "enabled", "budget_tokens": 1024}})
