#include "protocol/editor.hpp"
#include "protocol/spelling.hpp"

namespace tooltrace::protocol {
namespace {

using json::Value;

void add_block(Value block, Value list, Layout& layout) {
  layout.has_call = layout.has_call || block["type"].is("tool_use");
  if (block["thinking"].is_filled())
    layout.texts.push_back({Channel::reasoning, TextField::Kind::fresh, block["thinking"]});
  // Clients and servers refuse a text block that is empty.
  if (block["text"].is_filled())
    layout.texts.push_back({Channel::content, TextField::Kind::fresh, block["text"], list, block});
}

Layout lay_out(Value body, bool streamed) {
  Layout layout{.is_final = (streamed ? body["delta"] : body)["stop_reason"].is_filled()};
  for (const Value block : body["content"].items()) add_block(block, body["content"], layout);
  add_block(body[body["delta"].exists() ? "delta" : "content_block"], {}, layout);
  layout.is_delta = body["type"].is("content_block_delta") && !layout.texts.empty();
  layout.is_needed = !layout.is_delta;
  if (const auto index = body["index"].integer()) layout.index = static_cast<std::size_t>(*index);
  return layout;
}

void finish_with_calls(Value body, bool streamed, json::Splice& splice) {
  splice.set(streamed ? body["delta"] : body, "stop_reason", R"("tool_use")");
}

std::string add_calls(Value body, bool streamed, std::span<const Call> calls, std::size_t next_index,
                      json::Splice& splice) {
  std::string events;
  for (const Call& call : calls) {
    if (!streamed) {
      splice.append(body["content"], tool_use_block(call).text());
      continue;
    }
    events += block_start_event(next_index, tool_use_block({.id = call.id, .name = call.name}));
    events += block_delta_event(next_index, "input_json_delta", "partial_json", call.arguments);
    events += block_stop_event(next_index++);
  }
  return events;
}

std::string with_reasoning(Value item, const Reasoning& reasoning) {
  json::Splice splice(item.raw());
  const Value content = item["content"];
  const json::Object block = thinking_block(reasoning.text, reasoning.seal);
  if (!content.is_array()) {
    json::Array blocks;
    blocks.add(block);
    if (content.is_filled()) blocks.add(typed("text").add("text", json::Raw{content.raw()}));
    splice.set(item, "content", blocks.text());
    return splice.apply();
  }
  for (const Value old : content.items()) {
    if (old["type"].is("thinking")) splice.remove(content, old);
  }
  splice.prepend(content, block.text());
  return splice.apply();
}

}  // namespace

const Editor kMessagesEditor{lay_out, finish_with_calls, add_calls, with_reasoning};

}  // namespace tooltrace::protocol
