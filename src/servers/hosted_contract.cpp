// Hosted DeepSeek's refusals, from its documentation and its converter, deepseek-recipe.
#include "servers/contract.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "conversation/pairing.hpp"
#include "servers/profile.hpp"
#include "support/text.hpp"

namespace tooltrace::servers {
namespace {

using json::Value;
using Refused = std::optional<std::string>;

constexpr std::size_t kLongestName = 128;
constexpr std::int64_t kMostOutputTokens = 393'216;

Refused check_names(const Request& request) {
  const auto is_allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
  const std::vector<Tool>& tools = request.tools->all();
  for (std::size_t index = 0; index < tools.size(); ++index) {
    const Tool& tool = tools[index];
    if (tool.is_built_in) continue;
    if (request.tools->find(tool.name, tool.name_space) != &tool) return "Tool names must be unique.";
    if (tool.custom && request.protocol == Protocol::responses && tool.name != "apply_patch")
      return fmt::format("Unsupported custom tool: '{}'. Only 'apply_patch' is supported.", tool.name);
    if (!tool.name.empty() && tool.name.size() <= kLongestName && std::ranges::all_of(tool.name, is_allowed)) continue;
    return fmt::format(
        "Invalid 'tools[{}].function.name': string does not match pattern. Expected a string that matches the pattern "
        "'^[a-zA-Z0-9_-]+$'.",
        index);
  }
  return std::nullopt;
}

Refused check_chat_messages(Value messages) {
  std::size_t index = 0;
  for (const Value message : messages.items()) {
    const Value role = message["role"];
    const Value calls = message["tool_calls"];
    const auto is_role = [role](std::string_view name) { return role.is(name); };
    if (std::ranges::none_of(std::array{"system", "user", "assistant", "tool", "latest_reminder"}, is_role)) {
      return fmt::format(
          "Failed to deserialize the JSON body into the target type: messages[{}].role: unknown variant `{}`", index,
          role.string_or_raw());
    }
    if (role.is("assistant") && calls.is_array() && !calls.is_filled()) {
      return fmt::format(
          "Invalid 'messages[{}].tool_calls': empty array. Expected an array with minimum length 1, but got an empty "
          "array instead.",
          index);
    }
    if (role.is("assistant") && !calls.is_set() && !message["content"].is_set())
      return "Invalid assistant message: content or tool_calls must be set";
    ++index;
  }
  return std::nullopt;
}

Refused check_pairing(const Request& request) {
  using Kind = PairingDefect::Kind;
  std::vector<PairingDefect> defects = pairing_defects(request);
  const auto late =
      std::ranges::find(request.history, true, [](const auto& entry) { return entry->has_text_before_results; });
  if (defects.empty() && late != request.history.end() && late != request.history.begin()) {
    defects.push_back({Kind::result_misplaced, static_cast<std::size_t>(late - request.history.begin()) - 1,
                       (*late)->results[0].call_id});
  }
  if (defects.empty()) return std::nullopt;
  const auto stray = std::ranges::find(defects, Kind::result_without_call, &PairingDefect::kind);
  if (request.protocol == Protocol::chat && stray != defects.end() && defects[0].kind == Kind::result_missing &&
      stray->entry == defects[0].entry + 1) {
    return "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
           "'tool_call_id', The following tool_call_ids did not have response messages: " +
           stray->call_id;
  }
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

Refused check_structure(const Request& request, Value body) {
  if (request.history.empty())
    return request.protocol == Protocol::messages ? "messages: at least one message is required"
                                                  : "Empty input messages";
  const Refused objection = request.protocol == Protocol::chat ? check_chat_messages(body["messages"]) : std::nullopt;
  return objection ? objection : check_pairing(request);
}

Refused check_reasoning(const Request& request) {
  if (request.thinking == false) return std::nullopt;
  for (std::size_t index = request.history.size(); index-- > 0;) {
    const Message& turn = *request.history[index];
    if (turn.role == Role::user && turn.results.empty()) break;
    const Reasoning& reasoning = turn.reasoning;
    const bool is_misnamed = !reasoning.under_both_names && (reasoning.field == ReasoningField::reasoning ||
                                                             reasoning.field == ReasoningField::reasoning_details);
    const bool is_missing =
        !reasoning.is_present() || is_misnamed || (request.protocol == Protocol::responses && reasoning.text.empty());
    const auto is_exempt = [](const Call& call) { return is_exempt_from_reasoning(call.id); };
    if (turn.role != Role::assistant || !is_missing || (turn.calls.empty() && request.tools->empty()) ||
        std::ranges::any_of(turn.calls, is_exempt))
      continue;
    constexpr std::array<std::string_view, 3> kFields = {"reasoning_content", "content[].thinking", "reasoning_text"};
    return fmt::format("The `{}` in the thinking mode must be passed back to the API.",
                       kFields.at(static_cast<std::size_t>(request.protocol)));
  }
  return std::nullopt;
}

Refused check_prefix_and_json(const Request& request, Value body) {
  const Value messages = body["messages"];
  if (messages.at(messages.size() - 1)["prefix"].is_true() && !request.tools->empty())
    return "Function call should not be used with prefix";
  const auto says_json = [](const HistoryEntry& entry) { return contains(lower(entry->text), "json"); };
  if (body["response_format"]["type"].is("json_object") && std::ranges::none_of(request.history, says_json))
    return "Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'.";
  return std::nullopt;
}

Refused check_strictly(Value schema) {
  for (const std::string_view keyword : {"minLength", "maxLength", "minItems", "maxItems"}) {
    if (schema[keyword].exists()) return fmt::format("{} is not supported in strict mode", keyword);
  }
  if (schema["type"].is("object") && !schema["additionalProperties"].is_false())
    return "every object must set additionalProperties to false in strict mode";
  std::vector<Value> inner = {schema["items"]};
  for (const json::Member property : schema["properties"].members()) {
    const auto is_it = [&](Value name) { return json::same(name, property.key); };
    if (std::ranges::none_of(schema["required"].items(), is_it))
      return fmt::format("the property {} must be required in strict mode", property.key.raw());
    inner.push_back(property.value);
  }
  for (const Value choice : schema["anyOf"].items()) inner.push_back(choice);
  for (const std::string_view key : {"$def", "$defs"}) {
    for (const json::Member definition : schema[key].members()) inner.push_back(definition.value);
  }
  for (const Value each : inner) {
    if (Refused found = each.is_object() ? check_strictly(each) : std::nullopt) return found;
  }
  return std::nullopt;
}

Refused check_schemas(const Request& request, bool is_beta) {
  const auto is_strict = [](const Tool& tool) { return tool.declaration["strict"].is_true(); };
  const bool checks_strictly = is_beta && std::ranges::any_of(request.tools->all(), is_strict);
  for (const Tool& tool : request.tools->all()) {
    if (tool.has_incomplete_schema()) {
      return fmt::format("Invalid schema for function '{}': {}", tool.name,
                         tool.schema["type"].is_set()
                             ? R"(null is not of type "array")"
                             : R"(schema must be a JSON Schema of 'type: "object"', got 'type: null'.)");
    }
    if (tool.schema.is_set() && !tool.schema["type"].is("object"))
      return "The top level of the function parameters schema must be an object.";
    if (!checks_strictly) continue;
    const Refused flaw =
        is_strict(tool) ? check_strictly(tool.schema) : "strict must be set on every function, or on none";
    if (flaw) return "Invalid tool parameters schema : " + *flaw;
  }
  return std::nullopt;
}

Refused check_choice(const Request& request) {
  const bool is_named = request.tool_choice == ToolChoice::named;
  if (is_named && request.tools->find(request.chosen_tool) == nullptr) {
    return fmt::format("Invalid value for 'tool_call': no function named '{}' was specified in the 'tools' parameter.",
                       request.chosen_tool);
  }
  const bool is_forced = request.protocol == Protocol::messages ? is_named : request.forces_call();
  return is_forced && request.thinking != false ? Refused("Thinking mode does not support this tool_choice")
                                                : std::nullopt;
}

Refused check_options(const Request& request, Value body) {
  if (body["stream_options"].is_set() && !request.stream)
    return "stream_options should be set along with stream = true";
  if (body["n"].integer().value_or(1) != 1) return "Invalid n value (currently only n = 1 is supported)";
  if (const std::int64_t limit = request.max_tokens.value_or(1); limit < 1 || limit > kMostOutputTokens)
    return "Invalid max_tokens value, the valid range of max_tokens is [1, 393216]";
  return std::nullopt;
}

Refused first_of(std::initializer_list<Refused> objections) {
  const auto* const found = std::ranges::find(objections, true, &Refused::has_value);
  return found == objections.end() ? std::nullopt : *found;
}

}  // namespace

Refused hosted_objection(const Request& request, Value body, bool is_beta) {
  if (!request.readable) return "Failed to deserialize the JSON body into the target type: expected an object";
  return first_of({check_names(request), check_structure(request, body), check_reasoning(request),
                   check_prefix_and_json(request, body), check_schemas(request, is_beta), check_choice(request),
                   check_options(request, body)});
}

Refused hosted_objection_to_tools(const Request& request, bool is_beta) {
  return first_of({check_names(request), check_schemas(request, is_beta), check_choice(request)});
}

}  // namespace tooltrace::servers
