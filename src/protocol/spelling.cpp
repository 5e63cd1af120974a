#include "protocol/spelling.hpp"

#include "json/value.hpp"

namespace tooltrace::protocol {

using json::Object;

std::string sse_event(std::string_view name, std::string_view data) {
  std::string event;
  if (!name.empty()) event.append("event: ").append(name) += '\n';
  return event.append("data: ").append(data).append("\n\n");
}

Object typed(std::string_view type) { return Object().add("type", type); }

std::string event_of(const Object& typed_data) {
  constexpr std::size_t kBeforeType = std::string_view(R"({"type":")").size();
  const std::string_view rest = std::string_view(typed_data.text()).substr(kBeforeType);
  return sse_event(rest.substr(0, rest.find('"')), typed_data.text());
}

Object chat_call(const Call& call, std::optional<std::size_t> index) {
  Object entry;
  if (index) entry.add("index", *index);
  entry.add("id", call.id).add("type", "function");
  return entry.add("function", Object().add("name", call.name).add("arguments", call.arguments));
}

Object thinking_block(std::string_view text, std::string_view signature) {
  return typed("thinking").add("thinking", text).add("signature", signature);
}

Object tool_use_block(const Call& call) {
  const json::Document input(call.json());
  return typed("tool_use")
      .add("id", call.id)
      .add("name", call.name)
      .add("input", json::Raw{input.root().is_object() ? call.json() : "{}"});
}

std::string block_start_event(std::size_t index, const Object& block) {
  return event_of(typed("content_block_start").add("index", index).add("content_block", block));
}

std::string block_delta_event(std::size_t index, std::string_view type, std::string_view key, std::string_view text) {
  return event_of(typed("content_block_delta").add("index", index).add("delta", typed(type).add(key, text)));
}

std::string block_stop_event(std::size_t index) { return event_of(typed("content_block_stop").add("index", index)); }

std::string item_id_of(const Call& call) { return (call.custom ? "ctc_" : "fc_") + call.id; }

Object call_item(const Call& call, std::string_view status) {
  Object item = typed(call.custom ? "custom_tool_call" : "function_call");
  item.add("id", item_id_of(call))
      .add("call_id", call.id)
      .add("name", call.name)
      .add_filled("namespace", call.name_space);
  return item.add(call.custom ? "input" : "arguments", call.arguments).add("status", status);
}

Object item_event(std::string_view type, std::size_t index, const Object& item) {
  return typed(type).add("output_index", index).add("item", item);
}

Object arguments_event(const Call& call, std::size_t index, std::string_view arguments, bool is_done) {
  const std::string stem = call.custom ? "response.custom_tool_call_input" : "response.function_call_arguments";
  Object event = typed(stem + (is_done ? ".done" : ".delta"));
  event.add("item_id", item_id_of(call)).add("output_index", index);
  if (!is_done) return event.add("delta", arguments);
  return event.add("name", call.name).add(call.custom ? "input" : "arguments", arguments);
}

}  // namespace tooltrace::protocol
