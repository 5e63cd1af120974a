#include "capture/slots.hpp"

#include <algorithm>
#include <span>

#include "support/text.hpp"

namespace tooltrace::capture {
namespace {

/// The parser under test may have altered the end of a value, so only its start has to fit.
void add_values(json::Value value, std::vector<std::string>& clues) {
  if (value.is_string() && !value.has_escapes())
    clues.emplace_back(opening_words(value.raw().substr(1, value.raw().size() - 2)));
  for (const json::Member member : value.members()) add_values(member.value, clues);
}

bool holds_all(std::string_view text, const std::vector<std::string>& clues) {
  return std::ranges::all_of(clues, [text](const std::string& clue) { return contains(text, clue); });
}

}  // namespace

SlotClues SlotClues::of(const Request& request, const Answer& answer) {
  constexpr std::size_t kLatestMessages = 6;
  SlotClues clues{.tokens = answer.output_tokens};
  const std::span<const HistoryEntry> history = request.history;
  for (const HistoryEntry& entry : history.last(std::min(history.size(), kLatestMessages))) {
    if (entry->role == Role::user)
      clues.in_prompt.emplace_back(
          trim(std::string_view(entry->text).substr(entry->block_ends.empty() ? 0 : entry->block_ends.back())));
    for (const ToolResult& result : entry->results) clues.in_prompt.emplace_back(opening_words(result.text));
  }
  const Message& message = answer.message;
  clues.in_completion = {std::string(trim(message.reasoning.text)), std::string(trim(message.text))};
  for (const Call& call : message.calls) {
    clues.in_completion.push_back(call.name);
    const json::Document arguments(call.arguments);
    add_values(arguments.root(), clues.in_completion);
  }
  return clues;
}

std::optional<Captured> find_own_slot(json::Value slots, const SlotClues& clues) {
  std::optional<Captured> own;
  for (const json::Value slot : slots.items()) {
    const json::Value progress = slot["next_token"].is_array() ? slot["next_token"].at(0) : slot["next_token"];
    const std::optional<std::int64_t> tokens = progress["n_decoded"].integer();
    if (slot["is_processing"].is_true() || !slot["generated"].is_string() ||
        (tokens && clues.tokens && tokens != clues.tokens))
      continue;
    const std::string prompt = slot["prompt"].string();
    const std::string raw = slot["generated"].string();
    if (!prompt.ends_with(clues.prompt.value_or("")) || !holds_all(prompt, clues.in_prompt) ||
        !holds_all(raw, clues.in_completion))
      continue;
    if (own && (own->raw != raw || own->prompt != prompt)) return std::nullopt;
    own = {raw, prompt};
  }
  return own;
}

}  // namespace tooltrace::capture
