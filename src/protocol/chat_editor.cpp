#include "protocol/editor.hpp"
#include "protocol/spelling.hpp"

namespace tooltrace::protocol {
namespace {

using json::Value;

Layout lay_out(Value body, bool streamed) {
  const Value choice = body["choices"].at(0);
  if (choice["index"].integer().value_or(0) != 0) return {};
  const Value message = choice[streamed ? "delta" : "message"];
  Layout layout{.has_call = message["tool_calls"].is_filled(), .is_final = choice["finish_reason"].is_filled()};
  for (const std::string_view key : {"reasoning_content", "reasoning", "content"}) {
    const Value text = message[key];
    const bool is_twin = key == "reasoning" && !layout.texts.empty();
    if (!text.is_string() || !text.is_filled() || (is_twin && !json::same(text, layout.texts[0].value))) continue;
    layout.texts.push_back({key == "content" ? Channel::content : Channel::reasoning,
                            is_twin ? TextField::Kind::twin : TextField::Kind::fresh, text});
  }
  const bool has_details = message["reasoning_details"].is_filled();
  layout.is_delta = streamed && !layout.texts.empty() && !layout.has_call && !layout.is_final && !has_details;
  layout.is_needed =
      !layout.is_delta || message["role"].is_set() || body["usage"].is_set() || choice["logprobs"].is_set();
  return layout;
}

void finish_with_calls(Value body, bool /*streamed*/, json::Splice& splice) {
  splice.set(body["choices"].at(0), "finish_reason", R"("tool_calls")");
}

std::string add_calls(Value body, bool streamed, std::span<const Call> calls, std::size_t /*next_index*/,
                      json::Splice& splice) {
  json::Array list;
  for (std::size_t index = 0; index < calls.size(); ++index)
    list.add(chat_call(calls[index], streamed ? std::optional(index) : std::nullopt));
  if (!streamed) {
    splice.set(body["choices"].at(0)["message"], "tool_calls", list.text());
    return "";
  }
  json::Object chunk;
  for (const std::string_view key : {"id", "object", "created", "model"}) {
    if (body[key].exists()) chunk.add(key, json::Raw{body[key].raw()});
  }
  const json::Object choice = json::Object()
                                  .add("index", 0)
                                  .add("delta", json::Object().add("tool_calls", list))
                                  .add("finish_reason", json::kNull);
  return sse_event("", chunk.add("choices", json::Array().add(choice)).text());
}

std::string with_reasoning(Value item, const Reasoning& reasoning) {
  json::Splice splice(item.raw());
  for (const ReasoningField field :
       {ReasoningField::reasoning_content, ReasoningField::reasoning, ReasoningField::reasoning_details}) {
    const Value old = item[name_of(field)];
    if (field != reasoning.field) {
      splice.remove(item, old);
    } else if (field == ReasoningField::reasoning_details) {
      const json::Document details(reasoning.details);
      if (!json::same(old, details.root())) splice.set(item, name_of(field), reasoning.details);
    } else if (!old.is(reasoning.text)) {
      splice.set(item, name_of(field), json::quote(reasoning.text));
    }
  }
  return splice.apply();
}

}  // namespace

const Editor kChatEditor{lay_out, finish_with_calls, add_calls, with_reasoning};

}  // namespace tooltrace::protocol
