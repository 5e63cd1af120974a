#include "diagnosis/cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

struct Departure {
  std::string what;
  std::string before;
  std::string after;
};

std::string calls_text(const Message& message) {
  std::string text;
  for (const Call& call : message.calls) text += fmt::format("{} {} ", call.name, call.arguments);
  return text;
}

std::string results_text(const Message& message) {
  std::string text;
  for (const ToolResult& result : message.results) text += result.text;
  return text;
}

std::optional<Departure> compare(const Message& before, const Message& after, bool renders_reasoning) {
  if (&before == &after) return std::nullopt;
  if (renders_reasoning && before.reasoning.text != after.reasoning.text)
    return Departure{"reasoning", before.reasoning.text, after.reasoning.text};
  if (before.role != after.role || trim(before.text) != trim(after.text))
    return Departure{"text", before.text, after.text};
  if (!std::ranges::equal(before.calls, after.calls, {}, meaning_of, meaning_of))
    return Departure{"calls", calls_text(before), calls_text(after)};
  if (!std::ranges::equal(before.results, after.results, {}, &ToolResult::text, &ToolResult::text))
    return Departure{"result", results_text(before), results_text(after)};
  return std::nullopt;
}

std::optional<Departure> compare_tools(const Toolset& before, const Toolset& after) {
  if (&before == &after) return std::nullopt;
  // A hint such as cache_control is no part of the prompt.
  const auto is_same = [](const Tool& a, const Tool& b) {
    return a.name == b.name && json::same(a.schema, b.schema) &&
           json::same(a.declaration["description"], b.declaration["description"]);
  };
  const auto [was, is] = std::ranges::mismatch(before.all(), after.all(), is_same);
  if (was == before.all().end() && is == after.all().end()) return std::nullopt;
  return Departure{fmt::format("tool {}", was - before.all().begin()),
                   std::string(was == before.all().end() ? "(absent)" : was->declaration.raw()),
                   std::string(is == after.all().end() ? "(absent)" : is->declaration.raw())};
}

std::optional<Departure> first_departure(const Request& before, const Request& request) {
  if (before.model != request.model) return Departure{"the model's name", before.model, request.model};
  if (before.effort != request.effort) return Departure{"the reasoning effort", before.effort, request.effort};
  bool is_past_tools = false;
  for (std::size_t index = 0; index < before.history.size(); ++index) {
    const HistoryEntry& entry = before.history[index];
    if (entry->role != Role::system && !std::exchange(is_past_tools, true)) {
      if (std::optional<Departure> found = compare_tools(*before.tools, *request.tools)) return found;
    }
    const std::string place = entry.item_count == 0 ? "the system prompt" : fmt::format("message {}", entry.first_item);
    if (index == request.history.size()) return Departure{place, entry->text, "(absent)"};
    if (std::optional<Departure> found =
            compare(*entry, *request.history[index], !request.tools->empty() && request.thinking != false)) {
      found->what = fmt::format("the {} of {}", found->what, place);
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> check_cache(const Request& before, const Request& request) {
  const std::optional<Departure> found = request.continues_on_server ? std::nullopt : first_departure(before, request);
  if (!found) return std::nullopt;
  return warning(Code::cache_missed, Boundary::history,
                 fmt::format("The request first departs from the one before at {}, so a prompt cache ends there.",
                             found->what))
      .contrast("before", found->before, "now", found->after);
}

}  // namespace tooltrace::diagnosis
