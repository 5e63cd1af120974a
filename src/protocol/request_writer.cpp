#include "protocol/request_writer.hpp"

#include <array>
#include <optional>

#include "protocol/reasoning_item.hpp"
#include "protocol/spelling.hpp"
#include "protocol/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::protocol {
namespace {

using json::Array;
using json::Object;
using json::Raw;

/// Messages demands a limit.
constexpr int kUsualLimit = 8192;

Object said(const Message& message) {
  constexpr std::array<std::string_view, 5> kRoles = {"system", "user", "assistant", "tool", "user"};
  return Object().add("role", kRoles.at(static_cast<std::size_t>(message.role)));
}

void add_chat(const Message& message, Array& items) {
  for (const ToolResult& result : message.results)
    items.add(Object().add("role", "tool").add("tool_call_id", result.call_id).add("content", result.text));
  if (!message.results.empty()) return;
  Object item = said(message);
  item.add("content", Raw{message.content == Presence::null ? "null" : json::quote(message.text)});
  const Reasoning& reasoning = message.reasoning;
  if (reasoning.is_present() && reasoning.field != ReasoningField::reasoning_details)
    item.add(name_of(reasoning.field), reasoning.text);
  if (reasoning.is_present() && !reasoning.details.empty()) item.add("reasoning_details", Raw{reasoning.details});
  Array calls;
  for (const Call& call : message.calls) calls.add(chat_call(call, std::nullopt));
  items.add(calls.empty() ? item : item.add("tool_calls", calls));
}

void add_messages(const Message& message, Array& items) {
  Array blocks;
  for (const ToolResult& result : message.results)
    blocks.add(typed("tool_result").add("tool_use_id", result.call_id).add("content", result.text));
  if (message.reasoning.is_present()) blocks.add(thinking_block(message.reasoning.text, message.reasoning.seal));
  if (!is_blank(message.text)) blocks.add(typed("text").add("text", message.text));
  for (const Call& call : message.calls) blocks.add(tool_use_block(call));
  items.add(Object().add("role", message.role == Role::assistant ? "assistant" : "user").add("content", blocks));
}

void add_responses(const Message& message, Array& items) {
  for (const ToolResult& result : message.results)
    items.add(typed("function_call_output").add("call_id", result.call_id).add("output", result.text));
  if (message.reasoning.is_present()) items.add(reasoning_item(message.reasoning));
  if (!is_blank(message.text)) {
    const Object part = typed(message.role == Role::assistant ? "output_text" : "input_text").add("text", message.text);
    items.add(said(message).add("type", "message").add("content", Array().add(part)));
  }
  for (const Call& call : message.calls) items.add(call_item(call, "completed"));
}

void add_items(Protocol protocol, const Message& message, Array& items) {
  constexpr std::array kWriters = {add_chat, add_messages, add_responses};
  kWriters.at(static_cast<std::size_t>(protocol))(message, items);
}

}  // namespace

std::string write_items(Protocol protocol, const Message& message) {
  Array items;
  add_items(protocol, message, items);
  return items.text().substr(1, items.text().size() - 2);
}

std::string write_tool(Protocol protocol, std::string_view name, std::string_view description,
                       std::string_view schema) {
  Object tool = protocol == Protocol::responses ? typed("function") : Object();
  tool.add("name", name)
      .add("description", description)
      .add(protocol == Protocol::messages ? "input_schema" : "parameters", Raw{schema});
  return protocol == Protocol::chat ? typed("function").add("function", tool).take() : tool.take();
}

std::string write_request(Protocol protocol, std::string_view model, std::span<const Message> history,
                          std::string_view tools) {
  Object body;
  body.add("model", model);
  if (protocol == Protocol::messages) body.add("max_tokens", kUsualLimit);
  const std::string_view system_key = wire_of(protocol).system_key;
  if (!system_key.empty() && !history.empty() && history[0].role == Role::system) {
    body.add(system_key, history[0].text);
    history = history.subspan(1);
  }
  Array items;
  for (const Message& message : history) add_items(protocol, message, items);
  body.add(wire_of(protocol).history_key, items);
  if (!tools.empty()) body.add("tools", Array().add(Raw{tools}));
  return body.take();
}

std::string path_of(Protocol protocol) { return "/v1" + std::string(wire_of(protocol).route); }

}  // namespace tooltrace::protocol
