#include "simulator/contract.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "conversation/pairing.hpp"
#include "json/write.hpp"
#include "protocol/wire.hpp"
#include "servers/profile.hpp"
#include "support/text.hpp"

namespace tooltrace::simulator {
namespace {

using Objection = std::optional<std::string>;

Objection check_names(const Request& request) {
  const auto is_allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
  const std::vector<Tool>& tools = request.tools->all();
  for (std::size_t index = 0; index < tools.size(); ++index) {
    if (request.tools->find(tools[index].name, tools[index].name_space) != &tools[index])
      return "Tool names must be unique.";
    if (std::ranges::all_of(tools[index].name, is_allowed)) continue;
    return fmt::format(
        "Invalid 'tools[{}].function.name': string does not match pattern. Expected a string that matches the pattern "
        "'^[a-zA-Z0-9_-]+$'.",
        index);
  }
  return std::nullopt;
}

Objection check_pairing(const Request& request) {
  using Kind = PairingDefect::Kind;
  const std::vector<PairingDefect> defects = pairing_defects(request);
  if (defects.empty()) return std::nullopt;
  const PairingDefect& defect = defects.front();
  // For Chat, Messages and Responses.
  std::array<std::string_view, 3> texts = {
      "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "
      "(insufficient tool messages following tool_calls message)",
      "messages.{1}: `tool_use` ids were found without `tool_result` blocks immediately after: {0}. Each `tool_use` "
      "block must have a corresponding `tool_result` block in the next message.",
      "No tool output found for tool call {0}."};
  if (defect.kind == Kind::result_without_call) {
    texts = {"Messages with role 'tool' must be a response to a preceding message with 'tool_calls'",
             "unexpected `messages.{1}.content.0: tool_use_id` found in `tool_result` blocks: {0}. Each `tool_result` "
             "block must have a corresponding `tool_use` block in the previous message.",
             "No tool call found for tool output with call_id {0}."};
  } else if (defect.kind == Kind::id_repeated) {
    texts = {"Duplicate value for 'tool_call_id' of {0} in message[{1}]",
             "Duplicate value for 'tool_call_id' of {0} in message[{1}]", "Duplicate 'call_id': {0}."};
  }
  return fmt::format(fmt::runtime(texts.at(static_cast<std::size_t>(request.protocol))), defect.call_id,
                     request.history[defect.entry].first_item);
}

Objection check_reasoning(const Request& request) {
  if (request.thinking == false) return std::nullopt;
  for (auto entry = request.history.rbegin(); entry != request.history.rend(); ++entry) {
    const Message& turn = **entry;
    if (turn.role == Role::user && turn.results.empty()) break;
    const Reasoning& reasoning = turn.reasoning;
    const bool is_misnamed = reasoning.field == ReasoningField::reasoning && !reasoning.under_both_names;
    const bool is_missing =
        !reasoning.is_present() || is_misnamed || (request.protocol == Protocol::responses && reasoning.text.empty());
    const auto is_exempt = [](const Call& call) { return servers::is_exempt_from_reasoning(call.id); };
    if (turn.role != Role::assistant || !is_missing || (turn.calls.empty() && request.tools->empty()) ||
        std::ranges::any_of(turn.calls, is_exempt))
      continue;
    constexpr std::array<std::string_view, 3> kFields = {"reasoning_content", "content[].thinking", "reasoning_text"};
    return fmt::format("The `{}` in the thinking mode must be passed back to the API.",
                       kFields.at(static_cast<std::size_t>(request.protocol)));
  }
  return std::nullopt;
}

Objection check_schemas_and_choice(const Request& request) {
  for (const Tool& tool : request.tools->all()) {
    if (!tool.has_incomplete_schema()) continue;
    return fmt::format("Invalid schema for function '{}': {}", tool.name,
                       tool.schema["type"].is_set()
                           ? R"(null is not of type "array")"
                           : R"(schema must be a JSON Schema of 'type: "object"', got 'type: null'.)");
  }
  const bool is_forced =
      request.protocol == Protocol::messages ? request.tool_choice == ToolChoice::named : request.forces_call();
  return is_forced && request.thinking != false ? Objection("Thinking mode does not support this tool_choice")
                                                : std::nullopt;
}

}  // namespace

Objection objection(std::string_view server, const Request& request, json::Value body) {
  if (server == "sglang" && request.stream && body["return_token_ids"].is_true()) {
    return "return_token_ids is not supported with streaming on /v1/chat/completions. Please set stream=false when "
           "using return_token_ids=true.";
  }
  if (server != "deepseek") return std::nullopt;
  for (const auto check : {check_names, check_pairing, check_reasoning, check_schemas_and_choice}) {
    if (Objection found = check(request)) return found;
  }
  return std::nullopt;
}

std::string error_body(std::string_view server, int status, std::string_view message) {
  if (server == "deepseek") return protocol::write_error(Protocol::chat, "invalid_request_error", message);
  json::Object error;
  if (server == "sglang") error.add("object", "error");
  error.add("message", message).add("type", "BadRequestError").add("param", json::kNull).add("code", status);
  return server == "sglang" ? error.take() : json::Object().add("error", error).take();
}

}  // namespace tooltrace::simulator
