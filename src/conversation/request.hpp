#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "conversation/message.hpp"
#include "conversation/toolset.hpp"

namespace tooltrace {

enum class Protocol : std::uint8_t { chat, messages, responses };

enum class ToolChoice : std::uint8_t { automatic, none, required, named };

/// Identifies the messages of a history up to some point.
struct Prefix {
  /// Without system text, which agents rewrite as they go.
  Hash dialogue = 0;
  /// With it.
  Hash context = 0;

  /// `part` is one of a fingerprint's parts.
  void extend(Role role, Hash part) {
    context = mix(context, part);
    if (role != Role::system) dialogue = mix(dialogue, part);
  }
};

/// A message at its place in a request.
struct HistoryEntry {
  MessagePtr message;
  /// The elements of the wire's list that make it up. Responses spreads a turn over several.
  std::uint32_t first_item = 0;
  std::uint32_t item_count = 1;
  Prefix before;

  const Message* operator->() const { return message.get(); }
  const Message& operator*() const { return *message; }
};

inline bool is_among(const std::vector<const Tool*>& only, const Tool* tool) {
  return only.empty() || std::ranges::count(only, tool) > 0;
}

struct Request {
  Protocol protocol = Protocol::chat;
  /// False if the body is not a JSON object.
  bool readable = false;
  /// A part of it is nested deeper than is read.
  bool is_too_deep = false;
  std::string model;
  bool stream = false;
  ToolChoice tool_choice = ToolChoice::automatic;
  std::string chosen_tool;
  /// Empty where all are.
  std::vector<std::string> allowed_tools;
  bool allows_parallel_calls = true;
  /// `n` asks for more than one answer.
  bool wants_several_choices = false;
  /// The lowest of the limits that it names.
  std::optional<std::int64_t> max_tokens;
  std::vector<std::string> stop_strings;
  /// As the client named it.
  std::string effort;
  /// JSON that says what shape the answer must have.
  std::string response_schema;
  /// Unset where the request leaves it to the server.
  std::optional<bool> thinking;
  /// It names an earlier answer instead of replaying the turns.
  bool continues_on_server = false;
  /// Everything but the conversation itself and per-request labels.
  Hash parameters = 0;
  std::shared_ptr<const Toolset> tools = Toolset::none();
  std::vector<HistoryEntry> history;
  Prefix whole;

  [[nodiscard]] bool may_call() const { return !tools->empty() && tool_choice != ToolChoice::none; }
  /// The tools that `tool_choice` is confined to; empty if it is not.
  [[nodiscard]] std::vector<const Tool*> only_tools() const {
    if (tool_choice == ToolChoice::named) return {tools->find(chosen_tool)};
    std::vector<const Tool*> only;
    only.reserve(allowed_tools.size());
    for (const std::string& name : allowed_tools) only.push_back(tools->find(name));
    return only;
  }
  [[nodiscard]] bool forces_call() const {
    return tool_choice == ToolChoice::required || tool_choice == ToolChoice::named;
  }
};

}  // namespace tooltrace
