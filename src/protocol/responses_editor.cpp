#include <array>

#include "protocol/editor.hpp"
#include "protocol/reasoning_item.hpp"
#include "protocol/spelling.hpp"

namespace tooltrace::protocol {
namespace {

using json::Value;
using Kind = TextField::Kind;

void add_text(Value text, std::string_view type, Kind kind, Layout& layout) {
  if (!text.is_string() || !text.is_filled()) return;
  if (contains(type, "reasoning_text")) layout.texts.push_back({Channel::reasoning, kind, text});
  if (contains(type, "output_text")) layout.texts.push_back({Channel::content, kind, text});
}

/// The reasoning of an item that has it in `encrypted_content`, and again as its summary.
void add_encrypted_content(Value item, Kind kind, Layout& layout) {
  if (!item["encrypted_content"].is_filled() || read_reasoning_item(item).field != ReasoningField::encrypted_content)
    return;
  layout.texts.push_back({Channel::reasoning, kind, item["encrypted_content"]});
  if (item["summary"].size() != 1) return;
  layout.texts.push_back({Channel::reasoning, kind == Kind::fresh ? Kind::twin : kind, item["summary"].at(0)["text"]});
}

void add_item(Value item, Kind kind, Layout& layout) {
  layout.has_call = layout.has_call || item["call_id"].is_set();
  for (const Value part : item["content"].items()) {
    add_text(part["text"], item["type"].is("reasoning") ? "reasoning_text" : "output_text", kind, layout);
  }
}

Layout lay_out(Value body, bool streamed) {
  const std::string type = body["type"].string();
  Layout layout{.is_final = !streamed || type == "response.completed" || type == "response.incomplete" ||
                            type == "response.failed"};
  add_text(body["delta"], type, Kind::fresh, layout);
  layout.is_delta = !layout.texts.empty();
  layout.is_needed = !layout.is_delta;
  add_text(body["text"], type, Kind::recap, layout);
  add_text(body["part"]["text"], body["part"]["type"].string(), Kind::recap, layout);
  add_item(body["item"], Kind::recap, layout);
  // Only the finished item shows that the deltas of its summary were the reasoning itself.
  if (type == "response.output_item.done") add_encrypted_content(body["item"], Kind::fresh, layout);
  const Value response = streamed ? body["response"] : body;
  for (const Value item : response["output"].items()) {
    add_item(item, streamed ? Kind::recap : Kind::fresh, layout);
    add_encrypted_content(item, streamed ? Kind::recap : Kind::fresh, layout);
  }
  // The SDKs' shorthand for all the text, which some servers send too.
  add_text(response["output_text"], "output_text", Kind::recap, layout);
  if (const auto index = body["output_index"].integer()) layout.index = static_cast<std::size_t>(*index);
  if (response["output"].is_filled()) layout.index = response["output"].size() - 1;
  return layout;
}

void finish_with_calls(Value body, bool streamed, json::Splice& splice) {
  splice.set(streamed ? body["response"] : body, "status", R"("completed")");
}

std::string add_calls(Value body, bool streamed, std::span<const Call> calls, std::size_t next_index,
                      json::Splice& splice) {
  std::string events;
  for (const Call& call : calls) {
    const json::Object item = call_item(call, "completed");
    splice.append((streamed ? body["response"] : body)["output"], item.text());
    if (!streamed) continue;
    Call opening = call;
    opening.arguments.clear();
    for (const json::Object& event :
         std::array{item_event("response.output_item.added", next_index, call_item(opening, "in_progress")),
                    arguments_event(call, next_index, call.arguments, false),
                    arguments_event(call, next_index, call.arguments, true),
                    item_event("response.output_item.done", next_index, item)}) {
      events += event_of(event);
    }
    ++next_index;
  }
  return events;
}

std::string with_reasoning(Value item, const Reasoning& reasoning) {
  if (item["type"].is("reasoning")) return reasoning_item_with(item, reasoning);
  return reasoning_item(reasoning).take().append(",").append(item.raw());
}

}  // namespace

const Editor kResponsesEditor{lay_out, finish_with_calls, add_calls, with_reasoning};

}  // namespace tooltrace::protocol
