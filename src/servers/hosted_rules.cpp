#include "servers/hosted_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "servers/hosted_schema.hpp"
#include "servers/profile.hpp"
#include "support/text.hpp"

namespace tooltrace::servers::hosted {

using json::Value;

void refuse(std::string message) { throw Refused{std::move(message)}; }

void refuse_empty_string(std::string_view path) {
  refuse(fmt::format(
      "Invalid '{}': empty string. Expected a string with minimum length 1, but got an empty string instead.", path));
}

shape::Shape effort_shape() {
  return shape::one_of({"none", "minimal", "low", "medium", "high", "xhigh", "ultra", "max"});
}

shape::Shape thinking_shape() {
  return shape::record({shape::required("type", shape::one_of({"adaptive", "enabled", "disabled"})),
                        shape::nullable("budget_tokens", shape::unsigned_integer(64))});
}

void OpenTurn::add_call(std::string_view id) {
  has_calls = true;
  is_exempt = is_exempt || is_exempt_from_reasoning(id);
}

void check_reasoning(const std::vector<OpenTurn>& turns, bool has_tools, std::string_view field,
                     const Context& context) {
  const auto lacks_it = [has_tools](const OpenTurn& turn) {
    return !turn.has_reasoning && !turn.is_exempt && (turn.has_calls || has_tools);
  };
  if (context.thinking && std::ranges::any_of(turns, lacks_it))
    refuse(fmt::format("The `{}` in the thinking mode must be passed back to the API.", field));
}

bool mentions_json(Value content) {
  if (content.is_string()) return contains(lower(content.string()), "json");
  return std::ranges::any_of(content.items(), [](Value block) { return mentions_json(block["text"]); });
}

void check_tool_name(std::string_view name, std::string_view path) {
  constexpr std::size_t kLongestName = 128;
  if (name.empty()) refuse_empty_string(fmt::format("{}.name", path));
  if (name.size() > kLongestName) {
    refuse(fmt::format(
        "Invalid '{}.name': string too long. Expected a string with maximum length {}, but got a string with length {} "
        "instead.",
        path, kLongestName, name.size()));
  }
  if (!std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; })) {
    refuse(
        fmt::format("Invalid '{}.name': string does not match pattern. Expected a string that matches the pattern "
                    "'^[a-zA-Z0-9_-]+$'.",
                    path));
  }
}

std::vector<Function> check_functions(std::vector<Function> functions, const Choice& choice, const Context& context) {
  if (choice.is_none) return {};
  std::unordered_set<std::string> names;
  for (const Function& function : functions) {
    if (!names.insert(function.name).second) refuse("Tool names must be unique.");
    if (function.parameters) check_parameters(function);
  }
  if (choice.name) {
    std::erase_if(functions, [&](const Function& function) { return function.name != *choice.name; });
    if (functions.empty()) {
      refuse(
          fmt::format("Invalid value for 'tool_call': no function named '{}' was specified in the 'tools' parameter.",
                      *choice.name));
    }
  }
  if (context.thinking && (choice.is_required || choice.name))
    refuse("Thinking mode does not support this tool_choice");
  return functions;
}

void check_strictness(const std::vector<Function>& offered, bool has_response_format) {
  if (std::ranges::none_of(offered, &Function::is_strict)) return;
  if (!std::ranges::all_of(offered, &Function::is_strict))
    refuse("Cannot use strict tool with non-strict tool in the same request");
  if (has_response_format) refuse("response_format should not be used with tools");
}

void check_stop(Value stop) {
  constexpr std::size_t kMostStrings = 16;
  if (stop.is("")) refuse_empty_string("stop");
  if (stop.size() > kMostStrings) refuse(fmt::format("Stop string array too long: {}", stop.size()));
  std::size_t index = 0;
  for (const Value each : stop.items()) {
    if (each.is("")) refuse_empty_string(fmt::format("stop[{}]", index));
    ++index;
  }
}

void check_temperature_and_top_p(Value body) {
  if (const double temperature = body["temperature"].number().value_or(1); temperature < 0 || temperature > 2)
    refuse("Invalid temperature value, the valid range of temperature is [0, 2]");
  if (const double top_p = body["top_p"].number().value_or(1); top_p <= 0 || top_p > 1)
    refuse("Invalid top_p value, the valid range of top_p is (0, 1.0]");
}

void check_top_logprobs(Value count) {
  if (count.integer().value_or(0) > 20)
    refuse("Invalid top_logprobs value, the valid range of top_logprobs is [0, 20].");
}

void check_token_limit(Value limit, Excess excess) {
  constexpr std::int64_t kMostTokens = 393'216;
  if (const std::int64_t tokens = limit.integer().value_or(1);
      tokens < 1 || (tokens > kMostTokens && excess == Excess::refused))
    refuse(fmt::format("Invalid max_tokens value, the valid range of max_tokens is [1, {}]", kMostTokens));
}

}  // namespace tooltrace::servers::hosted
