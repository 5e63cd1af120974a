#include "import/shape.hpp"

#include <algorithm>

#include "json/write.hpp"
#include "protocol/sse.hpp"
#include "protocol/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::import {
namespace {

using json::Value;

bool has_type(Value value, std::initializer_list<std::string_view> types) {
  return std::ranges::any_of(types, [type = value["type"]](std::string_view name) { return type.is(name); });
}

bool is_responses_item(Value item) {
  return has_type(
      item, {"function_call", "function_call_output", "reasoning", "custom_tool_call", "custom_tool_call_output"});
}

bool is_messages_event(Value value) {
  return (has_type(value, {"message_start"}) && value["message"]["id"].exists()) ||
         has_type(value, {"content_block_start", "content_block_delta", "content_block_stop", "message_delta",
                          "message_stop", "ping"});
}

std::optional<Protocol> protocol_of_value(Value value) {
  if (value["choices"].is_array()) return Protocol::chat;
  if (value["output"].is_array() || value["type"].string().starts_with("response.")) return Protocol::responses;
  const bool is_whole = has_type(value, {"message"}) && value["content"].is_array();
  return is_whole || is_messages_event(value) ? std::optional(Protocol::messages) : std::nullopt;
}

}  // namespace

bool is_request(Value value) {
  return !value["type"].exists() && !value["output"].exists() &&
         (value["messages"].is_array() || (value["input"].is_set() && value["model"].exists()));
}

bool is_event(Value value) {
  return value["choices"].at(0)["delta"].exists() || value["object"].is("chat.completion.chunk") ||
         is_messages_event(value) || value["type"].string().starts_with("response.");
}

bool is_answer(Value value) {
  const bool is_history_item =
      has_type(value, {"message"}) && !value["stop_reason"].exists() && !value["usage"].exists();
  return !is_event(value) && !is_history_item && protocol_of_value(value);
}

bool is_error(Value value) {
  return protocol::error_in(value) || (value["detail"].is_filled() && value.size() == 1) ||
         (value["message"].is_string() && value["code"].exists());
}

bool is_message(Value value) { return value["role"].is_string() || is_responses_item(value); }

bool holds_responses_items(Value list) { return std::ranges::any_of(list.items(), is_responses_item); }

Protocol protocol_of_request(Value request) {
  if (request["input"].exists()) return Protocol::responses;
  if (request["system"].exists() || request["tools"].at(0)["input_schema"].exists()) return Protocol::messages;
  for (const Value message : request["messages"].items()) {
    for (const Value block : message["content"].items()) {
      if (has_type(block, {"tool_use", "tool_result", "thinking"})) return Protocol::messages;
    }
  }
  return Protocol::chat;
}

std::optional<Protocol> protocol_of_answer(std::string_view body) {
  json::Document document;
  if (const Value whole = document.parse(body); whole.exists()) return protocol_of_value(whole);
  protocol::SseSplitter splitter;
  while (const std::optional<protocol::SseEvent> event = splitter.next(body, true)) {
    if (const std::optional<Protocol> protocol = protocol_of_value(document.parse(event->data.value_or(""))))
      return protocol;
  }
  return std::nullopt;
}

int status_of_error(Value body) {
  const Value error = body["error"].is_object() ? body["error"] : body;
  for (const Value code : {error["code"], error["status"], body["status"], body["status_code"]}) {
    if (code.integer() >= 400 && code.integer() < 600) return static_cast<int>(code.integer().value_or(0));
  }
  const std::string kind = lower(error["type"].string() + " " + error["code"].string());
  if (contains(kind, "auth") || contains(kind, "api_key")) return 401;
  if (contains(kind, "rate")) return 429;
  const bool is_servers = contains(kind, "server") || contains(kind, "internal") || contains(kind, "overload") ||
                          contains(kind, "api_error") || contains(kind, "unavailable");
  return is_servers ? 500 : 400;
}

std::string answer_with(Value message) {
  const json::Object choice = json::Object()
                                  .add("message", json::Raw{message.raw()})
                                  .add("finish_reason", message["tool_calls"].is_filled() ? "tool_calls" : "stop");
  return json::Object().add("choices", json::Array().add(choice)).take();
}

trace::Exchange request_part(std::string body) {
  const bool is_missing = is_blank(body);
  return {.request = std::move(body), .lacks = {.request = is_missing, .answer = true}};
}

trace::Exchange answer_part(std::string body, int status) {
  const std::string_view start = trim(body);
  const bool streamed = start.starts_with("data:") || start.starts_with("event:") || start.starts_with(':');
  return {.status = status, .answer = std::move(body), .streamed = streamed, .lacks = {.request = true}};
}

}  // namespace tooltrace::import
