"""deepseek-recipe, DeepSeek's own request converter and encoder, set up as the hosted API runs it."""

import json

import deepseek_recipe as recipe
from random_values import UNTHINKING_ALIAS, V4

REQUESTS = {
    "chat": recipe.ChatCompletionRequest,
    "messages": recipe.MessagesRequest,
    "responses": recipe.ResponsesRequest,
}
RESPONSES = {
    "chat": recipe.ChatCompletionResponse,
    "messages": recipe.MessagesResponse,
    "responses": recipe.ResponsesResponse,
}
V4_ENCODING = recipe.DeepseekV4Encoding()
V41_ENCODING = recipe.DeepseekV41Encoding()


def convert(protocol, body):
    """Raises `ValueError` for a body of the wrong shape, and `ConversionError` for any other that is refused."""
    model = body.get("model", "")
    version = recipe.ModelVersion.DeepseekV4Pro if model == V4 else recipe.ModelVersion.DeepseekV41Flash
    options = recipe.ConversionOptions(
        # A recording decides this. In rubyllm-*_respects_choice_required_for_unrelated_queries.jsonl, the real API
        # takes a forced call and a turn without reasoning under this name, and its answers have no reasoning.
        default_thinking_mode=model != UNTHINKING_ALIAS,
        reasoning_content_behavior=recipe.ReasoningContentBehavior.Reject,
        messages_web_search=recipe.WebSearchBehavior.Drop,
    )
    # The names of models are a setting of the library, not one of its rules, and the simulator accepts any.
    return REQUESTS[protocol](json.dumps(body)).convert(options.with_model_alias(model, version))


def refusal(protocol, body):
    """The first fault, or None."""
    try:
        convert(protocol, body)
    except (recipe.ConversionError, ValueError) as error:
        return str(error)
    return None


def prompt(protocol, body):
    encoding = V4_ENCODING if body["model"] == V4 else V41_ENCODING
    return encoding.render_conversation(convert(protocol, body).conversation).prompt


def answer(protocol, body, completion):
    """The whole answer that the API would make of the model's text."""
    request = convert(protocol, body)
    generator = REQUESTS[protocol].chunk_generator(request, "id", body["model"])
    processor = recipe.StreamProcessor(generator, request.parsing_options)
    response = RESPONSES[protocol]("id", body["model"], 0, 0, 0)
    chunk = recipe.InferenceChunk
    for step in [chunk.ready(), chunk.text(completion), chunk.finish(recipe.InferenceFinishReason.Stop)]:
        for event in processor.push(step):
            response.accumulate(event)
    return json.loads(response.to_json())
