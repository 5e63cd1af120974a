#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "store/store.hpp"

#include "conversation/answer.hpp"
#include "trace/line.hpp"

namespace tooltrace::store {

using OnLine = std::function<void(trace::Line)>;

struct ConversationSummary {
  EntryId id = 0;
  std::size_t exchanges = 0;
  Time first;
  Time last;
  /// Of its latest exchange.
  EntryId last_id = 0;
};

/// Sees the record as it stood when the reader was made, whatever a gateway adds meanwhile.
class Reader {
 public:
  explicit Reader(Store& store);

  void read_all(const OnLine& on_line);
  /// All that one gateway run or one import recorded.
  void read_source(EntryId source, const OnLine& on_line);
  /// Its exchanges and events, with the `environment`, `server_log` and `end` lines that apply to it.
  /// Throws `Error` if there is no such conversation.
  void read_conversation(EntryId conversation, const OnLine& on_line);

  [[nodiscard]] bool was_imported(EntryId conversation);
  /// For each exchange of a source: its conversation, and its number there.
  std::vector<std::pair<EntryId, std::int64_t>> places_in(EntryId source);

  /// `number` counts the conversation's exchanges from 1. Unset if it has none such.
  std::optional<trace::Exchange> read_exchange(EntryId conversation, std::int64_t number);
  /// It changes whenever `read_conversation` would give something else.
  Hash revision_of(EntryId conversation);
  /// Those most recently active, the latest first. With `before`, those whose `last_id` is lower.
  std::vector<ConversationSummary> conversations(std::size_t most,
                                                 EntryId before = std::numeric_limits<EntryId>::max());
  /// An agent's last request is often for a title, so a conversation with tools is preferred to one just after it. An
  /// experiment's counts only if there is no other.
  std::optional<EntryId> latest_conversation();
  std::size_t count_other_exchanges();

 private:
  trace::Line load(EntryId id);

  std::vector<EntryId> context_of(EntryId conversation);

  Store& store_;
  Database& database_;
  Transaction snapshot_;
};

void require_conversation(Database& database, EntryId conversation);

/// What the client got, from the columns `summary`, `streamed` and `coalesce(delivered, answer)`, which start the row.
Answer answer_in(const Rows& row);

}  // namespace tooltrace::store
