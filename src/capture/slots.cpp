#include "capture/slots.hpp"

#include <algorithm>
#include <span>

#include "support/text.hpp"

namespace tooltrace::capture {
namespace {

/// The parser under test may have altered the end of a value, so only its start has to fit.
void add_values(json::Value value, std::vector<std::string>& clues) {
  if (value.is_string() || value.integer()) clues.emplace_back(opening_words(value.string_or_raw()));
  for (const json::Member member : value.members()) add_values(member.value, clues);
}

bool is_in_word(std::string_view text, std::size_t at) {
  const auto is_word_part = [](char c) { return is_letter(c) || is_digit(c); };
  return at > 0 && at < text.size() && is_word_part(text[at - 1]) && is_word_part(text[at]);
}

/// "ok" is not in "a book". A long clue may have been cut in a word.
bool holds(std::string_view text, std::string_view clue) {
  constexpr std::size_t kLongClue = 16;
  for (std::size_t at = text.find(clue); at != std::string_view::npos; at = text.find(clue, at + 1)) {
    if (clue.empty() || clue.size() >= kLongClue || (!is_in_word(text, at) && !is_in_word(text, at + clue.size())))
      return true;
  }
  return false;
}

bool holds_all(std::string_view text, const std::vector<std::string>& clues) {
  return std::ranges::all_of(clues, [text](const std::string& clue) { return holds(text, clue); });
}

std::string last_block(const Message& message) {
  return std::string(
      trim(std::string_view(message.text).substr(message.block_ends.empty() ? 0 : message.block_ends.back())));
}

}  // namespace

SlotClues SlotClues::of(const Request& request, const Answer& answer) {
  constexpr std::size_t kLatestMessages = 6;
  SlotClues clues{.tokens = answer.output_tokens};
  const std::span<const HistoryEntry> history = request.history;
  for (const HistoryEntry& entry : history.last(std::min(history.size(), kLatestMessages))) {
    if (entry->role == Role::user) clues.in_prompt.push_back(last_block(*entry));
    for (const ToolResult& result : entry->results) clues.in_prompt.emplace_back(opening_words(result.text));
  }
  if (!history.empty() && history[0]->role == Role::system) clues.in_prompt.push_back(last_block(*history[0]));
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
