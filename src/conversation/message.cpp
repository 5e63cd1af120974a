#include "conversation/message.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "conversation/toolset.hpp"
#include "json/value.hpp"
#include "support/crypto.hpp"
#include "support/text.hpp"

namespace tooltrace {

std::string_view name_of(ReasoningField field) {
  constexpr std::array<std::string_view, 6> kNames = {"reasoning_content", "reasoning",      "reasoning_details",
                                                      "thinking block",    "reasoning item", "encrypted_content"};
  return kNames.at(static_cast<std::size_t>(field));
}

bool Reasoning::has_in_encrypted_content(std::string_view known_text) const {
  return encrypted != 0 && encrypted == hash(trim(known_text));
}

void Message::add_block(std::string_view block) {
  content = Presence::present;
  if (!text.empty()) block_ends.push_back(text.size());
  text += block;
}

std::string Message::blocks_apart() const {
  std::string apart;
  std::size_t begin = 0;
  for (const std::size_t end : block_ends) apart.append(Span{std::exchange(begin, end), end}.in(text)).append("\n\n");
  return apart.append(text, begin);
}

void Message::merge(const Message& later) {
  if (foreign_content.empty()) foreign_content = later.foreign_content;
  unread_json += later.unread_json;
  if (later.content == Presence::present) {
    const std::size_t offset = text.size();
    add_block(later.text);
    for (const std::size_t end : later.block_ends) block_ends.push_back(offset + end);
  }
  if (!reasoning.is_present() || (reasoning.text.empty() && later.reasoning.is_present())) reasoning = later.reasoning;
  calls.insert(calls.end(), later.calls.begin(), later.calls.end());
}

void Message::take_fingerprint() {
  fingerprint = {};
  const auto add_part = [this](Hash what, Hash ids) {
    fingerprint.content = mix(fingerprint.content, what);
    fingerprint.parts.push_back(mix(what, ids));
    if (ids != 0) fingerprint.ids = mix(fingerprint.ids, ids);
  };
  const auto seed = static_cast<Hash>(role);
  if (role == Role::assistant) {
    Hash what = hash(trim(text), seed);
    Hash ids = 0;
    Hash streamed_ids = 0;
    for (const Call& call : calls) {
      what = mix(what, meaning_of(call));
      ids = mix(ids, hash(call.id));
      streamed_ids = mix(streamed_ids, hash(call.streamed_id.empty() ? call.id : call.streamed_id));
    }
    if (streamed_ids != 0) fingerprint.streamed_ids = mix(0, streamed_ids);
    if (!calls.empty() || !is_blank(text)) add_part(what, ids);
    return;
  }
  for (const ToolResult& result : results) add_part(hash(result.text), hash(result.call_id));
  if (attachments != 0) add_part(attachments, 0);
  for (std::size_t block = 0, begin = 0; block <= block_ends.size(); ++block) {
    const std::size_t end = block < block_ends.size() ? block_ends[block] : text.size();
    if (const std::string_view part = trim(Span{begin, end}.in(text)); !part.empty()) add_part(hash(part, seed), 0);
    begin = end;
  }
}

std::size_t Message::heap_bytes() const {
  std::size_t bytes =
      sizeof(Message) + text.size() + reasoning.text.size() + reasoning.details.size() + reasoning.seal.size();
  bytes += unread_json.size();
  if (tools) bytes += tools->heap_bytes();
  for (const Call& call : calls) bytes += sizeof(Call) + call.arguments.size();
  for (const ToolResult& result : results) bytes += sizeof(ToolResult) + result.text.size();
  return bytes;
}

bool Message::has_distinctive_ids() const { return !calls.empty() && is_distinctive_id(calls[0].id); }

std::string new_call_id() { return "call_tt_" + random_token(24); }

Hash meaning_of(const Call& call) {
  const json::Document arguments(call.json());
  return mix(hash(call.name), arguments.error() ? hash(call.arguments) : json::meaning(arguments.root()));
}

bool is_distinctive_id(std::string_view id) {
  constexpr std::size_t kShortestRandomRun = 16;
  constexpr std::size_t kFewestDifferentCharacters = 6;
  const auto is_alphanumeric = [](char c) { return is_letter(c) || is_digit(c); };
  // The random part follows the last separator other than a hyphen, which UUIDs have inside.
  std::string run;
  for (const char c : id) {
    if (is_alphanumeric(c)) {
      run += c;
    } else if (c != '-') {
      run.clear();
    }
  }
  if (run.size() < kShortestRandomRun) return false;
  std::ranges::sort(run);
  return run.size() - std::ranges::unique(run).size() >= kFewestDifferentCharacters;
}

}  // namespace tooltrace
