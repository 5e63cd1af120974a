#include "serving/preparation.hpp"

#include <algorithm>
#include <memory>
#include <string_view>

#include "json/write.hpp"

namespace tooltrace::serving {
namespace {

/// Gives the entry a message of its own, since a message is shared with other requests.
Message& own_copy(HistoryEntry& entry) {
  auto copy = std::make_shared<Message>(*entry);
  entry.message = copy;
  return *copy;
}

bool has_scalar_or_list_arguments(const Call& call) {
  // Nearly all arguments start as an object, and are not parsed a second time for this.
  if (call.custom || call.json().starts_with('{')) return false;
  const json::Document arguments(call.arguments);
  return !arguments.error() && !arguments.root().is_object();
}

/// V4's encoder rejects them, which would end the conversation for good, since every later request replays the call.
void wrap_odd_arguments(HistoryEntry& entry) {
  if (std::ranges::none_of(entry->calls, has_scalar_or_list_arguments)) return;
  for (Call& call : own_copy(entry).calls) {
    if (has_scalar_or_list_arguments(call)) call.arguments = json::Object().add("arguments", call.arguments).take();
  }
}

/// Without a system token, only these tags tell the model that the words are not the user's.
void tag_as_reminder(HistoryEntry& entry) {
  const std::string text = entry->blocks_apart();
  Message& reminder = own_copy(entry);
  reminder.role = Role::user;
  reminder.text = "<system-reminder>\n" + text + "\n</system-reminder>";
  reminder.block_ends.clear();
}

/// In Responses, a turn may have several reasoning items in a row, and each is read as the start of a turn.
void carry_reasoning(const HistoryEntry& earlier, HistoryEntry& later) {
  const bool is_reasoning_alone = earlier->fingerprint.parts.empty() && !earlier->reasoning.text.empty();
  if (!is_reasoning_alone || later->role != Role::assistant) return;
  std::string& text = own_copy(later).reasoning.text;
  text.insert(0, earlier->reasoning.text + (text.empty() ? "" : "\n"));
}

}  // namespace

Request prepared_for(const dsml::Dialect& dialect, Request request) {
  const bool tags_reminders = request.protocol == Protocol::messages && !dialect.has_system_token;
  const HistoryEntry* earlier = nullptr;
  for (HistoryEntry& entry : request.history) {
    wrap_odd_arguments(entry);
    // The `system` member of the request is no item of its list.
    if (tags_reminders && entry->role == Role::system && entry.item_count > 0 && !entry->text.empty())
      tag_as_reminder(entry);
    if (request.protocol == Protocol::responses && earlier != nullptr) carry_reasoning(*earlier, entry);
    earlier = &entry;
  }
  return request;
}

}  // namespace tooltrace::serving
